"""A page to read. It takes the whole screen, but for the status line."""

import json

from textual.app import ComposeResult
from textual.widget import Widget

from leverframe_console.commands import bindings
from leverframe_console.dialogs.dialog import Dialog
from leverframe_console.text import plain
from leverframe_console.view import View
from leverframe_console.widgets.hints import Hint
from leverframe_console.widgets.pager import Page, Pager
from leverframe_console.widgets.status_line import StatusLine


class Reader(Dialog[None]):
    BINDINGS = bindings("page")
    # It looks the same at any height, and a breakpoint would style and paint it a second time.
    VERTICAL_BREAKPOINTS = []

    def __init__(self, view: View, title: str, page: Page, data: object = None) -> None:
        """`data` is what the copy key takes."""
        super().__init__(view, title)
        self._data = data
        self._status = StatusLine(view)
        self._pager = Pager(page)
        self._pager.title = plain(title)

    def compose(self) -> ComposeResult:
        """With no box around the pager, since each layer is painted whole."""
        self._hints.show(self.hints())
        yield from (self._status, self._pager, self._hints)

    def show_status(self) -> None:
        self._status.redraw()

    def hints(self) -> list[Hint]:
        return [*([] if self._data is None else [self.hint("page.copy")]), *super().hints()]

    def action_copy(self) -> None:
        if self._data is not None:
            copy(self, self._data)


def copy(widget: Widget, data: object) -> None:
    """In ASCII, so that pasting it into a terminal is safe."""
    widget.app.copy_to_clipboard(json.dumps(data, indent=2))
    widget.notify("Copied as JSON, if your terminal lets programs use the clipboard.")
