"""What has gone wrong. An alert stays until it is acknowledged or its cause is gone."""

from collections.abc import Sequence

from leverframe.core.status import Alert
from leverframe_console import wording
from leverframe_console.commands import bindings
from leverframe_console.pages import summaries
from leverframe_console.pages.layout import Rows
from leverframe_console.panels.panel import Panel
from leverframe_console.widgets.table import Cell, Column


class Alerts(Panel[Alert]):
    place = "alerts"
    BINDINGS = bindings(place)
    columns = (
        Column("AGE", 4, right=True),
        Column("TIMES", 5, drop=1, right=True),
        Column("ALERT", 40, grow=1),
    )

    def listed(self) -> Sequence[Alert]:
        return self.view.status["alerts"][::-1]

    def key(self, row: Alert) -> str:
        return row["key"]

    def cells(self, row: Alert) -> Sequence[Cell]:
        return (
            (wording.age(self.view.now - row["time"]), "dim"),
            (wording.amount(row["count"]), "dim"),
            [("! ", "bold red"), row["text"].partition("\n")[0]],
        )

    def badge(self) -> tuple[int, str]:
        return len(self.view.status["alerts"]), "bold red"

    def when_empty(self) -> str:
        return "No alerts."

    def preview_title(self, row: Alert) -> str:
        return "Alert"

    def preview(self, row: Alert, width: int) -> Rows:
        return summaries.alert(self.view, row, width)
