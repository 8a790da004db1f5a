"""What a session's records had added up to at some point of its tape."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from leverframe.core.outcome import OPERATOR
from leverframe.core.status import Alert, GrantStatus
from leverframe.core.switches import Mode, Switch, Switches, Target
from leverframe.core.verdicts import REFUSALS
from leverframe.journal.tape import Tape

_MOST_UNDOS, _MOST_ALERTS = 50, 100
_RUNNING: tuple[Mode, ...] = ("on", "shadow")


@dataclass
class Past:
    """Its collections are replaced and never changed, so a shallow copy stands on its own."""

    id: int
    place: int = 0
    """How many of the session's records it covers."""
    events: int = 0
    refused: int = 0
    changes: int = 0
    """The decisions that changed the agent's path."""
    phases: Counter[str] = field(default_factory=Counter)
    paused: bool = False
    aborted_by: str = ""
    fault: str = ""
    lineup: dict[str, Mode] = field(default_factory=dict)
    """Each `plugin/hook` that was not off, whether or not it has been called."""
    switches: Switches = field(default_factory=Switches)
    undoable: tuple[Switches, ...] = ()
    breakers: dict[tuple[str, str], Any] = field(default_factory=dict)
    """The record of each one's latest change."""
    waiting: dict[str, Any] = field(default_factory=dict)
    """The record of each request that has no answer yet."""
    grants: dict[str, GrantStatus] = field(default_factory=dict)
    alerts: dict[str, Alert] = field(default_factory=dict)

    @classmethod
    def before(cls, tape: Tape) -> "Past":
        past = cls(tape.first - 1)
        for record in tape.prologue():
            past._take(record)
        # An alert whose cause goes away leaves no record, so an earlier one may be long gone.
        past.alerts = {}
        return past

    def advanced(self, tape: Tape, id: int) -> "Past":
        past = replace(self, id=id, phases=self.phases.copy())
        past.place += tape.count(self.id, id)
        for kind in tape.kinds(self.id, id):
            past.events += kind.count
            past.refused += kind.count * (kind.applied in REFUSALS)
            past.changes += kind.count * ({kind.verdict, kind.applied} != {"continue"})
            past.phases.update(dict.fromkeys(kind.phases, kind.count))
        for record in tape.lasting(self.id, id):
            past._take(record)
        return past

    def _take(self, record: Any) -> None:
        match record:
            case {"kind": "decision"}:
                self._take_decision(record)
            case {"kind": "action"}:
                self._take_action(record)
            case {"kind": "approval", "approval": answered}:
                self.waiting = _without(self.waiting, answered)
            case {"kind": "approval"}:
                self.waiting = {**self.waiting, str(record["id"]): record}
            case {"kind": "breaker", "plugin": plugin, "hook": hook}:
                self.breakers = {**self.breakers, (plugin, hook): record}
            case {"kind": "alert", "key": key, "text": text, "session": session, "time": time}:
                count = self.alerts[key]["count"] + 1 if key in self.alerts else 1
                alert = Alert(key=key, text=text, session=session, time=time, count=count)
                alerts = [*_without(self.alerts, key).items(), (key, alert)]
                self.alerts = dict(alerts[-_MOST_ALERTS:])

    def _take_decision(self, record: Any) -> None:
        if lineup := record.get("lineup"):
            self.lineup = {hook: mode for mode in _RUNNING for hook in lineup[mode]}
        if record["verdict"] == "abort":
            self.aborted_by = record["by"]
            self.fault = f"aborted by {record['by']}: {record['reason']}"
        elif record["phase"] == "prompt.submit" and self.aborted_by != OPERATOR:
            self.aborted_by = ""
        if record["phase"] in ("session.start", "session.end"):
            self.grants = {
                id: each for id, each in self.grants.items() if each["scope"] == "always"
            }
        elif record["applied"] not in REFUSALS:
            used = {lift["grant"] for lift in record.get("lifted", ())}
            spent = (id for id, each in self.grants.items() if each["scope"] == "retry")
            self.grants = _without(self.grants, *used.intersection(spent))

    def _take_action(self, record: Any) -> None:
        match record:
            case {"command": "switch", "switch": saved}:
                switch = Switch(**{**saved, "target": Target(**saved["target"])})
                self.undoable = (*self.undoable, self.switches)[-_MOST_UNDOS:]
                self.switches = self.switches.flip(switch, record["time"])
            case {"command": "undo"} if self.undoable:
                self.undoable, self.switches = self.undoable[:-1], self.undoable[-1]
            case {"command": "plugin remove", "plugin": plugin}:
                kept = (each for each in self.switches.flipped if each.target.plugin != plugin)
                self.undoable, self.switches = (), Switches(tuple(kept))
            case {"command": "start" | "stop"}:
                forced = (
                    each for each in self.breakers.items() if each[1]["state"] == "forced-open"
                )
                self.breakers, self.waiting, self.undoable = dict(forced), {}, ()
            case {"command": "grant", "terms": grant}:
                self.grants = {**self.grants, grant["id"]: grant}
            case {"command": "revoke", "grant": id}:
                self.grants = _without(self.grants, id)
            case {"command": "acknowledge", "key": key}:
                self.alerts = _without(self.alerts, key)
            case {"command": "pause"}:
                self.paused = True
            case {"command": "resume"}:
                self.paused, self.aborted_by = False, ""
            case {"command": "abort"}:
                self.aborted_by = OPERATOR


def _without(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}
