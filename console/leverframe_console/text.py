"""The one way that text reaches a widget. No markup is parsed and no escape gets through.

Styles name the eight terminal colours, which the theme maps to its own.
"""

from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.segment import Segment
from rich.text import Text

from leverframe_console.escapes import visible

Part = str | tuple[str, str]
"""Text, alone or with a style."""

_LONGEST_LINE = 2000
_CONSOLE = Console(color_system=None)


def plain(*parts: Part) -> Text:
    """One line, for a place that cuts what does not fit."""
    styled = map(_styled, parts)
    return Text.assemble(*((visible(text[:_LONGEST_LINE]), style) for text, style in styled))


def wrapped(width: int, *parts: Part, lead: Part = "", hang: Part | None = None) -> Iterator[Text]:
    """Rows that hold all of the text. Each line starts with `lead` and goes on under `hang`."""
    first = plain(lead)
    rest = plain(" " * first.cell_len if hang is None else hang)
    room = max(2, width - first.cell_len)
    for line, continues in _lines(parts):
        rows = [line] if line.cell_len <= room else line.wrap(_CONSOLE, room)
        for index, row in enumerate(rows):
            yield (rest if index or continues else first) + row


def fitted(text: Text, width: int, *, right: bool = False) -> Text:
    """Cut or padded to exactly `width` cells."""
    text = text.copy()
    if right:
        text.pad_left(max(0, width - text.cell_len))
    text.truncate(width, overflow="ellipsis" if width > 0 else "crop", pad=True)
    return text


def segments(text: Text) -> list[Segment]:
    return list(text.render(_CONSOLE))


def joined(separator: Part, parts: Iterable[Part]) -> tuple[Part, ...]:
    return tuple(each for part in parts for each in (separator, part))[1:]


def _styled(part: Part) -> tuple[str, str]:
    return (part, "") if isinstance(part, str) else part


def _lines(parts: Iterable[Part]) -> Iterator[tuple[Text, bool]]:
    """A very long line comes in pieces, so that only what is scrolled to gets wrapped."""
    line, continues = plain(), False
    for text, style in map(_styled, parts):
        for index, piece in enumerate(text.expandtabs(4).split("\n")):
            if index:
                yield line, continues
                line, continues = plain(), False
            for start in range(0, len(piece), _LONGEST_LINE):
                if start:
                    yield line, continues
                    line, continues = plain(), True
                line += plain((piece[start : start + _LONGEST_LINE], style))
    yield line, continues
