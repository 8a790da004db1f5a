"""Figures worked out ahead, in a file of their own that can always be made again from the journal.

A piece holds the tallies of one day's records within one stretch of ids, for a session or for all
of a host. A host also has a piece for each era of many stretches, so that few need adding up. Any
process may bring the file up to date: it works out a stretch without a lock, and writes it only if
no other has meanwhile.
"""

import contextlib
import fcntl
import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from leverframe.analysis.scorecards.story import Sequel, Story
from leverframe.analysis.scorecards.tally import Sheet
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.core.values import encode
from leverframe.journal.reader import Reader
from leverframe.journal.schema import is_damage

T = TypeVar("T")
Progress = Callable[[int, int], None]
"""Is told how many records are done, and of how many. It can raise to stop the work."""

VERSION = 3
"""Raise it with any change to what is counted or kept, and rollups are built again."""
STRETCH = 4096
ERA = 16
DAY_S = 86_400
ANY_DAY = -(1 << 62)
"""The day of an era's piece, whose stretch is the era's first."""
_TABLES = f"""
BEGIN IMMEDIATE;
-- The last record that is counted. Its hash shows that the journal is still the same one.
CREATE TABLE IF NOT EXISTS reached AS SELECT 0 AS id, x'' AS hash;
CREATE TABLE IF NOT EXISTS pieces (
    session TEXT,  -- empty for all of them
    imported INTEGER, host TEXT, stretch INTEGER, day INTEGER,
    first INTEGER, last INTEGER, earliest REAL, latest REAL, sheet BLOB,
    UNIQUE (session, imported, host, stretch, day)
);
CREATE INDEX IF NOT EXISTS pieces_by_age ON pieces (last);
CREATE TABLE IF NOT EXISTS sequels (
    cause INTEGER, author TEXT, figure TEXT, time REAL, session TEXT, imported INTEGER, host TEXT,
    PRIMARY KEY (cause, author, figure)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS stories (
    session TEXT, imported INTEGER, host TEXT, last INTEGER, seen REAL, ending TEXT, calls INTEGER,
    set_up TEXT,
    actors TEXT,  -- a line for each rule and each hook that acted
    story BLOB,
    UNIQUE (session, imported)
);
CREATE INDEX IF NOT EXISTS stories_by_age ON stories (last);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class _StaleError(Exception):
    """The file is of another version, or of another journal."""


@dataclass(slots=True)
class _Piece:
    first: int
    last: int
    earliest: float
    latest: float
    sheet: Sheet = field(default_factory=Sheet)

    def reach(self, id: int, time: float) -> None:
        self.first, self.last = min(self.first, id), max(self.last, id)
        self.earliest, self.latest = min(self.earliest, time), max(self.latest, time)

    def add(self, other: "_Piece") -> None:
        self.reach(other.first, other.earliest)
        self.reach(other.last, other.latest)
        self.sheet.add(other.sheet)


@dataclass(slots=True)
class _Batch:
    """Each key starts with a session's id, and whether it is imported."""

    stories: dict[tuple[str, bool], Story] = field(default_factory=dict)
    pieces: dict[tuple[str, bool, int], _Piece] = field(default_factory=dict)
    sequels: list[tuple[str, bool, Sequel]] = field(default_factory=list)


