"""A switch in every respect: what, to which mode, for whom and for how long."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from textual.binding import Binding
from textual.widget import Widget

from leverframe.core.switches import Mode, Target
from leverframe_console.dialogs.dialog import Dialog
from leverframe_console.text import wrapped
from leverframe_console.view import View
from leverframe_console.widgets.hints import Hint
from leverframe_console.widgets.table import Cell, Column, Table

HALF_HOUR_S = 1800
_ABOUT = "It holds from the next event. In shadow, hooks run but change nothing."
_MODES = (
    ("off", ("off", 1)),
    ("in shadow", ("shadow", 1)),
    ("on", ("on", 1)),
    ("on in half of the sessions, for an A/B test", ("on", 0.5)),
)
_TIMES = (
    ("30 minutes", HALF_HOUR_S),
    ("2 hours", 7200),
    ("8 hours", 28_800),
    ("until it is changed", None),
    ("5 minutes", 300),
)


@dataclass(frozen=True)
class Setting:
    target: Target
    mode: Mode
    session: str = ""
    for_s: float | None = None
    share: float = 1


@dataclass
class _Dial:
    label: str
    positions: Sequence[tuple[str, Any]]
    at: int = 0


class _Dials(Table[_Dial]):
    columns = (Column("", 9), Column("", 20, grow=1), Column("", 5, drop=1, right=True))

    def key(self, row: _Dial) -> str:
        return row.label

    def cells(self, row: _Dial) -> Sequence[Cell]:
        count = len(row.positions)
        return (
            (row.label, "dim"),
            [("◂ ", "blue"), (row.positions[row.at][0], "bold"), (" ▸", "blue")],
            (f"{row.at + 1}/{count}", "dim"),
        )


class SwitchForm(Dialog[Setting]):
    BINDINGS = [
        Binding("right,l,space", "turn(1)", priority=True),
        Binding("left,h", "turn(-1)", priority=True),
        Binding("enter", "apply", priority=True),
    ]

    def __init__(self, view: View, targets: Sequence[Target]) -> None:
        """The first target is the one offered."""
        super().__init__(view, "Switch", lambda width: wrapped(width, (_ABOUT, "dim")))
        sessions = dict.fromkeys([view.scope, "", *(session["id"] for session in view.live)])
        self._dials = _Dials()
        self._dials.show(
            [
                _Dial("What", [(str(target), target) for target in targets]),
                _Dial("Mode", _MODES),
                _Dial("Whom", [(view.name(id) or "all sessions", id) for id in sessions]),
                _Dial("How long", _TIMES),
            ]
        )
        self._dials.styles.height = len(self._dials.rows)

    def controls(self) -> Iterable[Widget]:
        yield self._dials

    def hints(self) -> list[Hint]:
        return [
            Hint("← →", "change", "turn(1)"),
            Hint("enter", "apply", "apply"),
            Hint("esc", "cancel", "cancel"),
        ]

    def action_turn(self, step: int) -> None:
        dial = self._dials.rows[self._dials.cursor]
        dial.at = (dial.at + step) % len(dial.positions)
        self._dials.redraw()

    def on_table_chosen(self) -> None:
        self.action_turn(1)

    def action_apply(self) -> None:
        target, mode, session, for_s = (dial.positions[dial.at][1] for dial in self._dials.rows)
        self.close(Setting(target, mode[0], session, for_s, share=mode[1]))
