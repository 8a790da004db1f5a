"""A session's recent tool calls. It is built from decisions, so the journal can rebuild it."""

from collections import deque
from dataclasses import replace

from leverframe.core.events import ToolKind
from leverframe.core.records import DecisionBody
from leverframe.core.usage import PastCall
from leverframe.core.verdicts import REFUSALS

LENGTH = 200


class History:
    def __init__(self) -> None:
        self.calls: deque[PastCall] = deque(maxlen=LENGTH)

    def note(self, decision: DecisionBody) -> None:
        call, phases = decision["call"], decision["phases"]
        if call is None:
            return
        if "tool.call.before" in phases:
            refused = decision["applied"] in REFUSALS
            self.begin(call["id"], call["kind"], call["name"], decision["subject"], refused)
        elif "tool.result.before" in phases and (index := self._index(call["id"])) is not None:
            self.calls[index] = replace(self.calls[index], ok="tool.failure" not in phases)

    def begin(self, id: str, kind: ToolKind, name: str, subject: str, refused: bool) -> None:
        self.calls.append(PastCall(id, kind, name, subject[:2000], refused))

    def was_refused(self, call_id: str) -> bool:
        index = self._index(call_id)
        return index is not None and self.calls[index].refused

    def _index(self, call_id: str) -> int | None:
        newest_first = enumerate(reversed(self.calls), start=1)
        return next((-age for age, call in newest_first if call_id and call.id == call_id), None)