class Rollups:
    def __init__(self, db: sqlite3.Connection, journal: Reader) -> None:
        self.db = db
        self.journal = journal

    @property
    def reached(self) -> int:
        return int(self.db.execute("SELECT id FROM reached").fetchone()[0])

    def catch_up(self, progress: Progress) -> None:
        """As far as the journal goes now. Each stretch is kept, so stopping loses little."""
        self._check_origin()
        pruned, end = self.journal.pruned(), self.journal.end()
        while max(reached := self.reached, self.journal.pruned()) < end:
            progress(max(0, reached - pruned), end - pruned)
            if not self._advance(reached):
                break

    def story(self, session: str, imported: bool) -> Story:
        query = "SELECT story FROM stories WHERE session = ? AND imported = ?"
        row = self.db.execute(query, (session, imported)).fetchone()
        return Story.restore(unpacked(row[0])) if row else Story()

    def _check_origin(self) -> None:
        id, digest = self.db.execute("SELECT id, hash FROM reached").fetchone()
        query = "SELECT hash FROM records WHERE id = ?1 UNION SELECT hash FROM anchor WHERE id = ?1"
        if id and self.journal.db.execute(query, (id,)).fetchone() != (digest,):
            raise _StaleError

    def _advance(self, reached: int) -> bool:
        """Count the rest of a stretch. Returns whether there was any."""
        query = "SELECT id, time, kind, session, body, hash FROM records WHERE id > ? ORDER BY id"
        start = max(reached, self.journal.pruned())
        size = STRETCH - start % STRETCH
        rows = self.journal.db.execute(f"{query} LIMIT ?", (start, size)).fetchall()
        batch = _Batch()
        for id, time, kind, session, text, _ in rows:
            if session:
                self._take(batch, id, time, kind, session, text)
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            if rows and self.reached == reached:
                self._keep(batch, start // STRETCH)
                self.db.execute("UPDATE reached SET id = ?, hash = ?", (rows[-1][0], rows[-1][-1]))
        return bool(rows)

    def _take(
        self, batch: _Batch, id: int, time: float, kind: str, session: str, text: str
    ) -> None:
        body = parsed(id, text)
        who = (session, is_imported(body))
        if who not in batch.stories:
            batch.stories[who] = self.story(*who)
        for sequel in batch.stories[who].hear(id, time, kind, body, self.journal):
            batch.sequels.append((*who, sequel))
        if (piece := batch.pieces.get(place := (*who, int(time // DAY_S)))) is None:
            piece = batch.pieces[place] = _Piece(id, id, time, time)
        piece.reach(id, time)
        piece.sheet.count(kind, body)

    def _keep(self, batch: _Batch, stretch: int) -> None:
        execute, totals = self.db.execute, dict[tuple[Any, ...], _Piece]()
        for (session, imported, day), piece in batch.pieces.items():
            whose = (imported, batch.stories[session, imported].host)
            for when in ((stretch, day), (stretch - stretch % ERA, ANY_DAY)):
                empty = _Piece(piece.first, piece.last, piece.earliest, piece.latest)
                totals.setdefault(("", *whose, *when), empty).add(piece)
            self._add_piece((session, *whose, stretch, day), piece)
        for total_place, piece in totals.items():
            self._add_piece(total_place, piece)
        for session, imported, (cause, time, author, figure) in batch.sequels:
            host = batch.stories[session, imported].host
            row = (cause, json.dumps(author), figure, time, session, imported, host)
            execute("INSERT OR IGNORE INTO sequels VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        for who, story in batch.stories.items():
            summary = (story.host, story.last, story.seen, story.ending, story.calls)
            set_up = json.dumps([story.modes, story.arms], sort_keys=True)
            actors = {*story.actors, *(rule._replace(rule="") for rule in story.actors)}
            texts = (set_up, "\n".join(map(json.dumps, actors)), _packed(story))
            execute(f"REPLACE INTO stories VALUES (?{', ?' * 9})", (*who, *summary, *texts))
        for table, column in (("pieces", "last"), ("sequels", "cause"), ("stories", "last")):
            execute(f"DELETE FROM {table} WHERE {column} <= ?", (self.journal.pruned(),))

    def _add_piece(self, place: tuple[Any, ...], piece: _Piece) -> None:
        query = """
            SELECT first, last, earliest, latest, sheet FROM pieces
            WHERE (session, imported, host, stretch, day) = (?, ?, ?, ?, ?)
        """
        for first, last, earliest, latest, sheet in self.db.execute(query, place).fetchall():
            piece.add(_Piece(first, last, earliest, latest, Sheet.restore(unpacked(sheet))))
        row = (*place, piece.first, piece.last, piece.earliest, piece.latest)
        self.db.execute(
            f"REPLACE INTO pieces VALUES (?{', ?' * 9})", (*row, _packed(piece.sheet.saved()))
        )


def with_rollups(home: Home, use: Callable[[Rollups], T], progress: Progress) -> T:
    """Call `use` on rollups that are up to date, building them again if they are of no use."""

    def attempt(journal: Reader) -> T:
        with _connection(home) as db:
            (rollups := Rollups(db, journal)).catch_up(progress)
            db.execute("BEGIN")
            return use(rollups)

    with Reader.opened(home) as journal:
        try:
            return attempt(journal)
        except sqlite3.Error as error:
            if not (is_damage(error) or error.sqlite_errorcode == sqlite3.SQLITE_ERROR):
                raise LeverframeError(
                    f"Cannot keep scorecards in {home.rollups}: {error}."
                ) from None
        except (_StaleError, zlib.error, ValueError, LookupError, TypeError):
            pass
        for file in home.state.glob(f"{home.rollups.name}*"):
            file.unlink(missing_ok=True)
        return attempt(journal)


@contextlib.contextmanager
def _connection(home: Home) -> Iterator[sqlite3.Connection]:
    can_keep = home.journal.exists() and os.access(home.state, os.W_OK)
    if path := home.rollups if can_keep else None:
        path.touch(mode=0o600)
    db = sqlite3.connect(path or ":memory:", isolation_level=None, timeout=60)
    with contextlib.closing(db):
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version not in (0, VERSION):
            raise _StaleError
        db.execute("PRAGMA synchronous = NORMAL")
        if not version:
            with _alone_in(home.state) if path else contextlib.nullcontext():
                db.execute("PRAGMA journal_mode = WAL")
                db.executescript(_TABLES)
        yield db


@contextlib.contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Of two processes that turn the write-ahead log on at once, SQLite refuses one."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def parsed(id: int, body: str) -> Any:
    try:
        return json.loads(body)
    except ValueError:
        raise LeverframeError(f"Record {id} is damaged. Run `leverframe verify`.") from None


def is_imported(body: Any) -> bool:
    return bool(body.get("imported"))


def _packed(value: object) -> bytes:
    """Compression also brings a checksum, so a damaged figure is noticed."""
    return zlib.compress(encode(value), 1)


def unpacked(data: bytes) -> Any:
    return json.loads(zlib.decompress(data))
