"""What all dialogs share: a titled box, a page, hints, escape, and one answer."""

import asyncio
from collections.abc import Iterable
from typing import Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen
from textual.widget import Widget

from leverframe_console.commands import COMMANDS
from leverframe_console.text import plain
from leverframe_console.view import View
from leverframe_console.widgets.hints import Hint, Hints
from leverframe_console.widgets.pager import Page, Pager

Answer = TypeVar("Answer")


class Dialog(ModalScreen[None], Generic[Answer], inherit_bindings=False):
    BINDINGS = [
        Binding("escape,ctrl+c", "cancel", priority=True),
        Binding("tab,shift+tab", "app.focus_next"),
    ]
    AUTO_FOCUS = ""
    VERTICAL_BREAKPOINTS = [(0, "-short"), (22, "-tall")]

    def __init__(self, view: View, title: str, page: Page | None = None, classes: str = "") -> None:
        super().__init__(classes=classes)
        self.view = view
        self.answer: asyncio.Future[Answer | None] = asyncio.get_running_loop().create_future()
        """`None` if it was cancelled."""
        self._heading = title
        self._page = page
        self._hints = Hints()

    def controls(self) -> Iterable[Widget]:
        """They stay in sight below the page, which scrolls if it must."""
        return ()

    def hints(self) -> list[Hint]:
        return [Hint("esc", "close", "cancel")]

    def hint(self, id: str, colour: str = "blue", *, live: bool = True) -> Hint:
        command = COMMANDS[id]
        live = live and not (command.shell and self.view.read_only)
        return Hint(self.view.keys.label(id), command.hint, command.action if live else "", colour)

    def show_status(self) -> None:
        """The view has a new status."""
        self._hints.show(self.hints())

    def compose(self) -> ComposeResult:
        self._hints.show(self.hints())
        with Widget(classes="box") as box:
            box.border_title = plain(self._heading)
            if self._page:
                yield Pager(self._page)
                yield Widget(*self.controls(), self._hints, classes="controls")
            else:
                yield from (*self.controls(), self._hints)

    def first_focus(self) -> Widget:
        return [each for each in self.query(Widget) if each.can_focus][-1]

    def on_mount(self) -> None:
        self.set_focus(self.first_focus(), False)
        self.show_status()

    def close(self, answer: Answer | None) -> None:
        """Only the first answer counts."""
        if not self.answer.done() and self.app.screen is self:
            self.answer.set_result(answer)
            self.dismiss()
            # Textual keeps the painted lines of its last 1,024 widgets. This drops ours.
            for widget in self.walk_children(Widget, with_self=True):
                widget.refresh()

    def action_cancel(self) -> None:
        self.close(None)
