"""Writing the journal. Everything goes through the secret detector on its way to disk.

Records appended in one turn of the event loop share a commit, together with the state saved so far.
The event bus is a cursor on this journal plus `wait_past`.
"""

import asyncio
import contextlib
import json
import sqlite3
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from leverframe.core.records import Detail, RecordKind
from leverframe.core.secrets import Detector
from leverframe.core.values import encode, map_strings
from leverframe.journal.artifacts import Artifact, Artifacts
from leverframe.journal.reader import Reader
from leverframe.journal.schema import is_damage, link

MAX_TEXT = 4000
MAX_INLINE_BYTES = 32 << 10
_BUSY_S = 0.002


@dataclass(slots=True)
class Entry:
    """A record that is masked, cut and ready to commit."""

    time: float
    kind: RecordKind
    session: str
    body: str
    detail: str
    artifacts: Sequence[Artifact]


class Journal(Reader):
    def __init__(self, db: sqlite3.Connection, artifacts: Artifacts, detector: Detector) -> None:
        super().__init__(db, artifacts)
        self.detector = detector
        self.error = ""
        """Why the latest write failed; empty once one succeeds."""
        self.damage = ""
        """Set once a read or a write has shown that the file is damaged."""
        self.last_id: int
        self.last_id, self._last_hash = db.execute(
            "SELECT id, hash FROM (SELECT id, hash FROM records ORDER BY id DESC LIMIT 1) "
            "UNION ALL SELECT id, hash FROM anchor UNION ALL SELECT * FROM head ORDER BY id DESC"
        ).fetchone()
        self._queue: list[tuple[Entry, asyncio.Future[int | None]]] = []
        self._unsaved: dict[tuple[str, str, str], object] = {}
        self._grown = asyncio.Event()
        self._flushed_at = 0.0

    def prepare(
        self,
        time: float,
        kind: RecordKind,
        session: str,
        body: Mapping[str, object],
        detail: Detail | None = None,
        artifacts: Sequence[Artifact] = (),
    ) -> Entry:
        """Safe on any thread. Raises `OSError` if a large detail cannot be stored."""
        stored = self.detector.masked_json(detail) if detail else b""
        if len(stored) > MAX_INLINE_BYTES:
            artifacts = [*artifacts, self.artifacts.write(stored)]
            stored = artifacts[-1].digest.encode()
        if artifacts:
            body = {**body, "artifacts": [artifact.digest for artifact in artifacts]}
        summary = self.detector.masked_json(body)
        if len(summary) > MAX_TEXT:
            # Cut after masking: half a secret would no longer be recognised.
            summary = encode(map_strings(json.loads(summary), _cut))
        return Entry(float(time), kind, session, summary.decode(), stored.decode(), artifacts)

    def append(self, entry: Entry) -> "asyncio.Future[int | None]":
        """Resolves to the record's id once it is committed, or to `None` if that failed."""
        loop = asyncio.get_running_loop()
        if not self._queue:
            loop.call_soon(self.flush)
        self._queue.append((entry, committed := loop.create_future()))
        return committed

    async def write(self, entry: Entry) -> int | None:
        """Append and wait. Unless records are coming thick and fast, none is waited for."""
        committed = self.append(entry)
        if time.monotonic() - self._flushed_at > _BUSY_S:
            self.flush()
        return await committed

    def save(self, key: str, value: object, session: str = "", plugin: str = "") -> None:
        """Keep a value, as it is at the next commit that succeeds. `None` deletes it."""
        self._unsaved[session, plugin, key] = value

    def flush(self) -> None:
        queue, self._queue = self._queue, []
        if not queue and not self._unsaved:
            return
        first_id = self.last_id + 1
        try:
            self._commit([entry for entry, _ in queue])
            self.error = ""
        except sqlite3.Error as error:
            self.error = str(error)
            self.examine(error)
        finally:
            for id, (_, committed) in enumerate(queue, first_id):
                if not committed.cancelled():
                    committed.set_result(id if id <= self.last_id else None)
        self._flushed_at = time.monotonic()
        self._grown.set()
        self._grown.clear()

    def examine(self, error: sqlite3.Error) -> None:
        if is_damage(error):
            self.damage = str(error)

    def continue_in(self, db: sqlite3.Connection) -> None:
        """Move to an empty journal. The ids go on, because subscribers count by them."""
        db.execute("UPDATE anchor SET id = ?, hash = ?", (self.last_id, self._last_hash))
        self.db, self.damage = db, ""

    async def wait_past(self, id: int) -> None:
        while self.last_id <= id:
            await self._grown.wait()

    def close(self) -> None:
        self.flush()
        super().close()

    def _commit(self, entries: list[Entry]) -> None:
        id, digest = self.last_id, self._last_hash
        execute = self.db.execute
        try:
            execute("BEGIN IMMEDIATE")
            for entry in entries:
                id += 1
                fields = (id, entry.time, entry.kind, entry.session, entry.body, entry.detail)
                digest = link(digest, *fields)
                execute(
                    "INSERT INTO records (id, time, kind, session, body, detail, hash) "
                    "VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (*fields, digest),
                )
                for artifact in entry.artifacts:
                    execute(
                        "REPLACE INTO artifacts VALUES (?, ?, ?)",
                        (artifact.digest, artifact.size, id),
                    )
            execute("UPDATE head SET id = ?, hash = ?", (id, digest))
            for place, value in self._unsaved.items():
                self._write_state(*place, value)
            execute("COMMIT")
        except BaseException:
            with contextlib.suppress(sqlite3.Error):
                self.db.rollback()
            raise
        self.last_id, self._last_hash = id, digest
        self._unsaved.clear()

    def _write_state(self, session: str, plugin: str, key: str, value: object) -> None:
        if plugin:
            # It may be a host's text. One that SQLite refuses would fail every later commit too.
            key = self.detector.mask(key).encode(errors="backslashreplace").decode()
        place = (session, plugin, key)
        if value is None:
            self.db.execute("DELETE FROM state WHERE session = ? AND plugin = ? AND key = ?", place)
        else:
            self.db.execute(
                "INSERT INTO state VALUES (?, ?, ?, ?) "
                "ON CONFLICT (session, plugin, key) DO UPDATE SET value = excluded.value",
                (*place, self.detector.masked_json(value).decode()),
            )


def _cut(text: str) -> str:
    if len(text) <= MAX_TEXT:
        return text
    return f"{text[:MAX_TEXT]}… ({len(text):,} characters in all)"
