"""A question with a few answers."""

from collections.abc import Iterable, Sequence

from textual.binding import Binding
from textual.widget import Widget

from leverframe_console.dialogs.dialog import Answer, Dialog
from leverframe_console.text import wrapped
from leverframe_console.view import View
from leverframe_console.widgets.hints import Hint
from leverframe_console.widgets.table import Cell, Column, Table


class Options(Table[str]):
    columns = (Column("", 10, grow=1),)

    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__()
        self.styles.height = len(labels)
        self.show(labels)

    def key(self, row: str) -> str:
        return row

    def cells(self, row: str) -> Sequence[Cell]:
        return (row,)


class Choice(Dialog[Answer]):
    """The cursor starts on the first option, so that should be the safest."""

    BINDINGS = [Binding("enter", "choose", priority=True)]

    def __init__(
        self,
        view: View,
        title: str,
        text: str,
        options: Sequence[tuple[str, Answer | None]],
        *,
        warns: bool = False,
    ) -> None:
        super().__init__(view, title, lambda width: wrapped(width, text), "-warning" * warns)
        self._answers = [answer for _, answer in options]
        self._options = Options([label for label, _ in options])

    def controls(self) -> Iterable[Widget]:
        yield self._options

    def hints(self) -> list[Hint]:
        return [Hint("enter", "choose", "choose"), Hint("esc", "cancel", "cancel")]

    def action_choose(self) -> None:
        self.close(self._answers[self._options.cursor])

    def on_table_chosen(self) -> None:
        self.action_choose()


class Confirm(Choice[bool]):
    """Enter alone cancels, so a slip of the finger does nothing."""

    BINDINGS = [Binding("y", "agree", priority=True), Binding("n", "cancel", priority=True)]

    def __init__(self, view: View, title: str, text: str, deed: str) -> None:
        super().__init__(view, title, text, [("Cancel", None), (deed, True)], warns=True)

    def hints(self) -> list[Hint]:
        return [Hint("y", "yes", "agree", "yellow"), *super().hints()]

    def action_agree(self) -> None:
        self.close(True)
