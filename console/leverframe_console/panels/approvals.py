"""The calls that wait for a person, from every session and host."""

from collections.abc import Sequence

from leverframe.core.status import ApprovalStatus
from leverframe_console import wording
from leverframe_console.commands import bindings
from leverframe_console.pages import request
from leverframe_console.pages.layout import Rows
from leverframe_console.panels.panel import Panel
from leverframe_console.widgets.table import Cell, Column, fitting

_URGENT_S = 30


class Approvals(Panel[ApprovalStatus]):
    place = "approvals"
    BINDINGS = bindings(place)
    columns: Sequence[Column] = (
        Column("LEFT", 5, right=True),
        Column("SESSION", 10),
        Column("RISK", 8, drop=2),
        Column("ASKED BY", 14, drop=1),
        Column("REQUEST", 26, grow=1),
    )

    def listed(self) -> Sequence[ApprovalStatus]:
        return self.view.queue

    def update(self) -> None:
        names = (self.view.name(request["session"]) for request in self.view.queue)
        self.columns = fitting(self.columns, {"SESSION": names})
        super().update()

    def key(self, row: ApprovalStatus) -> str:
        return row["id"]

    def cells(self, row: ApprovalStatus) -> Sequence[Cell]:
        left_s = row["expires"] - self.view.now
        return (
            (wording.countdown(left_s), "bold red" if left_s < _URGENT_S else "bold yellow"),
            self.view.name(row["session"]),
            wording.RISKS[request.risk_of(row)],
            ", ".join(dict.fromkeys(ask["by"] for ask in row["asks"])),
            self.view.subject(row),
        )

    def badge(self) -> tuple[int, str]:
        return len(self.view.status["approvals"]), "bold yellow"

    def when_empty(self) -> str:
        if self.view.read_only:
            return "Nothing waits. Calls are held only while a writable console is open."
        return "Nothing waits for you. When a hook asks, its call is held here."

    def preview_title(self, row: ApprovalStatus) -> str:
        return f"Request {row['id']}"

    def preview(self, row: ApprovalStatus, width: int) -> Rows:
        return request.brief(self.view, row, width)
