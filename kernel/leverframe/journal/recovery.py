"""Going on after the journal is damaged or deleted, since nothing runs without one."""

import contextlib
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path

from leverframe.client.home import Home
from leverframe.journal.marks import MARKS
from leverframe.journal.schema import is_damage, open_for_writing
from leverframe.journal.writer import Journal

_READ_AT_START = (
    "SELECT * FROM anchor",
    "SELECT * FROM head",
    "SELECT * FROM records ORDER BY id DESC LIMIT 1",
    "SELECT * FROM state ORDER BY session, plugin, key",
)


def open_sound(home: Home) -> tuple[sqlite3.Connection, str]:
    """Open the journal. The second value says what was done about any damage."""
    db = None
    try:
        db = open_for_writing(home.journal)
        for query in _READ_AT_START:
            db.execute(query).fetchall()
        if not db.execute("SELECT 1 FROM state WHERE NOT json_valid(value)").fetchone():
            return db, ""
        cause = "its saved state is unreadable"
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        cause = str(error)
    return _begin_again(home, db, cause)


def mend(home: Home, journal: Journal) -> str:
    """Give a journal in use a new file if it needs one, and say what was done."""
    deleted = not home.journal.exists() and home.state.exists()
    if not (deleted or journal.damage):
        return ""
    db, text = _begin_again(home, journal.db, journal.damage or "its file was deleted")
    journal.continue_in(db)
    return text


def _begin_again(
    home: Home, old: sqlite3.Connection | None, cause: str
) -> tuple[sqlite3.Connection, str]:
    state = []
    if old:
        state = list(_readable_state(old))
        old.close()
    aside = Path(tempfile.mkdtemp(prefix="damaged-", dir=home.state))
    for path in (*home.state.glob(f"{home.journal.name}*"), *home.state.glob(home.artifacts.name)):
        path.rename(aside / path.name)
    db = open_for_writing(home.journal)
    with db:
        db.execute("BEGIN")
        db.executemany("INSERT OR IGNORE INTO state VALUES (?, ?, ?, ?)", state)
        # A new decision must not take the id of one that has a mark.
        newest = "SELECT coalesce(max(CAST(key AS INTEGER)), 0) FROM state WHERE session = ?"
        db.execute(f"UPDATE anchor SET id = ({newest})", (MARKS,))
    return db, (
        f"The journal was damaged ({cause}). What is left is in {aside}, and a new one has begun "
        "with the state that could still be read. Check `leverframe switches`."
    )


def _readable_state(db: sqlite3.Connection) -> Iterator[tuple[str, ...]]:
    with contextlib.suppress(sqlite3.DatabaseError):
        yield from db.execute("SELECT * FROM state WHERE json_valid(value)")
