"""A session at any point of its tape, in a time that does not depend on the tape's length.

A survey goes through the tape once, on a thread, and keeps what the records had added up to at
regular marks. Any point is then a short way from a mark.
"""

import contextlib
import sqlite3
import threading
from bisect import bisect_left, bisect_right
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import attrgetter, itemgetter
from typing import Any

from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.core.query import Query
from leverframe.core.records import Found, Record
from leverframe.core.session import Session
from leverframe.core.status import Status
from leverframe.core.usage import Usage
from leverframe.journal.reader import Reader
from leverframe.journal.tape import STRETCH, Tape
from leverframe_console.replay.past import Past
from leverframe_console.replay.picture import picture

_FEWEST_MARKS = 200
_ID = attrgetter("id")


@dataclass(frozen=True)
class Moment:
    past: Past
    window: list[Any]
    """The latest records up to it."""
    status: Status
    counted: bool
    """False if the survey has yet to come this far, so that only the window is accounted for."""


@contextlib.contextmanager
def reading() -> Iterator[None]:
    """Puts what a damaged or edited journal raises into words."""
    try:
        yield
    except (sqlite3.Error, ValueError) as error:
        raise LeverframeError(
            f"Cannot read the journal: {error}. `leverframe verify` checks it."
        ) from None


class Recording:
    """A source that answers what reads, and has no control to offer."""

    @reading()
    def __init__(self, home: Home, prefix: str) -> None:
        self._home = home
        self._closed = threading.Event()
        self._window: list[Any] = []
        self.reader = reader = Reader.open(home)
        try:
            self.session = saved_session(reader, reader.find_session(prefix))
            self.tape = Tape(reader, self.session.id)
            self._marks = [Past.before(self.tape)]
        except BaseException:
            reader.close()
            raise

    def close(self) -> None:
        self._closed.set()
        self.reader.close()

    async def call(self, command: str, /, **arguments: Any) -> Any:
        with reading():
            if command == "detail":
                return self.reader.detail(**arguments)
            if command == "search":
                return self._search(**arguments)
        raise LeverframeError("A replay only shows what happened.")

    async def follow(self, after: int) -> AsyncGenerator[list[Record], None]:
        """Nothing arrives by itself."""
        yield []

    @reading()
    def survey(self) -> None:
        """It takes seconds for a very long session, so call it on a thread."""
        spacing = max(1, min(STRETCH, self.tape.length // _FEWEST_MARKS))
        with contextlib.closing(Reader.open(self._home)) as reader:
            tape = self.tape.on(reader)
            while (mark := self._marks[-1]).id < tape.last and not self._closed.is_set():
                self._marks.append(mark.advanced(tape, tape.id_at(mark.id, spacing)))

    def surveyed(self, id: int) -> bool:
        return self._marks[-1].id >= id

    @property
    def turns(self) -> list[float]:
        """How far along the tape the path changed, as shares of it, as far as it is surveyed."""
        changed = (mark for last, mark in pairwise(self._marks) if mark.changes > last.changes)
        return [self.share(mark) for mark in changed]

    def share(self, past: Past) -> float:
        return max(0, past.place - 1) / (self.tape.length - 1) if self.tape.length > 1 else 1

    @reading()
    def at(self, id: int) -> Moment:
        tape = self.tape
        start = tape.id_at(id, -STRETCH) - 1
        mark = self._marks[bisect_right(self._marks, id, key=_ID) - 1]
        if not (counted := mark.id >= start):
            mark = replace(mark, id=start, place=mark.place + tape.count(mark.id, start))
        past, window = mark.advanced(tape, id), self._slide(start, id)
        events = {each: self._event(int(each)) for each in past.waiting}
        session = self.session
        if id < tape.last:
            # Tokens are saved with the session and not with each record, so only totals are known.
            session = replace(session, usage=Usage(model=session.usage.model))
        return Moment(past, window, picture(session, past, window, events), counted)

    def id_at(self, share: float) -> int:
        place = 1 + round(share * (self.tape.length - 1))
        mark = self._marks[bisect_left(self._marks, place, key=attrgetter("place")) - 1]
        return self.tape.id_at(mark.id, place - mark.place)

    def changes(self, after: int, last: int) -> list[Any]:
        """As the tape's, but a stretch that the survey found quiet is not read again."""
        marks = self._marks
        low, high = bisect_right(marks, after, key=_ID) - 1, bisect_left(marks, last, key=_ID)
        quiet = high < len(marks) and marks[low].changes == marks[high].changes
        return [] if quiet else self.tape.changes(after, last)

    def _event(self, request: int) -> Any:
        """Retention may have removed it since the survey came by."""
        with contextlib.suppress(LeverframeError):
            return self.reader.detail(request).get("event", {})
        return {}

    def _slide(self, after: int, last: int) -> list[Any]:
        """The records in a range of ids. Those that the last window had are not parsed again."""
        old, key = self._window, itemgetter("id")
        if kept := old[bisect_right(old, after, key=key) : bisect_right(old, last, key=key)]:
            earlier = self.tape.records(after, kept[0]["id"] - 1)
            self._window = [*earlier, *kept, *self.tape.records(kept[-1]["id"], last)]
        else:
            self._window = self.tape.records(after, last)
        return self._window

    def _search(self, query: str, before: int, limit: int) -> Found:
        start = self.tape.id_at(before, -(STRETCH if query else limit))
        records = self.tape.records(start - 1, before - 1, Query.parse(query))
        return Found(records=records[::-1], before=start if start > self.tape.first else 0)


def saved_session(reader: Reader, id: str) -> Session:
    return Session.restore(next(value for plugin, _, value in reader.state(id) if not plugin))
