"""Shows a page of any length. Rows are made only as far as it has been scrolled."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from rich.text import Text
from textual.geometry import Size

from leverframe_console.text import fitted, plain
from leverframe_console.widgets.scroller import Scroller

Page = Callable[[int], Iterable[Text]]
"""Gives rows that fit a width."""

# The jump to the end of a huge page goes this far at a time, to keep the keys alive.
_LONGEST_JUMP = 10_000


class Pager(Scroller):
    def __init__(self, page: Page = lambda _: (), id: str | None = None) -> None:
        super().__init__(id)
        self._page = page
        self.title = plain()
        """Shown if it has a border."""
        self._top = 0
        self._width = 0
        self._rows: list[Text] = []
        self._rest: Iterator[Text] = iter(())

    def show(self, page: Page, *, keep_place: bool = False) -> None:
        self._page, self._width = page, 0
        self._top = self._top if keep_place else 0
        self.redraw()
        if self.styles.is_auto_height:
            self.clear_cached_dimensions()
            self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return min(len(self._make_rows(width, viewport.height)), viewport.height)

    def redraw(self) -> None:
        if self.size.width:
            self.move(0)

    def move(self, steps: int) -> None:
        height = self.size.height
        top = max(0, self._top + min(steps, _LONGEST_JUMP))
        rows = self._make_rows(self.size.width, top + height + 1)
        self._top = top = max(0, min(top, len(rows) - height))
        lines = rows[top : top + height]
        more = len(rows) > top + height
        if self.styles.border:
            self.entitle(self.title, plain("↓ more" * more))
        elif more and height > 1:
            lines[-1] = fitted(plain(("↓ more below", "bold yellow")), self.size.width, right=True)
        self.draw(lines)

    def _make_rows(self, width: int, count: int) -> list[Text]:
        """At least `count`, if the page has as many. They are kept until the width changes."""
        if width != self._width:
            self._width, self._rows, self._rest = width, [], iter(self._page(width))
        self._rows += islice(self._rest, max(0, count - len(self._rows)))
        return self._rows
