"""Scorecards in words, as tables for the command line and the console alike."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from leverframe.analysis.scorecards.cards import Arm, Card, Scorecards
from leverframe.analysis.scorecards.endings import ENDINGS, Endings
from leverframe.core.authors import Author
from leverframe.core.marks import Mark
from leverframe_console import wording

NOTHING = "-"
MARK_WORDS = {"false-alarm": "false alarm", "miss": "miss"}
_LONGEST_NAME = 60
_STOPS = ("denies", "asks", "skips")
_ENDS = [ending for ending in ENDINGS if ending != "running"]
_GROUPS = {"on": "on", "shadow": "in shadow", "off": "off", "mixed": "switched midway"}


def share(count: int, of: int) -> str:
    """A count with its rate. Neither a rare case nor a rare exception is rounded away."""
    if not (count and of):
        return _number(count)
    percent = 100 * count / of
    if percent < 0.095:
        return f"{count:,} (<0.1%)"
    rounded = f"{percent:.1f}" if percent < 9.95 else f"{percent:.0f}"
    return f"{count:,} ({'>99' if rounded == '100' and count < of else rounded}%)"


def _number(count: int) -> str:
    return f"{count:,}" if count else NOTHING


def _counted(name: str) -> Callable[[Card, Card], str]:
    return lambda card, _: _number(card["counts"][name])


def _rate(name: str) -> Callable[[Card, Card], str]:
    return lambda card, hook: share(card["counts"][name], hook["counts"]["fires"])


def _of_stops(name: str) -> Callable[[Card, Card], str]:
    return lambda card, _: share(card["counts"][name], sum(card["counts"][n] for n in _STOPS))


def _latency(name: str) -> Callable[[Card, Card], str]:
    return lambda card, _: NOTHING if (ms := card["latency_ms"][name]) is None else _time(ms)


def _time(ms: float) -> str:
    return "<0.01ms" if ms < 0.005 else wording.latency(ms)


FIGURES: Mapping[str, Callable[[Card, Card], str]] = {
    "FIRES": lambda card, _: f"{card['counts']['fires']:,}",
    "DENY": _rate("denies"),
    "ASK": _rate("asks"),
    "PATCH": _rate("patches"),
    "SKIP": _rate("skips"),
    "ABORT": _rate("aborts"),
    "INJECT": _rate("injections"),
    **{name.upper(): _latency(name) for name in ("p50", "p95", "p99", "max")},
    "TIMEOUTS": _rate("timeouts"),
    "FAILURES": _rate("failures"),
    "RETRIED": _of_stops("retries"),
    "FORCED TURNS": _counted("forced_turns"),
    "OVERRIDDEN": _of_stops("overrides"),
    "APPROVED": _counted("approved"),
    "RETRY ALLOWED": _counted("allowed_retries"),
    "GRANTED": _counted("granted"),
    "UPHELD": _counted("upheld"),
    "FALSE ALARMS": _counted("false_alarms"),
    "MISSES": _counted("misses"),
}
"""Each takes a card, and that of its hook."""
SECTIONS = {
    "Verdicts": ("FIRES", "DENY", "ASK", "PATCH", "SKIP", "ABORT", "INJECT"),
    "Time and faults": ("P50", "P95", "P99", "MAX", "TIMEOUTS", "FAILURES"),
    "Extra work for the agent": ("RETRIED", "FORCED TURNS"),
    "Your answers": ("OVERRIDDEN", "APPROVED", "RETRY ALLOWED", "GRANTED", "UPHELD"),
    "Your marks": ("FALSE ALARMS", "MISSES"),
}


def rows(cards: Scorecards) -> Iterator[tuple[Card, Card]]:
    """Each hook and then its rules, each with the card of its hook. Quiet hooks come last."""
    for hook in sorted(cards["hooks"], key=_is_quiet):
        yield from ((card, hook) for card in (hook, *hook["rules"]))


def _is_quiet(card: Card) -> bool:
    return not any(count for name, count in card["counts"].items() if name != "fires")


def author(card: Card) -> Author:
    return Author(card["plugin"], card["hook"], card["rule"], card["shadow"])


def name(card: Card) -> str:
    """A rule is listed under its hook."""
    return f"  {_cut(card['rule'])}" if card["rule"] else whole_name(card)


def _cut(text: str) -> str:
    """Plugins name their own rules and arms, and one long name would widen every row."""
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 1]}…"


def whole_name(card: Card) -> str:
    return f"{author(card)}{' (shadow)' * card['shadow']}"


def summary(cards: Scorecards) -> str:
    decisions, sessions = cards["decisions"], cards["sessions"]["sessions"]
    text = f"{wording.counted(decisions, 'decision')} in {wording.counted(sessions, 'session')}"
    if misses := cards["unclaimed_misses"]:
        text += f"; {misses:,} marked as missed by no plugin in particular"
    return text


def groups(card: Card) -> Iterator[tuple[str, Endings]]:
    """The sessions in which its hook was on, off and so on, and in which it acted."""
    labels = {**_GROUPS, "acted": "where it would act" if card["shadow"] else "where it acted"}
    return ((labels[key], each) for key, each in card["sessions"].items() if each["sessions"])


def arms(found: Iterable[Arm]) -> Iterator[tuple[str, Endings]]:
    return ((f"{arm['experiment']}: {_cut(arm['arm'])}", arm["sessions"]) for arm in found)


def endings_table(labelled: Sequence[tuple[str, Endings]]) -> list[list[str]]:
    """Rates are of the sessions that have ended, so where some have not, that number is shown."""
    some_run = any(group["running"] for _, group in labelled)
    table = [["", "SESSIONS", "RUNNING", "ENDED", *map(str.upper, _ENDS), "CALLS EACH"]]
    for label, group in labelled:
        total, running = group["sessions"], group["running"]
        counts = map(_number, (total, running, (total - running) * some_run))
        shares = (share(group[ending], total - running) for ending in _ENDS)
        table.append([label, *counts, *shares, f"{group['calls'] / total:,.0f}"])
    return aligned(table)


def aligned(table: Sequence[Sequence[str]]) -> list[list[str]]:
    """With figures to the right, and without the columns that have none."""
    names, *figures = zip(*table, strict=True)
    kept = (column for column in figures if set(column[1:]) != {NOTHING})
    padded = ([cell.rjust(max(map(len, column))) for cell in column] for column in kept)
    return [list(row) for row in zip(names, *padded, strict=True)]


def blamed(mark: Mark) -> str:
    return ", ".join(str(Author(**each)) for each in mark["hooks"]) or NOTHING
