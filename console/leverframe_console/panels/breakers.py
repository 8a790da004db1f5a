"""Each hook's circuit breaker, those in trouble first."""

from collections.abc import Sequence
from math import ceil

from leverframe.core.status import BreakerStatus
from leverframe_console import wording
from leverframe_console.commands import bindings
from leverframe_console.pages import summaries
from leverframe_console.pages.layout import Rows
from leverframe_console.panels.panel import Panel
from leverframe_console.widgets.table import Cell, Column


class Breakers(Panel[BreakerStatus]):
    place = "breakers"
    BINDINGS = bindings(place)
    columns: Sequence[Column] = (
        Column("HOOK", 13, grow=1),
        Column("STATE", 8),
        Column("FAILS", 5, drop=2, right=True),
        Column("TRIAL", 5, drop=1, right=True),
        Column("MEANWHILE", 11, drop=3),
    )

    def listed(self) -> Sequence[BreakerStatus]:
        return sorted(
            self.view.status["breakers"],
            key=lambda row: (
                row["state"] == "closed",
                not row["last_error"],
                row["plugin"] in self.view.spare,
            ),
        )

    def update(self) -> None:
        super().update()
        if not self.has_focus:
            self.place_cursor(0)

    def key(self, row: BreakerStatus) -> str:
        return f"{row['plugin']}/{row['hook']}"

    def cells(self, row: BreakerStatus) -> Sequence[Cell]:
        wait_s, failures = row["retry_in_s"], min(row["failures"], row["threshold"])
        return (
            [row["plugin"], (f"/{row['hook']}" * self._shares_plugin(row), "dim")],
            wording.BREAKER_STATES[row["state"]],
            (f"{failures}/{row['threshold']}", "red" if failures else "dim"),
            "" if wait_s is None else wording.age(ceil(wait_s)) if wait_s else "next",
            "" if row["state"] == "closed" else wording.MEANWHILE[row["meanwhile"]],
        )

    def badge(self) -> tuple[int, str]:
        return sum(row["state"] != "closed" for row in self.view.status["breakers"]), "bold red"

    def when_empty(self) -> str:
        return "Each hook has a breaker. No plugin is loaded."

    def preview_title(self, row: BreakerStatus) -> str:
        return f"Breaker {self.key(row)}"

    def preview(self, row: BreakerStatus, width: int) -> Rows:
        return summaries.breaker(row, width)

    def _shares_plugin(self, row: BreakerStatus) -> bool:
        return sum(each["plugin"] == row["plugin"] for each in self.rows) > 1
