"""A list with columns and a cursor. The cursor stays on its row, wherever that row moves."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Generic, TypeVar

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.message import Message

from leverframe_console.text import Part, fitted, plain, wrapped
from leverframe_console.widgets.scroller import Scroller

Row = TypeVar("Row")
Cell = Part | list[Part]
_Parts = tuple[Part, ...]
_WIDEST_FIT = 22
_ROOMY = 2
"""With this many cells to spare for each column, the gaps double."""


@dataclass(frozen=True)
class Column:
    title: str
    width: int
    """The least that it needs."""
    grow: int = 0
    """Its share of any room left over."""
    drop: int = 0
    """Short of room, columns go in this order, from 1. One with 0 always stays."""
    right: bool = False
    wants: int = 0
    """The width that its longest cell needs. It gets that before any column grows."""


class Table(Scroller, Generic[Row]):
    columns: Sequence[Column] = ()

    class Moved(Message):
        """The operator moved the cursor."""

    class Chosen(Message):
        """The operator clicked a row twice."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.rows: Sequence[Row] = ()
        self.cursor = 0
        self._key: Hashable = None
        self._top = 0

    def key(self, row: Row) -> Hashable:
        raise NotImplementedError

    def cells(self, row: Row) -> Sequence[Cell]:
        raise NotImplementedError

    def when_empty(self) -> str:
        return ""

    @property
    def selected(self) -> Row | None:
        return self.rows[self.cursor] if self.cursor < len(self.rows) else None

    @property
    def shows_cursor(self) -> bool:
        return self.has_focus

    @property
    def position(self) -> str:
        """Where the cursor is, if not every row fits."""
        return f"{self.cursor + 1} of {len(self.rows)}" if len(self.rows) > self._room else ""

    def show(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        found = self.find(self._key)
        if found is not None and (self._top or len(rows) > self._room):
            self._top += found - self.cursor
        self.place_cursor(self.cursor if found is None else found)

    def find(self, key: Hashable) -> int | None:
        return next((index for index, row in enumerate(self.rows) if self.key(row) == key), None)

    def place_cursor(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.rows) - 1))
        self._key = self.key(self.rows[self.cursor]) if self.rows else None
        self.redraw()

    def move(self, steps: int) -> None:
        self.place_cursor(self.cursor + steps)
        self.post_message(self.Moved())

    def redraw(self) -> None:
        width, room = self.size.width, self._room
        if not width:
            return
        if not self.rows:
            self.draw(list(wrapped(width - 1, (self.when_empty(), "dim"), lead=" ")))
            return
        top = max(self.cursor - room + 1, min(self._top, self.cursor, len(self.rows) - room))
        self._top = top = max(0, top)
        columns = tuple(self.columns)
        titles = tuple(((column.title, "dim"),) for column in columns)
        lines = [_line(columns, width, titles, "")] if self._headed else []
        for index, row in enumerate(self.rows[top : top + room], top):
            cells = tuple(tuple(c) if isinstance(c, list) else (c,) for c in self.cells(row))
            mark = "▌" if index == self.cursor and self.shows_cursor else ""
            lines.append(_line(columns, width, cells, mark))
        self.draw(lines, self.cursor - top + self._headed if self.shows_cursor else None)

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and 0 <= (line := offset.y - self._headed) < len(self.rows) - self._top:
            self.move(self._top + line - self.cursor)
            if event.chain == 2:
                self.post_message(self.Chosen())

    @property
    def _headed(self) -> bool:
        return self.size.height > 2 and any(column.title for column in self.columns)

    @property
    def _room(self) -> int:
        return max(1, self.size.height - self._headed)


def fitting(columns: Sequence[Column], texts: Mapping[str, Iterable[str]]) -> list[Column]:
    """The columns, with each that `texts` has the title of wanting room for its longest."""
    wants = {title: max(map(cell_len, each), default=0) for title, each in texts.items()}
    return [replace(each, wants=min(wants.get(each.title, 0), _WIDEST_FIT)) for each in columns]


@lru_cache(maxsize=512)
def _line(columns: tuple[Column, ...], width: int, cells: tuple[_Parts, ...], mark: str) -> Text:
    line = plain((mark or " ", "blue"))
    gap, sizes = _widths(columns, width - 2)
    for column, size, cell in zip(columns, sizes, cells, strict=True):
        if size:
            line.append_text(fitted(plain(*cell), size, right=column.right)).append(" " * gap)
    return line


@lru_cache(maxsize=64)
def _widths(columns: tuple[Column, ...], width: int) -> tuple[int, list[int]]:
    """The gap between columns, and the width of each; 0 for one that is dropped."""
    kept = sorted(columns, key=lambda column: column.drop or len(columns) + 1)
    while (spare := width + 1 - sum(column.width + 1 for column in kept)) < 0 and kept[0].drop:
        del kept[0]
    widths = {column: column.width for column in columns if column in kept}
    for column in widths:
        extra = max(0, min(column.wants - column.width, spare))
        widths[column] += extra
        spare -= extra
    gap = 2 if spare >= _ROOMY * len(kept) else 1
    spare -= (gap - 1) * (len(kept) - 1)
    shares = sum(column.grow for column in kept)
    for column in (column for column in widths if column.grow):
        extra = spare * column.grow // shares
        widths[column] = max(1, widths[column] + extra)
        spare, shares = spare - extra, shares - column.grow
    return gap, [widths.get(column, 0) for column in columns]
