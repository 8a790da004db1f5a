"""A decision read back from the journal, as the events and verdicts that the chain works with."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from leverframe.core.arrival import Arrival
from leverframe.core.events import Event, ModelRequest, ToolBatch, ToolCall, ToolResult
from leverframe.core.hooks import Hook
from leverframe.core.phases import PHASES, Merge
from leverframe.core.records import Change, HookRun
from leverframe.core.tools import UNKNOWN_TOOL, ToolShape, expand_home
from leverframe.core.values import freeze
from leverframe.core.verdicts import Contribution, Message, Verdict
from leverframe.journal.reader import Reader

COLUMNS = "id, time, session, body, detail"
_PAGE = 200
_AFTER_A_RESULT = ("tool.execute.after", "tool.failure")


@dataclass(slots=True)
class Recorded:
    id: int
    time: float
    body: Any
    detail: Any
    arrival: Arrival
    is_whole: bool = True
    """Whether the journal has the event. If not, `arrival` holds a stand-in."""
    has_marks: bool = False
    """Whether it may hold marks in the place of secrets."""

    @classmethod
    def read(
        cls, journal: Reader, id: int, time: float, session: str, body: str, detail: str
    ) -> "Recorded":
        text = stored(journal, detail)
        decision, rest = json.loads(body), json.loads(text)
        phase = _first_phase(decision)
        saved = rest.get("event")
        event = _restore(PHASES[phase].event, saved) if saved else _stand_in(decision)
        arrival = Arrival(
            host=decision["host"],
            session=session,
            phase=phase,
            event=event,
            cwd="",
            can=PHASES[phase].accepts,
            agent=decision["agent"],
            shape=_shape_of(event) if isinstance(event, ToolCall) else UNKNOWN_TOOL,
        )
        return cls(id, time, decision, rest, arrival, bool(saved), "[secret:" in text)

    @property
    def runs(self) -> list[HookRun]:
        runs: list[HookRun] = self.body["hooks"]
        return runs

    def edits(self, changes: Iterable[Change]) -> dict[str, Any]:
        """The fields that these changes leave unlike the host's own, with their last values."""
        last = {change["field"]: freeze(change["value"]) for change in changes}
        return {name: value for name, value in last.items() if value != self._original(name)}

    def edits_before(self, run: HookRun) -> dict[str, Any]:
        """How the event had been patched when a hook was shown it."""
        earlier = {name_of(each) for each in self.runs[: self.runs.index(run)]}
        return self.edits(each for each in self.detail.get("changes", ()) if each["by"] in earlier)

    def verdict_of(self, run: HookRun, hook: Hook, shown: Event) -> Verdict:
        """What the hook answered then, or what its failure came to."""
        kind, reason = run["verdict"] or "continue", run.get("reason", "")
        offers = self.detail.get("contributions", ())
        return Verdict(
            kind,
            reason,
            run.get("rule", ""),
            run.get("risk", "high"),
            patches=self._patches(hook, shown),
            messages=(Message(reason),) if kind == "inject" else (),
            contributions=tuple(
                Contribution(**freeze(offer)) for plugin, offer in offers if plugin == hook.plugin
            ),
            approves="approve" in hook.grants and "approved" in self.detail,
        )

    def _patches(self, hook: Hook, shown: Event) -> dict[str, Any]:
        patches: dict[str, Any] = {}
        for change in self.detail.get("changes", ()):
            name, _, key = change["field"].partition(".")
            if change["by"] == str(hook) and (field := hook.phase.fields.get(name)):
                value = change["value"]
                if key:
                    value = {**patches.get(name, {}), key: value}
                elif field.merge is Merge.APPEND:
                    value = value.removeprefix(f"{getattr(shown, name)}\n")
                patches[name] = value
        return patches

    def _original(self, field: str) -> Any:
        name, _, key = field.partition(".")
        value = getattr(self.arrival.event, name, None)
        return value.get(key) if key and value is not None else value


def decisions(journal: Reader, after: int, last: int, session: str = "") -> Iterator[Any]:
    """Rows for `Recorded.read`. They come in pages, since a long read holds up checkpoints."""
    where = "AND session = :session" if session else ""
    query = f"""
        SELECT {COLUMNS} FROM records WHERE id > :after AND id <= :last AND kind = 'decision'
        {where} ORDER BY id LIMIT {_PAGE}
    """
    values = {"last": last, "session": session}
    while page := journal.db.execute(query, values | {"after": after}).fetchall():
        yield from page
        after = page[-1][0]


def stored(journal: Reader, detail: str) -> str:
    """A record's detail as JSON. Retention can take its artifact at any moment."""
    if not detail or detail.startswith("{"):
        return detail or "{}"
    try:
        return journal.artifacts.path(detail).read_text("utf-8")
    except OSError:
        return "{}"


def name_of(run: HookRun) -> str:
    return f"{run['plugin']}/{run['hook']}"


def _first_phase(decision: Any) -> str:
    """The host event's own phase. The record names the one whose verdict led."""
    phases = decision["phases"]
    first: str = next(iter(phases), decision["phase"])
    if first == "tool.result.before":
        return next((phase for phase in _AFTER_A_RESULT if phase in phases), first)
    return first


def _restore(kind: type[Event], saved: Mapping[str, Any]) -> Any:
    # Another version of Leverframe may have saved it.
    fields = {name: saved[name] for name in saved.keys() & kind.__dataclass_fields__.keys()}
    if "call" in fields:
        fields["call"] = _restore(ToolCall, fields["call"])
    if kind is ToolBatch:
        fields["results"] = tuple(_restore(ToolResult, each) for each in fields["results"])
    return kind(**fields)


def _stand_in(decision: Any) -> Event:
    """Enough of the event to tell which hooks want it."""
    kind = PHASES[_first_phase(decision)].event
    if kind is ModelRequest:
        return ModelRequest(model=decision["subject"])
    if not decision["call"]:
        return Event()
    call = ToolCall(**decision["call"], args={}, cwd="/")
    return ToolResult(call=call, text="") if kind is ToolResult else call


def _shape_of(call: ToolCall) -> ToolShape:
    """Which argument holds the command or the path, told from the call alone."""
    texts = [(key, value) for key, value in call.args.items() if isinstance(value, str)]
    if call.kind == "shell":
        # A description may repeat the command.
        keys = [key for key, value in texts if value == call.command]
        key = "command" if "command" in keys else next(iter(keys), "")
        return ToolShape("shell", command=key, names_paths=lambda _: call.paths)
    for key, value in texts if len(call.paths) == 1 else ():
        if os.path.normpath(os.path.join(call.cwd, expand_home(value))) == call.paths[0]:
            return ToolShape(call.kind, path=key)
    return ToolShape(call.kind, names_paths=lambda _: call.paths)
