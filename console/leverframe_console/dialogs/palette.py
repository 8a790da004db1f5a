"""Every command and theme, found by typing part of its name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from textual.binding import Binding
from textual.widget import Widget

from leverframe_console.dialogs.dialog import Dialog
from leverframe_console.dialogs.prompt import Entry
from leverframe_console.view import View
from leverframe_console.widgets.hints import Hint
from leverframe_console.widgets.table import Cell, Column, Table


@dataclass(frozen=True)
class Offer:
    id: str
    title: str
    subject: str = ""
    """The row that it would act on."""
    key: str = ""


class _Offers(Table[Offer], can_focus=False):
    columns = (Column("", 40, grow=2), Column("", 16, grow=1, drop=1), Column("", 9, right=True))
    noun = ""

    def key(self, row: Offer) -> str:
        return row.id

    def cells(self, row: Offer) -> Sequence[Cell]:
        return row.title, (row.subject, "cyan"), (row.key, "bold blue")

    def when_empty(self) -> str:
        return f"No {self.noun} matches."

    @property
    def shows_cursor(self) -> bool:
        return True


class Palette(Dialog[str]):
    BINDINGS = [
        Binding("down,ctrl+n", "move(1)", priority=True),
        Binding("up,ctrl+p", "move(-1)", priority=True),
    ]

    def __init__(
        self, view: View, offers: Sequence[Offer], title: str = "Commands", noun: str = "command"
    ) -> None:
        super().__init__(view, title)
        self._offers = offers
        self._list = _Offers()
        self._list.noun = noun
        self._list.show(offers)
        self._entry = Entry(placeholder="Type to search")
        self._searched = ""

    def controls(self) -> Iterable[Widget]:
        yield self._entry
        yield self._list

    def hints(self) -> list[Hint]:
        return [Hint("enter", "choose", "run"), *super().hints()]

    def on_input_changed(self) -> None:
        """Every word must be there. Titles that start with them come first."""
        if self._searched == self._entry.value:
            return
        self._searched = self._entry.value
        words = self._searched.casefold().split()
        found = [
            offer
            for offer in self._offers
            if all(word in f"{offer.title} {offer.id}".casefold() for word in words)
        ]
        found.sort(key=lambda offer: not offer.title.casefold().startswith(" ".join(words)))
        self._list.show(found)
        self._list.place_cursor(0)

    def on_input_submitted(self) -> None:
        self.action_run()

    def on_table_chosen(self) -> None:
        self.action_run()

    def action_move(self, steps: int) -> None:
        self._list.move(steps)

    def action_run(self) -> None:
        self.on_input_changed()
        if offer := self._list.selected:
            self.close(offer.id)
