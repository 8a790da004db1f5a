"""A line to type: a message, or the filter."""

from collections.abc import Callable, Iterable

from textual import events
from textual.widget import Widget
from textual.widgets import Input

from leverframe_console.dialogs.dialog import Dialog
from leverframe_console.escapes import visible
from leverframe_console.pages.help import FILTER_HELP
from leverframe_console.text import wrapped
from leverframe_console.view import View
from leverframe_console.widgets.hints import Hint


class Entry(Input):
    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(value, placeholder, compact=True, select_on_focus=False)
        self.cursor_blink = False

    def _on_paste(self, event: events.Paste) -> None:
        """What is pasted is untrusted too, and all of its lines are wanted."""
        event.text = visible(" ".join(event.text.splitlines()))


class Prompt(Dialog[str]):
    def __init__(self, view: View, title: str, text: str, deed: str, value: str = "") -> None:
        super().__init__(view, title, lambda width: wrapped(width, (text, "dim")))
        self._deed = deed
        self._entry = Entry(value)

    def controls(self) -> Iterable[Widget]:
        yield self._entry

    def hints(self) -> list[Hint]:
        return [Hint("enter", self._deed, "submit"), Hint("esc", "cancel", "cancel")]

    def on_input_submitted(self) -> None:
        self.action_submit()

    def action_submit(self) -> None:
        self.close(self._entry.value.strip())


class Filter(Prompt):
    """It sits at the bottom, and the feed above narrows with each key."""

    def __init__(self, view: View, on_change: Callable[[str], None]) -> None:
        super().__init__(view, "Filter the journal", FILTER_HELP, "keep", view.filter)
        self._on_change = on_change

    def on_input_changed(self, event: Input.Changed) -> None:
        if not self.answer.done():
            self._on_change(event.value.strip())
