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
        self._rows: list[Text] = []
        self._rest: Iterator[Text] = iter(())

    def show(self, page: Page, *, keep_place: bool = False) -> None:
        self._page = page
        self._top = self._top if keep_place else 0
        self.redraw()
        if self.styles.is_auto_height:
            self.clear_cached_dimensions()
            self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(list(islice(self._page(width), viewport.height)))

    def redraw(self) -> None:
        if self.size.width:
            self._rows, self._rest = [], iter(self._page(self.size.width))
            self.move(0)

    def move(self, steps: int) -> None:
        height = self.size.height
        top = max(0, self._top + min(steps, _LONGEST_JUMP))
        self._rows += islice(self._rest, max(0, top + height + 1 - len(self._rows)))
        self._top = top = max(0, min(top, len(self._rows) - height))
        lines = self._rows[top : top + height]
        more = len(self._rows) > top + height
        if self.styles.border:
            self.entitle(self.title, plain("↓ more" * more))
        elif more and height > 1:
            lines[-1] = fitted(plain(("↓ more below", "bold yellow")), self.size.width, right=True)
        self.draw(lines)
