"""What all the numbered panels share."""

from collections.abc import Sequence
from typing import ClassVar

from leverframe_console.pages.layout import Rows
from leverframe_console.text import Part
from leverframe_console.view import View
from leverframe_console.widgets.table import Row, Table


class Panel(Table[Row]):
    place: ClassVar[str]
    """Its name in the table of commands."""

    def __init__(self, view: View) -> None:
        super().__init__(id=self.place)
        self.view = view

    def listed(self) -> Sequence[Row]:
        """Its rows, from the view."""
        raise NotImplementedError

    def preview(self, row: Row, width: int) -> Rows:
        raise NotImplementedError

    def preview_title(self, row: Row) -> str:
        raise NotImplementedError

    def badge(self) -> tuple[int, str]:
        """A count for its tab, and the style of that."""
        return 0, ""

    def caption(self) -> str:
        """What its rows are narrowed to."""
        return ""

    def footnote(self) -> Part:
        return self.position

    def update(self) -> None:
        """What matters most is listed first, so a panel that was left at its top stays there."""
        left_at_top = not self.cursor and self.screen.focused is not self
        self.show(self.listed())
        if left_at_top and self.cursor:
            self.place_cursor(0)
