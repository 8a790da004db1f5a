"""A row of keys and what they do. Each can be clicked."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rich.text import Text
from textual import events
from textual.geometry import Size

from leverframe_console.text import plain
from leverframe_console.widgets.scroller import Lines


@dataclass(frozen=True)
class Hint:
    key: str
    word: str
    action: str
    """Run on the screen when the hint is clicked."""
    colour: str = "blue"

    @cached_property
    def text(self) -> Text:
        if not self.action:
            return plain((f" {self.key} {self.word} ", "dim"))
        return plain((f" {self.key} ", f"bold {self.colour}"), f"{self.word} ")


class Hints(Lines):
    """Hints that do not fit go on further rows. With one row, they give way to the `last` few."""

    def __init__(self, hints: Sequence[Hint] = (), *, last: int = 0) -> None:
        super().__init__()
        self._hints = hints
        self._last = last

    def show(self, hints: Sequence[Hint]) -> None:
        if hints != self._hints:
            self._hints = hints
            self.redraw()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._rows(width))

    def redraw(self) -> None:
        rows = self._rows(self.size.width)
        self.draw([plain(" ").join(hint.text for hint in row) for row in rows])

    async def on_click(self, event: events.Click) -> None:
        rows, offset = self._rows(self.size.width), event.get_content_offset(self)
        if offset is None or offset.y >= len(rows):
            return
        edge = 0
        for hint in rows[offset.y]:
            edge += _width([hint])
            if offset.x < edge:
                if hint.action:
                    self.app.call_later(self.app.run_action, hint.action, self.screen)
                return

    def _rows(self, width: int) -> list[list[Hint]]:
        hints = list(self._hints)
        while self._last and len(hints) > self._last and _width(hints) > width + 1:
            del hints[-self._last - 1]
        rows: list[list[Hint]] = [[]]
        for hint in hints:
            if rows[-1] and _width([*rows[-1], hint]) > width + 1:
                rows.append([])
            rows[-1].append(hint)
        return rows


def _width(hints: Sequence[Hint]) -> int:
    return sum(hint.text.cell_len + 1 for hint in hints)
