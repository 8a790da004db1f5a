"""Going through the records that a filter picks, in flat memory and without blocking a kernel."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from math import inf
from typing import Any

from leverframe.core.query import Query
from leverframe.core.records import RecordKind
from leverframe.journal.reader import Reader, narrowing

_SPAN = 1000


@dataclass(frozen=True)
class Selection:
    query: Query = field(default_factory=Query)
    session: str = ""
    kind: RecordKind | None = None
    since: float = -inf
    until: float = inf

    def among(self, reader: Reader, after: int, last: int) -> list[Any]:
        """Those in a stretch of ids, oldest first."""
        texts, patterns = narrowing(self.query, self.session, self.kind)
        where = f"id > ? AND id <= ? AND time >= ? AND time < ? {texts} ORDER BY id"
        found = reader.select(where, after, last, self.since, self.until, *patterns)
        return list(filter(self.query.matches, found))

    def before_last(self, reader: Reader, count: int, end: int) -> int:
        """The id after which the newest `count` of them come."""
        pruned = reader.pruned()
        newest_first = (
            record["id"]
            for last in range(end, pruned, -_SPAN)
            for record in reversed(self.among(reader, last - _SPAN, last))
        )
        return next(islice(newest_first, count - 1, None), pruned + 1) - 1 if count else end


class Cursor:
    """A place in the journal. It holds no connection, so it outlives a kernel and even the file."""

    def __init__(self, selection: Selection, after: int, on_loss: Callable[[int], None]) -> None:
        """`on_loss` is told how many records were removed before they could be read."""
        self._selection = selection
        self._on_loss = on_loss
        self._after = after
        self._hash: bytes | None = None

    def catch_up(self, reader: Reader, end: int) -> Iterator[Any]:
        """The selected records that are new, up to the id `end`."""
        if self._hash and (end < self._after or self._hash_in(reader) not in (None, self._hash)):
            # A new journal has begun, and counts from the start again.
            self._after, self._hash = reader.pruned(), None
        while self._after < end:
            with reader.db:
                reader.db.execute("BEGIN")
                start = max(self._after, reader.pruned())
                last = max(start, min(end, start + _SPAN))
                records = self._selection.among(reader, start, last)
                lost, self._after = start - self._after, last
                self._hash = self._hash_in(reader)
            if lost:
                self._on_loss(lost)
            yield from records

    def _hash_in(self, reader: Reader) -> bytes | None:
        query = "SELECT hash FROM records WHERE id = ?1 UNION SELECT hash FROM anchor WHERE id = ?1"
        return (reader.db.execute(query, (self._after,)).fetchone() or (None,))[0]
