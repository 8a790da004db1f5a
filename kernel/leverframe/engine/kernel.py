"""The kernel: its parts, and the way in for an event."""

import asyncio
import contextlib
import sqlite3
from collections.abc import AsyncIterator, Mapping

from leverframe.client.home import Home
from leverframe.config.settings import Settings
from leverframe.core.approvals import Fate
from leverframe.core.arrival import Arrival
from leverframe.core.breaker import Limits
from leverframe.core.errors import BadRequestError
from leverframe.core.outcome import Stance
from leverframe.core.phases import PHASES
from leverframe.core.records import Detail, RecordKind
from leverframe.core.ruling import Ruling
from leverframe.core.secrets import Detector
from leverframe.engine.aftermath import Aftermath
from leverframe.engine.breakers import Breakers
from leverframe.engine.clock import Clock
from leverframe.engine.context import Scene
from leverframe.engine.dispatch import Dispatch
from leverframe.engine.grants import Grants
from leverframe.engine.holds import Holds
from leverframe.engine.installer import Installer
from leverframe.engine.loader import Loader
from leverframe.engine.past_settings import note_settings
from leverframe.engine.recorder import Recorder
from leverframe.engine.roster import Roster
from leverframe.engine.sessions import MAX_CALLS, LiveSession, Sessions
from leverframe.engine.switchboard import Switchboard
from leverframe.engine.timekeeper import Timekeeper
from leverframe.journal import recovery
from leverframe.journal.artifacts import Artifacts
from leverframe.journal.writer import Journal
from leverframe.runners.pool import Pool

_SYSTEM_CLOCK = Clock()


class Kernel:
    """Use it from one event loop, and open one at a time on a state folder."""

    pool = Pool(4)
    """For the kernel's own blocking work."""

    def __init__(self, home: Home, journal: Journal, clock: Clock = _SYSTEM_CLOCK) -> None:
        self.home = home
        self.journal = journal
        self.clock = clock
        self.started = clock.wall()
        self.settings = Settings()
        self.roster = Roster()
        self.recorder = Recorder(journal, clock)
        self.loader = Loader(home, journal, self.recorder)
        self.sessions = Sessions(journal)
        self.switchboard = Switchboard(journal, clock)
        self.breakers = Breakers(journal, self.recorder, self.switchboard, clock)
        self.holds = Holds(self.recorder)
        self.grants = Grants(journal, clock)
        self.timekeeper = Timekeeper(self)
        self.aftermath = Aftermath(self)
        self.installer = Installer(self)
        self.reloaded = asyncio.Event()
        self._reloading = asyncio.Lock()
        self._journal_files: list[int] = []

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, home: Home, clock: Clock = _SYSTEM_CLOCK) -> AsyncIterator["Kernel"]:
        home.prepare()
        detector = Detector(home.secret("fingerprint-key").encode())
        kernel, damaged = recovery.open_sound(
            home, lambda db: cls(home, Journal(db, Artifacts(home.artifacts), detector), clock)
        )
        kernel._journal_files = recovery.files_of(home)
        try:
            kernel.timekeeper.now()
            if damaged:
                kernel.recorder.alert("journal-damaged", damaged)
            await kernel.reload()
            yield kernel
        finally:
            for task in kernel.aftermath.tasks:
                task.cancel()
            await asyncio.gather(*kernel.aftermath.tasks, return_exceptions=True)
            for plugin in kernel.roster.plugins.values():
                plugin.retire()
            kernel.sessions.close()
            kernel.journal.close()

    async def reload(self) -> None:
        """Read the settings and the plugins again. What is broken stays as it last was."""
        async with self._reloading:
            old = self.roster
            self.settings, self.roster = await self.loader.load(old)
            self.breakers.set_limits(Limits(**self.settings.breakers.model_dump()))
            for name, plugin in old.plugins.items():
                if self.roster.plugins.get(name) is not plugin:
                    plugin.retire()
                    self.breakers.forget(name)
            note_settings(self.journal, self.home, self.roster, self.clock.wall())
            self.journal.flush()
            self.reloaded.set()
            self.reloaded.clear()

    async def decide(self, arrival: Arrival) -> Ruling:
        """Run the event's hooks. The decision is in the journal by the time this returns."""
        try:
            live = self.sessions.enter(arrival, self.timekeeper.now())
        except sqlite3.Error as error:
            self.journal.examine(error)
            raise
        if live.calls >= MAX_CALLS and PHASES[arrival.phase].refusal == "deny":
            raise BadRequestError(
                f"{MAX_CALLS} calls of its session are waiting already, which is the limit"
            )
        if arrival.phase in ("session.start", "session.end"):
            self.grants.end_session(arrival.session)
        live.users += 1
        live.calls += 1
        try:
            dispatch = Dispatch(self, live, arrival)
            ruling, body = await dispatch.run()
            self.aftermath.follow(dispatch, ruling, body)
            return ruling
        finally:
            live.users -= 1
            live.calls -= 1

    async def commit(
        self, scene: Scene, kind: RecordKind, body: Mapping[str, object], detail: Detail | None
    ) -> int | None:
        """Write a record with the state saved so far. Returns its id, or `None` if that failed."""
        record = (scene.time, kind, scene.live.state.id, body, detail, scene.artifacts)
        try:
            if scene.arrival.large:
                entry = await self.pool.run(lambda: self.journal.prepare(*record))
            else:
                entry = self.journal.prepare(*record)
        except OSError as error:
            self.journal.error = str(error)
            return None
        return await self.journal.write(entry)

    def mend_journal(self) -> None:
        if text := recovery.mend(self.home, self.journal, self._journal_files):
            self._journal_files = recovery.files_of(self.home)
            self.recorder.alert("journal-damaged", text)
        elif error := self.journal.error:
            # Its record is also the write that shows when the journal works again.
            self.recorder.clear("journal-failed")
            text = f"The journal could not be written ({error}), and calls were refused meanwhile."
            self.recorder.alert("journal-failed", text)

    def abort(self, live: LiveSession, stance: Stance) -> None:
        """Latch an abort, and end the wait of every call that the session has on hold."""
        live.state.latch_abort(stance)
        for approval in self.holds.pending:
            if approval.session == live.state.id:
                self.holds.settle(approval.id, Fate.WITHDRAWN)
        live.wake()

    def forced_turn_cap(self, plugin: str) -> int:
        found = self.roster.plugins.get(plugin)
        return int(found.settings["max_forced_turns"]) if found else 0
