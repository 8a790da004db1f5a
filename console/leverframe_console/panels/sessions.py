"""The sessions, those that are over last."""

from collections.abc import Sequence

from leverframe.core.ids import short_id
from leverframe.core.status import SessionStatus
from leverframe_console import wording
from leverframe_console.commands import bindings
from leverframe_console.pages import summaries
from leverframe_console.pages.layout import Rows
from leverframe_console.panels.panel import Panel
from leverframe_console.widgets.table import Cell, Column, fitting

_COLUMNS = (
    Column("PROJECT", 11),
    Column("BRANCH", 6, drop=5),
    Column("HOST", 6, drop=4),
    Column("ID", 8, drop=1),
    Column("STATE", 9),
    Column("TOOL", 18, grow=1, drop=8),
    Column("CALLS", 5, drop=7, right=True),
    Column("DENIED", 6, drop=6, right=True),
    Column("TOKENS", 6, drop=3, right=True),
    Column("HEARD", 5, right=True),
)
_NOTES = Column("NOTES", 6, drop=2)


class Sessions(Panel[SessionStatus]):
    place = "sessions"
    BINDINGS = bindings(place)
    columns: Sequence[Column] = _COLUMNS

    def update(self) -> None:
        sessions = self.view.status["sessions"]
        notes = [_notes(session) for session in sessions]
        texts = {
            "PROJECT": self.view.names.values(),
            "BRANCH": (session["branch"] for session in sessions),
            "NOTES": notes,
        }
        self.columns = fitting((*_COLUMNS, _NOTES) if any(notes) else _COLUMNS, texts)
        super().update()

    def listed(self) -> Sequence[SessionStatus]:
        live = self.view.live
        ids = {session["id"] for session in live}
        return [
            *live,
            *(each for each in self.view.status["sessions"][::-1] if each["id"] not in ids),
        ]

    def key(self, row: SessionStatus) -> str:
        return row["id"]

    def cells(self, row: SessionStatus) -> Sequence[Cell]:
        view, usage = self.view, row["usage"]
        state = wording.SESSION_STATES[row["state"]]
        faded = state[1] == "dim" or view.scope not in ("", row["id"])
        style = "dim" if faded else ""
        cells: Sequence[Cell] = (
            (view.name(row["id"]), style or "bold"),
            (row["branch"], style or "magenta"),
            (row["host"], style),
            (short_id(row["id"]), "dim"),
            state,
            view.doing(row),
            (wording.amount(usage["tool_calls"]), style),
            (wording.amount(row["refused"]), style or ("red" if row["refused"] else "dim")),
            (wording.tokens(usage), style),
            (wording.age(view.now - row["seen"]), "dim"),
            (_notes(row), style),
        )
        return cells[: len(self.columns)]

    def caption(self) -> str:
        return "scripted agents, which execute nothing" if self.view.demo else ""

    def when_empty(self) -> str:
        return (
            f"No sessions yet. Press {self.view.keys.label('app.connect')} to connect a host or "
            "see the demo, or start one agent with `leverframe run claude`."
        )

    def preview_title(self, row: SessionStatus) -> str:
        return f"Session {self.view.name(row['id'])}"

    def preview(self, row: SessionStatus, width: int) -> Rows:
        return summaries.session(self.view, row, width)


def _notes(session: SessionStatus) -> str:
    return " ".join(session["badges"].values())
