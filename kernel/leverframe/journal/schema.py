"""The journal's file format."""

import hashlib
import os
import sqlite3
from pathlib import Path

from leverframe.core.errors import LeverframeError

FORMAT = 1

_TABLES = f"""
BEGIN;
CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    kind TEXT NOT NULL,
    session TEXT NOT NULL,
    hash BLOB NOT NULL,
    body TEXT NOT NULL,
    detail TEXT NOT NULL  -- JSON, the digest of an artifact that holds the JSON, or empty
);
CREATE INDEX records_by_session ON records (session, id);
-- The last record that retention removed. The hash chain goes on from it.
CREATE TABLE anchor (id INTEGER NOT NULL, hash BLOB NOT NULL);
INSERT INTO anchor VALUES (0, x'');
-- The last record written. Without it, nothing would show a journal that was cut at its end.
CREATE TABLE head (id INTEGER NOT NULL, hash BLOB NOT NULL);
INSERT INTO head VALUES (0, x'');
CREATE TABLE artifacts (
    digest TEXT PRIMARY KEY,
    size INTEGER NOT NULL,
    last_record INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX artifacts_by_record ON artifacts (last_record);
CREATE TABLE state (
    session TEXT NOT NULL,  -- empty for what belongs to no session
    plugin TEXT NOT NULL,   -- empty for the kernel's own
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    UNIQUE (session, plugin, key)
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def open_for_writing(path: Path | None) -> sqlite3.Connection:
    """Open or create the journal; with no path, one in memory."""
    if path:
        # SQLite would open a file that it cannot write read-only, and never try again.
        for file in path.parent.glob(f"{path.name}*"):
            if not os.access(file, os.W_OK):
                raise LeverframeError(f"{file} is not writable.")
        path.touch(mode=0o600)
    db = sqlite3.connect(path or ":memory:", isolation_level=None, timeout=0.25)
    try:
        version = _version(db, path)
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")
        # Upkeep checkpoints on a thread. These only bound the log if that falls behind.
        db.execute("PRAGMA wal_autocheckpoint = 16000")
        db.execute("PRAGMA journal_size_limit = 67108864")
        if version == 0:
            db.executescript(_TABLES)
    except BaseException:
        db.close()
        raise
    return db


def open_for_reading(path: Path) -> sqlite3.Connection:
    """A journal that does not exist yet reads as an empty one."""
    if path.exists():
        # SQLite makes a write-ahead log even to read. Where it cannot, no kernel is writing.
        still = not (os.access(path.parent, os.W_OK) or Path(f"{path}-wal").exists())
        uri = f"{path.as_uri()}?mode=ro&immutable={still:d}"
        db = sqlite3.connect(uri, uri=True, isolation_level=None)
        if _version(db, path):
            return db
        db.close()
    return open_for_writing(None)


def is_damage(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    # A damaged schema lacks a table or a column, or leaves text that is not UTF-8.
    symptoms = ("no such table", "no such column", "unsupported file format", "Could not decode")
    broken = str(error).startswith(symptoms) or "has no column named" in str(error)
    return broken or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def link(
    previous: bytes, id: int, time: float, kind: str, session: str, body: str, detail: str
) -> bytes:
    """A record's hash. It covers the hash before it and, through their digests, its artifacts."""
    content = "\0".join((str(id), repr(time), kind, session, body, detail))
    return hashlib.sha256(previous + content.encode()).digest()


def _version(db: sqlite3.Connection, path: Path | None) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT:
        raise LeverframeError(
            f"{path} has journal format {version}, and this Leverframe reads up to {FORMAT}. "
            "Upgrade Leverframe."
        )
    return version
