"""The sessions that the kernel has in memory. The rest are in the journal."""

import asyncio
import itertools
import os
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from leverframe.core.arrival import Arrival
from leverframe.core.errors import BadRequestError
from leverframe.core.events import ToolCall
from leverframe.core.history import LENGTH, History
from leverframe.core.session import Session
from leverframe.engine.git import worktree_root
from leverframe.engine.meter import Meter
from leverframe.engine.presence import branch_of
from leverframe.engine.store import SessionValues
from leverframe.journal.writer import Journal

IN_MEMORY = 500
MAX_IN_MEMORY = 5000
"""More than `IN_MEMORY` stay only while they are in use, or cannot be saved."""
WITH_HISTORY, IDLE_S = 100, 30
"""Beyond so many, an idle session leaves its history to the journal until it is heard again."""
MAX_CALLS = 500
MAX_CLEARED = 64
AT_START = 30
COUNTS_SAVED_WITHIN_S = 1
_BETWEEN_STEPS = ("session.start", "prompt.submit", "tool.batch.after")


@dataclass(eq=False)
class LiveSession:
    state: Session
    values: SessionValues
    history: History = field(default_factory=History)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Keeps the session's checks in order. A call that is held gives it up."""
    steered: asyncio.Event = field(default_factory=asyncio.Event)
    cleared: OrderedDict[str, Mapping[str, Any]] = field(default_factory=OrderedDict)
    """The arguments that the gates judged, by call id, until the result arrives."""
    meter: Meter = field(init=False)
    set_up: object = None
    """The roster and the switches whose lineup was last journalled."""
    users: int = 0
    calls: int = 0
    """The users that a host is waiting for."""
    recalled: bool = False
    """Whether `history` has been rebuilt from the journal."""
    saving: asyncio.TimerHandle | None = None

    def __post_init__(self) -> None:
        self.meter = Meter(self.state, self.values)

    def clear(self, call: ToolCall) -> None:
        # Tools of no known kind, such as a question to the user, gain arguments as they run.
        if call.id and call.kind != "other":
            self.cleared[call.id] = call.args
            if len(self.cleared) > MAX_CLEARED:
                self.cleared.popitem(last=False)

    def wake(self) -> None:
        """Have the calls that a pause holds look at the session again."""
        self.steered.set()
        self.steered.clear()


class Sessions:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._live: OrderedDict[str, LiveSession] = OrderedDict()
        for id in reversed(journal.current_sessions(AT_START, IN_MEMORY)):
            self.get(id)

    def __iter__(self) -> Iterator[LiveSession]:
        return iter(self._live.values())

    def __contains__(self, id: str) -> bool:
        return id in self._live

    def get(self, id: str) -> LiveSession | None:
        if id not in self._live:
            rows = list(self._journal.state(id))
            saved = next((value for plugin, _, value in rows if not plugin), None)
            if saved is None:
                return None
            self._admit(LiveSession(Session.restore(saved), SessionValues(rows)))
        return self._live[id]

    def peek(self, id: str) -> Session | None:
        """A session's state, without bringing it into memory."""
        if id in self._live:
            return self._live[id].state
        return Session.restore(saved) if (saved := self._journal.session(id)) else None

    def show_imported(self, id: str) -> None:
        """Take up what an import has saved. Only the last few stay, so that they crowd out none."""
        self._live.pop(id, None)
        self.get(id)
        imported = [each.state.id for each in self if each.state.imported and not each.users]
        for earlier in imported[:-AT_START]:
            del self._live[earlier]

    def named(self, prefix: str) -> LiveSession:
        """The session that the operator means. Raises if there is not exactly one."""
        live = self._live.get(prefix) or self.get(self._journal.find_session(prefix))
        assert live is not None
        return live

    def enter(self, arrival: Arrival, now: float) -> LiveSession:
        live = self.get(arrival.session)
        if live is None:
            folder = os.path.normpath(arrival.cwd)
            state = Session(arrival.session, arrival.host, worktree_root(folder) or folder, now)
            self._admit(live := LiveSession(state, SessionValues(()), recalled=True))
            self._drop_histories(now - IDLE_S)
        if not live.recalled:
            # A call has up to four decisions: itself, a permission request, its result, its batch.
            for decision in self._journal.latest(4 * LENGTH, arrival.session, "decision"):
                live.history.note(decision)
            live.recalled = True
        if arrival.phase in _BETWEEN_STEPS or not live.state.events:
            live.state.branch = branch_of(live.state.project)
        self._live.move_to_end(arrival.session)
        return live

    def save(self, live: LiveSession, *, counts_only: bool = False) -> None:
        """Make the session's state part of the next commit.

        Most events change only its counts. Those follow shortly, once for many events.
        """
        if not counts_only:
            self._journal.save("session", live.state, live.state.id)
        elif live.saving is None:
            loop = asyncio.get_running_loop()
            live.saving = loop.call_later(COUNTS_SAVED_WITHIN_S, self._save_counts, live)
        for (plugin, key), value in live.values.take_changes().items():
            self._journal.save(key, value, live.state.id, plugin)

    def close(self) -> None:
        for live in self:
            self._save_counts(live)

    def _save_counts(self, live: LiveSession) -> None:
        if live.saving:
            live.saving.cancel()
            live.saving = None
            self.save(live)
            self._journal.flush()

    def _drop_histories(self, idle_since: float) -> None:
        for live in itertools.islice(self, max(0, len(self._live) - WITH_HISTORY)):
            if live.recalled and not live.users and live.state.seen < idle_since:
                live.history, live.recalled = History(), False
                live.cleared.clear()

    def _admit(self, live: LiveSession) -> None:
        # While writes fail, memory holds the only copy of each session's latches.
        while len(self._live) >= IN_MEMORY and not self._journal.error:
            if not (oldest := next((each for each in self if not each.users), None)):
                break
            self._save_counts(self._live.pop(oldest.state.id))
        if len(self._live) >= MAX_IN_MEMORY:
            raise BadRequestError(f"{MAX_IN_MEMORY:,} sessions are busy, which is the limit")
        self._live[live.state.id] = live
