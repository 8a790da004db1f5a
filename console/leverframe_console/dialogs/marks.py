"""The decisions that are marked, also those that retention has since removed."""

from collections.abc import Iterable, Sequence

from textual.widget import Widget

from leverframe.core.marks import Mark
from leverframe_console import scores, wording
from leverframe_console.commands import bindings
from leverframe_console.dialogs.dialog import Dialog
from leverframe_console.view import View
from leverframe_console.widgets.hints import Hint
from leverframe_console.widgets.table import Cell, Column, Table


class MarkList(Table[Mark]):
    columns = (
        Column("ID", 7, right=True),
        Column("DECIDED", 10, drop=1),
        Column("MARK", 11),
        Column("OF", 20, grow=1),
        Column("SUBJECT", 20, grow=1),
        Column("NOTE", 16, grow=1, drop=2),
    )

    def key(self, row: Mark) -> int:
        return row["decision"]

    def cells(self, row: Mark) -> Sequence[Cell]:
        return (
            str(row["decision"]),
            (wording.date(row["decided"]).partition(" ")[0], "dim"),
            scores.MARK_WORDS[row["mark"]],
            scores.blamed(row),
            row["subject"],
            (row["note"], "dim"),
        )

    def when_empty(self) -> str:
        return "No decision is marked. Mark one in the list of decisions."


class Marks(Dialog[Mark]):
    """Its answer is the mark to take off."""

    BINDINGS = bindings("marks")

    def __init__(self, view: View, marks: Sequence[Mark]) -> None:
        super().__init__(view, "Marks")
        self._list = MarkList()
        self._list.styles.height = len(marks) + 2
        self._list.show(marks[::-1])

    def controls(self) -> Iterable[Widget]:
        yield self._list

    def hints(self) -> list[Hint]:
        return [self.hint("marks.unmark"), *super().hints()]

    def action_unmark(self) -> None:
        if self._list.selected and not self.view.read_only:
            self.close(self._list.selected)
