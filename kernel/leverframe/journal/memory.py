"""The journal of a kernel inside an agent's process. It ends with that process."""

import json
import os
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from leverframe.core.records import DecisionBody, RecordKind
from leverframe.core.secrets import Detector
from leverframe.journal import upkeep
from leverframe.journal.artifacts import Artifacts
from leverframe.journal.schema import open_for_writing
from leverframe.journal.writer import Journal

MAX_DEFERRED_TEXT = 4000
"""A deferred decision keeps its call, whose arguments must therefore be no longer than this."""
_PRUNE_EVERY = 50


class MemoryJournal(Journal):
    def __init__(self, folder: Path, max_bytes: float) -> None:
        """`folder` is for large bodies, which hooks hand to the agent by their path."""
        super().__init__(open_for_writing(None), Artifacts(folder), Detector(os.urandom(24)))
        self._max_bytes = max_bytes / 2
        self._pruned_at = 0
        self._deferred: deque[tuple[int, float, str, Callable[[], DecisionBody]]] = deque(
            maxlen=max(1, int(self._max_bytes / MAX_DEFERRED_TEXT))
        )

    def defer(self, time: float, session: str, body: Callable[[], DecisionBody]) -> None:
        """Keep a decision that is put into words, and masked, only if somebody reads it."""
        self.last_id += 1
        self._deferred.append((self.last_id, time, session, body))

    def latest(self, limit: int, session: str = "", kind: RecordKind | None = None) -> list[Any]:
        records = super().latest(limit, session, kind)
        if kind in (None, "decision"):
            wanted = [each for each in self._deferred if session in ("", each[2])]
            for id, time, owner, body in _last(wanted, limit):
                masked = json.loads(self.prepare(time, "decision", owner, body()).body)
                records.append({"id": id, "time": time, "kind": "decision", "session": owner})
                records[-1] |= masked
        return _last(sorted(records, key=lambda record: record["id"]), limit)

    def prune(self, *, now: bool) -> None:
        if now or self.last_id >= self._pruned_at + _PRUNE_EVERY:
            self._pruned_at = self.last_id
            while upkeep.prune(self, 0, self._max_bytes):
                pass


def _last(items: list[Any], limit: int) -> list[Any]:
    """As with SQLite's `LIMIT`, one below zero is none."""
    return items if limit < 0 else items[max(0, len(items) - limit) :]
