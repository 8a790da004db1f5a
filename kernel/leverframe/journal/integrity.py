"""Checking the hash chain, beside a kernel that writes and prunes.

The check goes in short steps, so that it never keeps the write-ahead log from being emptied. Each
step sees one moment of the journal, and goes on from the checkpoint if retention has overtaken it.
"""

import functools
import json
import sqlite3
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from leverframe.core.errors import LeverframeError
from leverframe.journal.artifacts import Artifacts
from leverframe.journal.schema import is_damage, link

_STEP = 2000
_ROWS = """
    SELECT hash, id, time, CAST(kind AS BLOB), CAST(session AS BLOB), CAST(body AS BLOB),
        CAST(detail AS BLOB)
    FROM records WHERE id > ? ORDER BY id LIMIT ?
"""


class Check:
    def __init__(self, db: sqlite3.Connection, artifacts: Artifacts) -> None:
        self._db = db
        self._intact: Callable[[str], bool] = functools.lru_cache(1000)(artifacts.intact)
        self._hash = b""
        self._head = (0, b"")
        self.id = 0
        """The last record that has been found good."""
        self.count = 0

    def steps(self) -> Iterator[tuple[int, int]]:
        """Yields how many records are checked, and of how many. Raises at the first bad one."""
        try:
            # The head, which each commit moves, shows a journal whose end was cut or replaced.
            id, digest, end = self._db.execute(
                "SELECT id, hash, max(id, coalesce((SELECT max(id) FROM records), 0)) FROM head"
            ).fetchone() or _refuse("The journal's note of its last record was removed.")
            self._head = (id, digest)
            while True:
                self._step(end)
                yield self.count, self.count + max(0, end - self.id)
                if self.id >= end:
                    return
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            _refuse(f"Record {self.id + 1} cannot be read: the file is damaged ({error}).")

    def _step(self, end: int) -> None:
        with_artifacts: list[tuple[int, list[str]]] = []
        try:
            with self._db:
                self._db.execute("BEGIN")
                with_artifacts.extend(self._links(end))
        except LeverframeError:
            # These come before the bad record, so one of them would be the first.
            self._check_artifacts(with_artifacts)
            raise
        self._check_artifacts(with_artifacts)

    def _links(self, end: int) -> Iterator[tuple[int, list[str]]]:
        """Follow the chain for a step, and yield each record that has artifacts."""
        pruned, checkpoint = self._anchor()
        if stray := self._db.execute("SELECT id FROM records WHERE id <= ?", (pruned,)).fetchone():
            _refuse(f"Record {stray[0]} is outside the chain, which starts after {pruned}.")
        if pruned >= self.id:
            self.id, self._hash = pruned, checkpoint
        last = min(end, self.id + _STEP)
        for row in self._db.execute(_ROWS, (self.id, max(0, last - self.id))):
            if digests := self._follow(*row):
                yield self.id, digests
        if self.id < last:
            self._removed(end)

    def _follow(self, stored: bytes, id: int, time: float, *texts: bytes) -> Any:
        """Take one more link of the chain, and return the digests of its artifacts."""
        if id != self.id + 1:
            self._removed(id - 1)
        kind, session, body, detail = (text.decode(errors="replace") for text in texts)
        if link(self._hash, id, time, kind, session, body, detail) != stored:
            _refuse(f"Record {id} was changed after it was written.")
        if id == self._head[0] and stored != self._head[1]:
            _refuse(f"Record {id}, or one before it, was changed and given a new hash.")
        self.id, self._hash, self.count = id, stored, self.count + 1
        return '"artifacts"' in body and json.loads(body).get("artifacts")

    def _check_artifacts(self, records: list[tuple[int, list[str]]]) -> None:
        for id, digests in records:
            for digest in digests:
                # Retention removes a record first, and its files after that.
                if not self._intact(digest) and self._anchor()[0] < id:
                    _refuse(f"An artifact of record {id} is changed or gone: {digest}.")

    def _anchor(self) -> tuple[int, bytes]:
        query = "SELECT id, CAST(hash AS BLOB) FROM anchor"
        row: tuple[int, bytes] | None = self._db.execute(query).fetchone()
        return row or _refuse("The checkpoint that the chain starts from was removed.")

    def _removed(self, last: int) -> None:
        more = f", as were those up to {last}" if last > self.id + 1 else ""
        _refuse(f"Record {self.id + 1} was removed from the journal{more}.")


def _refuse(text: str) -> NoReturn:
    raise LeverframeError(text)
