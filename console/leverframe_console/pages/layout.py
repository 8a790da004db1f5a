"""The pieces that pages are set from."""

import difflib
import json
from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from rich.text import Text

from leverframe_console.text import Part, fitted, plain, wrapped

Rows = Iterator[Text]
LABEL_WIDTH = 11
_SIDE_BY_SIDE_FROM = 70
# Matching lines up takes quadratic time at worst.
_MOST_LINES_MATCHED = 2000
_DIFF_STYLES = {"+": "green", "-": "red", " ": ""}


def heading(title: str, note: str = "") -> Rows:
    yield plain()
    yield plain((title, "bold blue"), (f"  {note}", "dim"))


def field(width: int, label: str, *value: Part) -> Rows:
    """Nothing, if the value is empty."""
    if any(part if isinstance(part, str) else part[0] for part in value):
        rows = wrapped(width - LABEL_WIDTH, *value)
        for index, row in enumerate(rows):
            yield fitted(plain(("" if index else label, "dim")), LABEL_WIDTH) + row


def quoted(width: int, text: str, style: str = "") -> Rows:
    """Behind a bar, so that it cannot pass for our own words. A dotted bar marks a wrapped line."""
    return wrapped(width, (text, style), lead=("│ ", "dim"), hang=("┆ ", "dim"))


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)


def diff(width: int, before: str, after: str) -> Rows:
    old, new = (text.split("\n") if text else [] for text in (before, after))
    if len(old) + len(new) > _MOST_LINES_MATCHED:
        lines: Iterator[str] = chain((f"-{line}" for line in old), (f"+{line}" for line in new))
    else:
        lines = islice(difflib.unified_diff(old, new, lineterm=""), 2, None)
    for index, line in enumerate(lines):
        if line[0] != "@":
            style = _DIFF_STYLES[line[0]]
            yield from wrapped(
                width, (line[1:], style), lead=(f"{line[0]} ", style), hang=("┆ ", "dim")
            )
        elif index:
            yield plain(("⋯", "dim"))


def beside(width: int, left: tuple[str, str], right: tuple[str, str]) -> Rows:
    """Two titled texts side by side, or one above the other where that would be too narrow."""
    half = (width - 1) // 2 if width >= _SIDE_BY_SIDE_FROM else width

    def column(title: str, text: str) -> Rows:
        yield plain((title, "dim"))
        yield from quoted(half, text)

    if half == width:
        yield from column(*left)
        yield from column(*right)
    else:
        for one, other in zip_longest(column(*left), column(*right), fillvalue=plain()):
            yield fitted(one, half + 1) + other
