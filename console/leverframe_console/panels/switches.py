"""Everything that is switched off or in shadow."""

from collections.abc import Hashable, Sequence

from leverframe.core.status import SwitchStatus
from leverframe_console import wording
from leverframe_console.commands import bindings
from leverframe_console.pages import summaries
from leverframe_console.pages.layout import Rows
from leverframe_console.panels.panel import Panel
from leverframe_console.widgets.table import Cell, Column


class Switches(Panel[SwitchStatus]):
    place = "switches"
    BINDINGS = bindings(place)
    columns = (
        Column("TARGET", 14, grow=3),
        Column("MODE", 8),
        Column("SESSION", 10, grow=1),
        Column("LEFT", 4, right=True),
    )

    def listed(self) -> Sequence[SwitchStatus]:
        return self.view.lowered

    def key(self, row: SwitchStatus) -> Hashable:
        return tuple(row.values())

    def cells(self, row: SwitchStatus) -> Sequence[Cell]:
        return (
            str(wording.target(row)),
            wording.MODES[row["mode"]],
            self.view.name(row["session"]) or (wording.everyone(row), "dim"),
            wording.age(row["until"] - self.view.now) if row["until"] else ("-", "dim"),
        )

    def badge(self) -> tuple[int, str]:
        return len(self.listed()), "yellow"

    def when_empty(self) -> str:
        key = self.view.keys.label("plugins.toggle")
        return f"Nothing is switched off. Press {key} on a phase or a plugin."

    def preview_title(self, row: SwitchStatus) -> str:
        return f"Switch {wording.target(row)}"

    def preview(self, row: SwitchStatus, width: int) -> Rows:
        return summaries.switch(self.view, row, width)
