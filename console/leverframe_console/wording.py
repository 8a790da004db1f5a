"""How states and amounts are written. Each state has a glyph and a word; colour only repeats."""

import time
from collections.abc import Mapping
from typing import Any

from leverframe.core.records import HookRun
from leverframe.core.status import SwitchStatus
from leverframe.core.switches import Target
from leverframe.core.usage import TOKENS

Styled = tuple[str, str]

_LONGEST_OPENING = 200
VERDICTS: Mapping[str, Styled] = {
    "continue": ("✓ continue", "green"),
    "inject": ("» inject", "cyan"),
    "modify": ("~ modify", "blue"),
    "ask": ("? ASK", "bold yellow"),
    "skip": ("- skip", "magenta"),
    "deny": ("✗ DENY", "bold red"),
    "abort": ("■ ABORT", "bold red"),
}
RISKS: Mapping[str, Styled] = {
    "low": ("low", "green"),
    "medium": ("medium", "yellow"),
    "high": ("HIGH", "red"),
    "critical": ("CRITICAL", "bold red"),
}
MODES: Mapping[str, Styled] = {
    "on": ("● on", "green"),
    "partly": ("◐ partly", "yellow"),
    "shadow": ("◌ shadow", "magenta"),
    "off": ("○ OFF", "bold red"),
}
SESSION_STATES: Mapping[str, Styled] = {
    "running": ("▶ running", "green"),
    "waiting": ("? WAITING", "bold yellow"),
    "idle": ("○ idle", ""),
    "quiet": ("… quiet", "yellow"),
    "paused": ("‖ PAUSED", "bold magenta"),
    "aborted": ("■ ABORTED", "bold red"),
    "lost": ("✗ lost", "dim"),
    "ended": ("· ended", "dim"),
    "imported": ("imported", "dim"),
}
OVER = ("ended", "lost", "imported")
"""The states of a session that is not live."""
BREAKER_STATES: Mapping[str, Styled] = {
    "closed": ("● closed", "green"),
    "half-open": ("◐ trial", "bold yellow"),
    "open": ("✗ OPEN", "bold red"),
    "forced-open": ("■ FORCED", "bold red"),
}
MEANWHILE: Mapping[str, Styled] = {
    "continue": ("passing", "yellow"),
    "ask": ("ASKING", "bold yellow"),
    "deny": ("DENYING", "bold red"),
    "skip": ("SKIPPING", "bold red"),
    "withhold": ("WITHHOLDING", "bold red"),
    "abort": ("ABORTING", "bold red"),
}
ON_FAILURE: Mapping[str, str] = {
    "continue": "events go on without it",
    "ask": "a person is asked",
    "deny": "what it guards is refused",
    "skip": "what it guards is skipped",
    "withhold": "results are withheld from the model",
    "abort": "the run is ended",
}
_EVENTS = {
    "session.start": "start",
    "session.end": "end",
    "prompt.submit": "prompt",
    "prompt.expand": "prompt",
    "permission.request": "permit",
    "tool.result.before": "result",
    "tool.execute.after": "result",
    "tool.failure": "failure",
    "tool.batch.after": "turn",
    "run.complete.before": "finish",
    "context.compact.before": "compact",
    "context.compact.after": "compact",
    "notification": "notice",
    "host.other": "other",
}
_NOT_RUN: Mapping[str, Styled] = {
    "off": ("○ switched off", "red"),
    "not-reached": ("· not reached", "dim"),
}


def outcome(run: HookRun) -> Styled:
    """What one hook did, or why it did nothing."""
    if run["status"] == "ok":
        word, style = VERDICTS[run["verdict"] or "continue"]
    else:
        word, style = _NOT_RUN.get(run["status"], (f"! {run['status']}", "red"))
    return (f"◌ {word[2:].lower()} (shadow)", "magenta") if run.get("shadow") else (word, style)


def target(switch: SwitchStatus) -> Target:
    return Target(switch["plugin"], switch["phase"], switch["hook"])


def everyone(switch: SwitchStatus) -> str:
    """Whom a switch is for, if it names no session."""
    return f"{switch['share'] * 100:g}% of all" if switch["share"] < 1 else "all"


def clock(moment: float) -> str:
    return time.strftime("%H:%M:%S", time.localtime(moment))


def date(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def countdown(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    return f"{minutes}:{rest:02}"


def age(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit}"
    return f"{max(0, int(seconds))}s"


def latency(ms: float) -> str:
    if ms >= 999.5:
        return f"{ms / 1000:.{int(ms < 99_950)}f}s"
    return f"{ms:.{2 if ms < 0.995 else 1 if ms < 9.95 else 0}f}ms"


def amount(number: int) -> str:
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= size * 0.9995:
            return f"{number / size:.{int(number < size * 9.95)}f}{unit}"
    return str(number)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def opening(subject: str) -> str:
    """The start of its first line, marked if there is more."""
    line = subject.partition("\n")[0][:_LONGEST_OPENING]
    return line if line == subject else f"{line} … (it goes on)"


def event(phase: str) -> str:
    """A phase in a word, for a narrow column."""
    return _EVENTS.get(phase) or phase.removesuffix(".before").removesuffix(".after")


def tokens(usage: Mapping[str, Any]) -> str:
    total = sum(usage[name] for name in TOKENS)
    return amount(total) if total else "-"
