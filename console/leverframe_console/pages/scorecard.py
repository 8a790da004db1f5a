"""One hook's or rule's scorecard in full."""

from collections.abc import Sequence

from rich.cells import cell_len

from leverframe.analysis.scorecards.cards import Arm, Card
from leverframe.analysis.scorecards.endings import Endings
from leverframe_console import scores
from leverframe_console.pages.layout import Rows, field
from leverframe_console.text import Part, fitted, joined, plain

_LABELS = ("Verdicts", "Time", "Agent", "You", "Marks")
_WHEN_NONE = {"Agent": "no retries or forced turns", "You": "no overrides", "Marks": "none"}
_STYLES = {"DENY": "red", "ABORT": "red", "ASK": "yellow", "PATCH": "blue", "INJECT": "cyan"}
_STYLES |= dict.fromkeys(("TIMEOUTS", "FAILURES", "FALSE ALARMS", "MISSES"), "bold red")


def style(title: str, text: str) -> str:
    return "dim" if text == scores.NOTHING else _STYLES.get(title, "")


def in_full(card: Card, hook: Card, arms: Sequence[Arm], width: int) -> Rows:
    for label, titles in zip(_LABELS, scores.SECTIONS.values(), strict=True):
        figures = ((title, scores.FIGURES[title](card, hook)) for title in titles)
        # No-break spaces keep each figure on one row with its name.
        parts: list[Part] = [
            (f"{title.lower()} {text}".replace(" ", "\xa0"), style(title, text))
            for title, text in figures
            if text != scores.NOTHING
        ]
        none = (_WHEN_NONE.get(label, scores.NOTHING), "dim")
        yield from field(width, label, *joined((" · ", "dim"), parts or [none]))
    own = (arm for arm in arms if arm["plugin"] == card["plugin"])
    if labelled := [*scores.groups(card), *scores.arms(own)]:
        yield plain()
        yield from _endings(labelled, width)


def _endings(labelled: Sequence[tuple[str, Endings]], width: int) -> Rows:
    """Columns that do not fit go on in a further table."""
    table = scores.endings_table(labelled)
    lead = min(max(cell_len(row[0]) for row in table), width // 2)
    tables, used = [list[int]()], lead
    for index, title in enumerate(table[0][1:], 1):
        if tables[-1] and used + len(title) + 2 > width:
            tables.append([])
            used = lead
        tables[-1].append(index)
        used += len(title) + 2
    for columns in tables:
        for row in table:
            cells = "".join(f"  {row[index]}" for index in columns)
            yield fitted(plain(row[0]), lead) + plain((cells, "dim" if row is table[0] else ""))
