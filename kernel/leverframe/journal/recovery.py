"""Going on after the journal is damaged or deleted, since nothing runs without one."""

import contextlib
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from leverframe.client.home import Home
from leverframe.journal.marks import MARKS
from leverframe.journal.schema import is_damage, open_for_writing
from leverframe.journal.writer import Journal

T = TypeVar("T")
_Row = tuple[str, ...]
_READ_AT_START = (
    "SELECT * FROM anchor",
    "SELECT * FROM head",
    "SELECT * FROM records ORDER BY id DESC LIMIT 1",
    "SELECT * FROM state ORDER BY session, plugin, key",
)
_MISSHAPEN = (LookupError, TypeError, ValueError, AttributeError)


def open_sound(home: Home, build: Callable[[sqlite3.Connection], T]) -> tuple[T, str]:
    """What `build` makes of the journal, and what was done about any damage on the way."""
    db = None
    try:
        db = open_for_writing(home.journal)
        for query in _READ_AT_START:
            db.execute(query).fetchall()
        if not db.execute("SELECT 1 FROM state WHERE NOT json_valid(value)").fetchone():
            return build(db), ""
        cause = "its saved state is unreadable"
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        cause = str(error)
    except _MISSHAPEN as error:
        with contextlib.closing(open_for_writing(None)) as empty:
            build(empty)  # If this fails too, the journal is not to blame.
        cause = f"its saved state is unreadable: {error!r}"
    db, text = _begin_again(home, db, cause, _usable(list(_readable_state(db)), build))
    return build(db), text


def files_of(home: Home) -> list[int]:
    """Changes if the journal or its write-ahead log is deleted or replaced."""
    try:
        return [Path(f"{home.journal}{suffix}").stat().st_ino for suffix in ("", "-wal")]
    except FileNotFoundError:
        return []


def mend(home: Home, journal: Journal, files: list[int]) -> str:
    """Give a journal in use a new file if it needs one, and say what was done."""
    lost = files_of(home) != files and home.state.exists()
    if not (lost or journal.damage):
        return ""
    cause = journal.damage or "one of its files was deleted or replaced"
    db, text = _begin_again(home, journal.db, cause, list(_readable_state(journal.db)))
    journal.continue_in(db)
    return text


def way_out(error: str, home: Home) -> str:
    """What the user can do about a journal that cannot be written."""
    if "locked" in error:
        return f"Close the program that has {home.journal} locked."
    return f"Make sure that {home.state} is writable and its disk has room."


def _begin_again(
    home: Home, old: sqlite3.Connection | None, cause: str, state: list[_Row]
) -> tuple[sqlite3.Connection, str]:
    # The new one is whole before the old one moves, or a full disk would cost the state.
    with tempfile.TemporaryDirectory(prefix="new-", dir=home.state) as folder:
        _holding(state, Path(folder, home.journal.name)).close()
        if old:
            old.close()
        aside = Path(tempfile.mkdtemp(prefix="damaged-", dir=home.state))
        for name in (f"{home.journal.name}*", home.artifacts.name):
            for path in list(home.state.glob(name)):
                path.rename(aside / path.name)
        for path in list(Path(folder).iterdir()):
            path.rename(home.state / path.name)
    return open_for_writing(home.journal), (
        f"The journal was damaged ({cause}). What is left is in {aside}, and a new one has begun "
        "with the state that could still be read. Check `leverframe switches`."
    )


def _holding(state: list[_Row], path: Path | None) -> sqlite3.Connection:
    db = open_for_writing(path)
    with db:
        db.execute("BEGIN")
        db.executemany("INSERT OR IGNORE INTO state VALUES (?, ?, ?, ?)", state)
        # A new decision must not take the id of one that has a mark.
        newest = "SELECT coalesce(max(CAST(key AS INTEGER)), 0) FROM state WHERE session = ?"
        db.execute(f"UPDATE anchor SET id = ({newest})", (MARKS,))
    return db


def _usable(state: list[_Row], build: Callable[[sqlite3.Connection], object]) -> list[_Row]:
    """Damage can leave JSON of the wrong shape. Halving finds the rows that have it."""
    with contextlib.closing(_holding(state, None)) as db, contextlib.suppress(*_MISSHAPEN):
        build(db)
        return state
    half = len(state) // 2
    return _usable(state[:half], build) + _usable(state[half:], build) if half else []


def _readable_state(db: sqlite3.Connection | None) -> Iterator[_Row]:
    if db:
        db.text_factory = lambda data: data.decode(errors="replace")
        with contextlib.suppress(sqlite3.DatabaseError, UnicodeDecodeError):
            query = "SELECT session, plugin, key, value FROM state WHERE json_valid(value)"
            yield from (row for row in db.execute(query) if {*map(type, row)} == {str})
