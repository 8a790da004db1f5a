"""The stretch of the journal that the decisions panel shows. It does no I/O."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import Any

from leverframe.core.query import Query
from leverframe.core.records import FAILURES, Found, HookRun

MAX_ROWS = 2000
MAX_HELD_ROWS = 4000
_FRESH_FAILURES = FAILURES - {"breaker-open", "not-loaded"}
_FOLLOW_UPS = frozenset(
    {
        "tool.result.before",
        "tool.execute.after",
        "tool.batch.after",
        "model.request.before",
        "model.response.after",
        "instructions.loaded",
        "host.other",
    }
)


class Feed:
    """The records that match the filter, oldest first, with none missing in between.

    While it follows, old rows make room for new ones. While it is held, rows stay where they are:
    once it is full, it only counts what arrives.
    """

    def __init__(self) -> None:
        self.last_id = 0
        """The newest record that it has been given, whether or not that matched."""
        self.observed: OrderedDict[int, list[HookRun]] = OrderedDict()
        """What observers did, by the decision that they saw."""
        self.reaches_end = True
        """Whether its rows go up to the newest record."""
        self.shows_routine = False
        """Whether it shows what `is_routine` even without a filter."""
        self.restart("", "")

    def restart(self, filter: str, session: str) -> None:
        self.query = f'session:"{session}" {filter}' if session else filter
        self._matches = Query.parse(self.query).matches
        self._session = session
        self._hides_routine = not (filter or self.shows_routine)
        self._empty()

    def hold(self) -> None:
        self.following = False

    def follow(self) -> None:
        self.following, self.unseen = True, 0
        if not self.reaches_end:
            self._empty()

    def add_newer(self, records: Sequence[Any]) -> None:
        self.last_id = records[-1]["id"] if records else self.last_id
        matching = self._shown(records)
        if not self.following:
            self.unseen += len(matching)
            self.reaches_end &= len(self.rows) + len(matching) <= MAX_HELD_ROWS
        if self.reaches_end:
            self.rows += matching
        if self.following and len(self.rows) > MAX_ROWS:
            del self.rows[:-MAX_ROWS]
            self.before = self.rows[0]["id"]

    def add_older(self, found: Found) -> None:
        """Take one step of a search that started at `before`."""
        self.rows[:0] = self._shown(reversed(found["records"]))
        self.before = found["before"]
        if not self.following and len(self.rows) > MAX_HELD_ROWS:
            del self.rows[MAX_HELD_ROWS:]
            self.reaches_end = False

    def shows(self, record: Any) -> bool:
        return (
            record["kind"] != "observation"
            and not (self._hides_routine and is_routine(record))
            and self._session in ("", record["session"])
            and self._matches(record)
        )

    def _empty(self) -> None:
        self.rows: list[Any] = []
        self.following = True
        self.unseen = 0
        """How many have arrived since it was held."""
        self.before = self.last_id and self.last_id + 1
        """Where the search for older rows goes on; 0 if there are none."""
        self.reaches_end = True

    def _shown(self, records: Iterable[Any]) -> list[Any]:
        shown = []
        for record in records:
            if record["kind"] != "observation":
                if self.shows(record):
                    shown.append(record)
            elif record["run"] not in (runs := self.observed.setdefault(record["decision"], [])):
                runs.append(record["run"])
        while len(self.observed) > MAX_ROWS:
            self.observed.popitem(last=False)
        return shown


def is_call(record: Any) -> bool:
    """Whether it is a tool call itself, and not its result."""
    return "tool.call.before" in record.get("phases", ())


def is_routine(record: Any) -> bool:
    """Each call is followed by several events. Those that no hook acted on would bury the rest."""
    return record.get("phase") in _FOLLOW_UPS and not intervenes(record)


def intervenes(record: Any) -> bool:
    """Whether a hook did more than let the event through, or would have, or failed just now."""
    return record["kind"] == "decision" and (
        record["verdict"] != "continue"
        or any(
            run["status"] in _FRESH_FAILURES or run["verdict"] not in ("continue", None)
            for run in record["hooks"]
        )
    )
