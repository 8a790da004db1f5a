"""One session's records, read in short stretches from anywhere, however long the session is.

The records of no session, such as switches and breaker changes, belong to every tape.
"""

import copy
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from leverframe.core.errors import LeverframeError
from leverframe.core.query import Query
from leverframe.journal.reader import Reader, narrowing

STRETCH = 1000
"""No method but `id_at` reads more than this many of the session's records."""
_EARLIER_NOTES = 2000
_OURS = "session IN (?, '') AND id > ? AND id <= ?"
_CHANGED = """kind = 'decision'
    AND json_extract(body, '$.verdict', '$.applied') != '["continue","continue"]'"""
_LASTING = """kind != 'observation' AND (
    kind != 'decision'
    OR json_extract(body, '$.phase') IN ('session.start', 'session.end', 'prompt.submit')
    OR json_extract(body, '$.verdict') = 'abort'
    OR json_extract(body, '$.lifted', '$.lineup') != '[null,null]'
)"""


@dataclass(frozen=True, slots=True)
class Kind:
    """How many of a stretch's decisions were alike."""

    phases: Sequence[str]
    verdict: str
    applied: str
    count: int


class Tape:
    """It ends where the session was when it was opened."""

    def __init__(self, reader: Reader, session: str) -> None:
        self.reader = reader
        self.session = session
        edge = "(SELECT {}(id) FROM records WHERE session = ?1)"
        query = f"SELECT {edge.format('min')}, {edge.format('max')}"
        first, last = reader.db.execute(query, (session,)).fetchone()
        if first is None:
            raise LeverframeError(f"The journal has no record of session {session} any more.")
        self.first: int = first
        self.last: int = last
        query = "SELECT time FROM records WHERE id IN (?, ?)"
        times = [time for (time,) in reader.db.execute(query, (first, last))]
        self.begins: float = min(times)
        self.ends: float = max(times)
        self.length = self.count(0, last)

    def on(self, reader: Reader) -> "Tape":
        """The same tape through another connection, for another thread."""
        tape = copy.copy(self)
        tape.reader = reader
        return tape

    def count(self, after: int, last: int) -> int:
        """Of the session's own records. It reads only the index, as `id_at` does."""
        query = "SELECT count(*) FROM records WHERE session = ? AND id > ? AND id <= ?"
        return int(self.reader.db.execute(query, (self.session, after, last)).fetchone()[0])

    def id_at(self, start: int, steps: int) -> int:
        """The session's record that is `steps` on from an id, or back; at most the tape's edge."""
        side, order, edge = (">", "ASC", self.last) if steps > 0 else ("<", "DESC", self.first)
        query = f"""
            SELECT id FROM records WHERE session = ? AND id {side} ?
            ORDER BY id {order} LIMIT 1 OFFSET ?
        """
        row = self.reader.db.execute(query, (self.session, start, abs(steps) - 1)).fetchone()
        return min(row[0], self.last) if row else edge

    def id_by(self, moment: float) -> int:
        """The id up to which the session had come at a time."""
        query = "SELECT time FROM records WHERE session = ? AND id >= ? ORDER BY id LIMIT 1"

        def time_from(id: int) -> float:
            return float((self.reader.db.execute(query, (self.session, id)).fetchone() or (0,))[0])

        ids = range(self.first, self.last + 1)
        return ids[max(0, bisect_right(ids, moment, key=time_from) - 1)]

    def times(self, after: int) -> list[tuple[int, float]]:
        """The ids and times of the next stretch."""
        query = f"SELECT id, time FROM records WHERE {_OURS} ORDER BY id"
        values = (self.session, after, self.id_at(after, STRETCH))
        return self.reader.db.execute(query, values).fetchall()

    def records(self, after: int, last: int, query: Query | None = None) -> list[Any]:
        """Oldest first. With a query, only those that might match it."""
        texts, patterns = narrowing(query or Query())
        return self._where(f"1 {texts}", max(after, self.first - 1), last, *patterns)

    def changes(self, after: int, last: int) -> list[Any]:
        """The decisions that changed the agent's path, or would have if the host had let them."""
        return self._where(_CHANGED, after, last)

    def lasting(self, after: int, last: int) -> list[Any]:
        """The records that leave something behind, such as an open breaker or a waiting call."""
        return self._where(_LASTING, after, last)

    def prologue(self) -> list[Any]:
        """The records of no session from before this one, which say how things stood for it."""
        where = "session = '' AND id < ? ORDER BY id DESC LIMIT ?"
        return list(self.reader.select(where, self.first, _EARLIER_NOTES))[::-1]

    def kinds(self, after: int, last: int) -> list[Kind]:
        """SQLite does the counting, many times faster than parsing each record here would."""
        query = """
            SELECT
                (SELECT group_concat(key) FROM json_each(json_extract(body, '$.phases'))),
                json_extract(body, '$.verdict'), json_extract(body, '$.applied'), count(*)
            FROM records WHERE session = ? AND id > ? AND id <= ? AND kind = 'decision'
            GROUP BY 1, 2, 3
        """
        rows = self.reader.db.execute(query, (self.session, after, last))
        return [Kind((phases or "").split(","), *rest) for phases, *rest in rows]

    def _where(self, condition: str, after: int, last: int, *values: object) -> list[Any]:
        where = f"{_OURS} AND {condition}"
        found = self.reader.select(where, self.session, after, last, *values)
        return sorted(found, key=lambda record: record["id"])
