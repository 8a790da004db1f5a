"""What the preview says about a session, a phase, a plugin, a breaker, a grant or an alert."""

from leverframe.core.status import (
    Alert,
    BreakerStatus,
    GrantStatus,
    HookStatus,
    PhaseStatus,
    PluginStatus,
    SessionStatus,
    SwitchStatus,
)
from leverframe.core.switches import Target
from leverframe_console import wording
from leverframe_console.pages.layout import Rows, field, quoted
from leverframe_console.text import fitted, plain, wrapped
from leverframe_console.view import View

_SILENCES = {
    "quiet": "It should be running, but has long been silent. Its turn may have been interrupted.",
    "lost": "Its process is gone, and it never said that it had ended.",
    "imported": "It was read from a transcript. No hook ran while it did.",
    "paused": "Its next tool call is held until it is resumed.",
}


def session(view: View, row: SessionStatus, width: int) -> Rows:
    usage, amount = row["usage"], wording.amount
    if row["state"] in _SILENCES:
        yield from wrapped(width, (_SILENCES[row["state"]], "yellow"))
    yield from field(width, "Fault", (row["fault"], "red"))
    yield from field(width, "Project", view.path(row["project"]))
    yield from field(width, "Branch", row["branch"])
    yield from field(width, "Host", row["host"], (f"  {usage['model']}", "dim"))
    yield from field(width, "Id", row["id"])
    yield from field(width, "Phase", row["phase"])
    counts = ((usage["prompts"], "prompt"), (usage["turns"], "turn"), (usage["tool_calls"], "call"))
    yield from field(width, "So far", ", ".join(wording.counted(*each) for each in counts))
    cached = usage["cache_read_tokens"] + usage["cache_write_tokens"]
    tokens = f"{amount(usage['input_tokens'])} in, {amount(usage['output_tokens'])} out"
    if wording.tokens(usage) != "-":
        yield from field(width, "Tokens", f"{tokens}, {amount(cached)} cached")
    if usage["context_tokens"]:
        window = f" of {amount(usage['context_window'])}" if usage["context_window"] else ""
        yield from field(width, "Context", amount(usage["context_tokens"]) + window)
    for plugin, badge in row["badges"].items():
        yield from field(width, plugin, badge)
    yield from field(width, "Started", wording.date(row["started"]))


def phase(view: View, row: PhaseStatus, width: int) -> Rows:
    times = view.timings.of(view.scope).get(row["name"])
    yield from field(width, "Fired by", ", ".join(row["hosts"]) or "no supported host")
    if times and times.failures:
        yield from field(width, "Failures", (f"{times.failures:,} hook calls", "red"))
    means = dict(times.summary.plugins) if times else {}
    every = view.hooks(Target(phase=row["name"]))
    hooks = [hook for hook in every if hook["plugin"] not in view.spare]
    # Observers run after the reply, and take none of the phase's time.
    hooks.sort(key=lambda hook: hook["effect"] == "observe")
    if hooks:
        yield from wrapped(width, ("Its plugins in order, with mean times", "dim"))
    else:
        yield from wrapped(width, ("No plugin in use has a hook here.", "dim"))
    for plugin in dict.fromkeys(hook["plugin"] for hook in hooks):
        mean_ms = means.get(plugin, 0)
        bar = "━" * round((width - 27) * mean_ms / max(means.values())) if mean_ms else ""
        time = fitted(plain(wording.latency(mean_ms) if mean_ms else "-"), 7, right=True)
        yield fitted(plain(plugin), 18) + time + plain("  ", (bar, "blue"))


def plugin(view: View, row: PluginStatus, width: int) -> Rows:
    if row["problem"]:
        yield from wrapped(width, (f"It failed to load: {row['problem']}", "bold red"))
    yield from wrapped(width, wording.RISKS[row["risk"]], (" risk, because it", "dim"))
    for risk, reason in row["risk_reasons"]:
        yield from wrapped(width, reason, lead=("· ", wording.RISKS[risk][1]))
    if row["description"]:
        yield plain(("Its author says", "dim"))
        yield from quoted(width, row["description"])
    origin = "bundled" if row["tier"] == "bundled" else f"from {view.path(row['folder'])}"
    yield from wrapped(width, (f"Version {row['version']}, {origin}", "dim"))


def hook(row: HookStatus, width: int) -> Rows:
    why = row["why_before_next"]
    yield from field(width, "On failure", wording.ON_FAILURE[row["on_failure"]])
    yield from field(width, "Order", f"before the next: {why}" if why else "last in its phase")


def breaker(row: BreakerStatus, width: int) -> Rows:
    yield from field(width, "State", wording.BREAKER_STATES[row["state"]])
    yield from field(width, "Failures", f"{row['failures']} in a row; {row['threshold']} open it")
    yield from field(width, "While open", wording.ON_FAILURE[row["meanwhile"]])
    if row["retry_in_s"] is not None:
        wait = f"after {row['retry_in_s']:.0f} s" if row["retry_in_s"] else "on its next call"
        yield from field(width, "Trial", wait)
    yield from field(width, "Last error", (row["last_error"], "red"))


def reach(view: View, row: GrantStatus) -> str:
    if row["scope"] == "always":
        return f"always in {view.path(row['project'])}"
    return f"{'one retry' if row['scope'] == 'retry' else 'session'} of {view.name(row['session'])}"


def grant(view: View, row: GrantStatus, width: int) -> Rows:
    yield from quoted(width, row["subject"])
    yield from field(width, "Lifts", ", ".join(row["rules"]))
    yield from field(width, "For", reach(view, row))
    yield from field(width, "Granted", wording.date(row["time"]))


def alert(view: View, row: Alert, width: int) -> Rows:
    yield from wrapped(width, row["text"])
    yield from field(width, "Session", view.name(row["session"]))
    times = f", {row['count']:,} times in all" if row["count"] > 1 else ""
    yield from field(width, "Raised", wording.date(row["time"]) + times)


def switch(view: View, row: SwitchStatus, width: int) -> Rows:
    yield from field(width, "Mode", wording.MODES[row["mode"]])
    yield from field(width, "For", view.name(row["session"]) or f"{wording.everyone(row)} sessions")
    yield from field(width, "Until", wording.date(row["until"]) if row["until"] else "changed")
    covered = (f"{each['plugin']}/{each['hook']}" for each in view.hooks(wording.target(row)))
    yield from field(width, "Covers", ", ".join(dict.fromkeys(covered)) or "no hook")
