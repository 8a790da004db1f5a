"""Reading the journal. It needs no kernel, and runs beside one."""

import contextlib
import json
import re
import sqlite3
from collections.abc import Iterator
from typing import Any

from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.core.ids import spellings
from leverframe.core.query import Query
from leverframe.core.records import Detail, Found, HookRun, RecordKind
from leverframe.journal.artifacts import Artifacts
from leverframe.journal.integrity import Check
from leverframe.journal.schema import open_for_reading

# The time is spliced in by Python, because SQLite would round it.
_ROW = "SELECT id, time, kind, json_quote(session), body FROM records"
_SEARCH_SPAN, _SEARCH_PARSES = 50_000, 5000
_OBSERVED_WITHIN = 1000
"""How many of a session's later records are searched for a decision's observers."""
# What JSON escapes, or LIKE cannot compare without regard to case.
_UNSURE = re.compile(r"[^ !#-\[\]-~]+")


class Reader:
    def __init__(self, db: sqlite3.Connection, artifacts: Artifacts) -> None:
        self.db = db
        self.artifacts = artifacts

    @classmethod
    def open(cls, home: Home) -> "Reader":
        return cls(open_for_reading(home.journal), Artifacts(home.artifacts))

    @classmethod
    @contextlib.contextmanager
    def opened(cls, home: Home) -> Iterator["Reader"]:
        """Closes it afterwards, and puts SQLite's errors into words for the user."""
        try:
            with contextlib.closing(cls.open(home)) as reader:
                yield reader
        except sqlite3.Error as error:
            raise LeverframeError(f"Cannot read {home.journal}: {error}.") from None

    def close(self) -> None:
        self.db.close()

    def lines(
        self, after: int, limit: int, session: str = "", kind: RecordKind | None = None
    ) -> list[tuple[int, str]]:
        """The next records as JSON text, each with its id."""
        where, values = _matching(session, kind)
        query = f"{_ROW} WHERE id > ? {where} ORDER BY id LIMIT ?"
        return [(row[0], _line(*row)) for row in self.db.execute(query, (after, *values, limit))]

    def latest(self, limit: int, session: str = "", kind: RecordKind | None = None) -> list[Any]:
        """The newest records, oldest first."""
        where, values = _matching(session, kind)
        rows = self.db.execute(f"{_ROW} WHERE 1 {where} ORDER BY id DESC LIMIT ?", (*values, limit))
        return [json.loads(_line(*row)) for row in rows][::-1]

    def select(self, where: str, *values: object) -> Iterator[Any]:
        """The records that a condition in SQL picks."""
        rows = self.db.execute(f"{_ROW} WHERE {where}", values)
        return (json.loads(_line(*row)) for row in rows)

    def pruned(self) -> int:
        """The id of the last record that retention removed."""
        return int(self.db.execute("SELECT id FROM anchor").fetchone()[0])

    def end(self) -> int:
        """The id of the last record written."""
        query = "SELECT coalesce((SELECT max(id) FROM records), id) FROM anchor"
        return int(self.db.execute(query).fetchone()[0])

    def last_time(self) -> float | None:
        row = self.db.execute("SELECT time FROM records ORDER BY id DESC LIMIT 1").fetchone()
        return row and float(row[0])

    def record(self, id: int) -> Any:
        row = self.db.execute(f"{_ROW} WHERE id = ?", (id,)).fetchone()
        if row is None:
            raise LeverframeError(f"The journal has no record {id}.")
        return json.loads(_line(*row))

    def search(self, query: Query, before: int, limit: int) -> Found:
        """SQLite narrows the records down by their text, and the query has the last word."""
        where, patterns = narrowing(query)
        floor = max(0, before - _SEARCH_SPAN)
        rows = self.db.execute(
            f"{_ROW} WHERE id < ? AND id >= ? {where} ORDER BY id DESC", (before, floor, *patterns)
        )
        found = []
        for parsed, row in enumerate(rows, 1):
            if query.matches(record := json.loads(_line(*row))):
                found.append(record)
            if len(found) == limit or parsed == _SEARCH_PARSES:
                return Found(records=found, before=row[0])
        return Found(records=found, before=floor if floor > self.pruned() + 1 else 0)

    def detail(self, id: int) -> Detail:
        row = self.db.execute("SELECT detail, session FROM records WHERE id = ?", (id,)).fetchone()
        if row is None:
            raise LeverframeError(f"The journal has no record {id}.")
        text = row[0] or "{}"
        if not text.startswith("{"):
            try:
                text = self.artifacts.path(text).read_bytes()
            except OSError as error:
                raise LeverframeError(f"The body of record {id} is gone: {error}") from None
        detail: Detail = json.loads(text)
        if observers := self._observers(id, row[1]):
            detail["observers"] = observers
        return detail

    def _observers(self, decision: int, session: str) -> list[HookRun]:
        query = """
            SELECT body FROM (
                SELECT kind, body FROM records WHERE session = ? AND id > ? ORDER BY id LIMIT ?
            ) WHERE kind = 'observation' AND json_extract(body, '$.decision') = ?
        """
        rows = self.db.execute(query, (session, decision, _OBSERVED_WITHIN, decision))
        return [json.loads(body)["run"] for (body,) in rows]

    def state(self, session: str = "") -> Iterator[tuple[str, str, Any]]:
        """A session's saved values, each with its plugin and key."""
        rows = self.db.execute("SELECT plugin, key, value FROM state WHERE session = ?", (session,))
        return ((plugin, key, json.loads(value)) for plugin, key, value in rows)

    def session(self, id: str) -> Any:
        """A session's own saved state, if it has one."""
        query = "SELECT value FROM state WHERE session = ? AND plugin = '' AND key = 'session'"
        row = self.db.execute(query, (id,)).fetchone()
        return row and json.loads(row[0])

    def saved(self, key: str) -> Any:
        """A value of the kernel's own that belongs to no session."""
        query = "SELECT value FROM state WHERE session = '' AND plugin = '' AND key = ?"
        row = self.db.execute(query, (key,)).fetchone()
        return row and json.loads(row[0])

    def sessions(self, limit: int = -1) -> list[str]:
        """The ids of saved sessions, the most recently heard first."""
        query = """
            SELECT session FROM state
            WHERE plugin = '' AND key = 'session'
            ORDER BY json_extract(value, '$.seen') DESC LIMIT ?
        """
        return [row[0] for row in self.db.execute(query, (limit,))]

    def current_sessions(self, least: int, most: int) -> list[str]:
        """The `least` latest, and all that had not ended on the last day of work; latest first."""
        query = """
            WITH saved AS (
                SELECT session, json_extract(value, '$.seen') AS seen,
                    json_extract(value, '$.activity') AS activity
                FROM state WHERE plugin = '' AND key = 'session'
            ), ranked AS (
                SELECT *, row_number() OVER (ORDER BY seen DESC) AS place, max(seen) OVER () AS last
                FROM saved
            )
            SELECT session FROM ranked
            WHERE place <= ? OR (activity != 'ended' AND seen > last - 86400)
            ORDER BY place LIMIT ?
        """
        return [row[0] for row in self.db.execute(query, (least, most))]

    def faults(self, run: str) -> list[str]:
        """For each session of one `leverframe run`, why it counts as failed, or nothing."""
        query = """
            SELECT json_extract(value, '$.fault') FROM state
            WHERE plugin = '' AND key = 'session' AND json_extract(value, '$.hints.run') = ?
        """
        return [row[0] for row in self.db.execute(query, (run,))]

    def find_session(self, prefix: str) -> str:
        """The one session whose id, whole or as it is shown, is or starts with `prefix`."""
        found = [
            id
            for id in self.sessions()
            if prefix and any(name.startswith(prefix) for name in spellings(id))
        ]
        if prefix in found or len(found) == 1:
            return prefix if prefix in found else found[0]
        if found:
            raise LeverframeError(
                f"{len(found)} sessions start with `{prefix}`. Give more of the id."
            )
        raise LeverframeError(f"There is no session `{prefix}`. `leverframe sessions` lists them.")

    def verify(self) -> int:
        """Check the hash chain and count its records. Raises, naming the first bad one."""
        return max(checked for checked, _ in Check(self.db, self.artifacts).steps())


def narrowing(query: Query, session: str = "", kind: str | None = None) -> tuple[str, list[str]]:
    """Conditions in SQL, with their values, that let through all that the query can match."""
    where, values = _matching(session, kind)
    for term in query.terms:
        if not term.negated and term.field != "kind":
            where += f" AND ({' OR '.join(['body LIKE ? OR session LIKE ?'] * len(term.values))})"
            patterns = (f"%{_UNSURE.sub('%', value)}%" for value in term.values)
            values += [each for pattern in patterns for each in (pattern, pattern)]
    return where, values


def _matching(session: str, kind: str | None) -> tuple[str, list[str]]:
    wanted = {column: value for column, value in (("session", session), ("kind", kind)) if value}
    return "".join(f" AND {column} = ?" for column in wanted), list(wanted.values())


def _line(id: int, time: float, kind: str, session: str, body: str) -> str:
    return f'{{"id":{id},"time":{time!r},"kind":"{kind}","session":{session},{body[1:]}'
