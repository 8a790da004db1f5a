"""The standing permissions that the operator has given."""

from collections.abc import Sequence

from leverframe.core.status import GrantStatus
from leverframe_console.commands import bindings
from leverframe_console.pages import summaries
from leverframe_console.pages.layout import Rows
from leverframe_console.panels.panel import Panel
from leverframe_console.widgets.table import Cell, Column


class Grants(Panel[GrantStatus]):
    place = "grants"
    BINDINGS = bindings(place)
    columns = (
        Column("ID", 4),
        Column("FOR", 22, grow=1),
        Column("LIFTS", 20, grow=1, drop=1),
        Column("CALL", 24, grow=3),
    )

    def listed(self) -> Sequence[GrantStatus]:
        return self.view.status["grants"]

    def key(self, row: GrantStatus) -> str:
        return row["id"]

    def cells(self, row: GrantStatus) -> Sequence[Cell]:
        reach = summaries.reach(self.view, row)
        return (row["id"], "dim"), (reach, "cyan"), ", ".join(row["rules"]), self.view.subject(row)

    def badge(self) -> tuple[int, str]:
        return len(self.listed()), ""

    def when_empty(self) -> str:
        return "No grants. Allowing a request for a session, or always, makes one."

    def preview_title(self, row: GrantStatus) -> str:
        return f"Grant {row['id']}"

    def preview(self, row: GrantStatus, width: int) -> Rows:
        return summaries.grant(self.view, row, width)
