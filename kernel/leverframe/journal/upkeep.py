"""Retention and checkpoints, in steps small enough not to delay a decision."""

import contextlib
import sqlite3
from pathlib import Path

from leverframe.journal.reader import Reader

BATCH = 100


def prune(journal: Reader, before: float, max_bytes: float) -> bool:
    """Remove a batch of the oldest records if too old or too many. Returns whether it did."""
    db = journal.db
    oldest = "SELECT id, time, hash, session FROM records ORDER BY id LIMIT ?"
    excess = size(db) - max_bytes
    last, sessions = None, set()
    for id, time, digest, session in db.execute(oldest, (BATCH,)).fetchall():
        if time >= before and excess <= 0:
            break
        last = (id, digest)
        sessions.add(session)
        excess -= _weight(db, id)
    if last is None:
        return False
    with db:
        db.execute("BEGIN IMMEDIATE")
        db.execute("DELETE FROM records WHERE id <= ?", last[:1])
        db.execute("UPDATE anchor SET id = ?, hash = ?", last)
        db.executemany(
            "DELETE FROM state WHERE session = ?1 "
            "AND NOT EXISTS (SELECT 1 FROM records WHERE session = ?1)",
            [(session,) for session in sessions if session],
        )
        orphans = db.execute("SELECT digest FROM artifacts WHERE last_record <= ?", last[:1])
        digests = [digest for (digest,) in orphans.fetchall()]
        db.execute("DELETE FROM artifacts WHERE last_record <= ?", last[:1])
    for digest in digests:
        journal.artifacts.path(digest).unlink(missing_ok=True)
    return True


def checkpoint(path: Path) -> None:
    """Move the write-ahead log into the database. It waits for the disk, so call it on a thread."""
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as db:
        db.execute("PRAGMA wal_checkpoint(PASSIVE)")


def size(db: sqlite3.Connection) -> int:
    query = """
        SELECT (page_count - freelist_count) * page_size + (SELECT total(size) FROM artifacts)
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size
    """
    return int(db.execute(query).fetchone()[0])


def _weight(db: sqlite3.Connection, id: int) -> int:
    query = """
        SELECT length(body) + length(detail)
            + (SELECT total(size) FROM artifacts WHERE last_record = ?1)
        FROM records WHERE id = ?1
    """
    return int(db.execute(query, (id,)).fetchone()[0])
