"""Keeps a view up to date from a source, across restarts of the kernel."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from leverframe.client.control import UnreachableError
from leverframe.core.errors import LeverframeError
from leverframe_console.feed import Feed
from leverframe_console.source import Source
from leverframe_console.view import View

BACKLOG = 1000
PAGE = 200
_BATCH_PAUSE_S = 0.1
_STATUS_PAUSE_S, _PAUSE_PER_SESSION_S = 0.3, 0.002
_IDLE_S = 1
_RETRY_S = 0.3
_SILENT_S = 1.5
_RATE_OVER_S = 5


class Tracker:
    def __init__(
        self,
        source: Source,
        view: View,
        on_records: Callable[[], None],
        on_status: Callable[[], None],
    ) -> None:
        self._source = source
        self._view = view
        self._on_records = on_records
        self._on_status = on_status
        self._stale = asyncio.Event()
        self._wanted_older = asyncio.Event()
        self._arrivals: deque[tuple[float, int]] = deque()
        self._asked = self._answered = 0
        self.attached = False

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for work in (self._follow, self._poll, self._page):
                group.create_task(work())

    async def refresh(self) -> None:
        """Ask for the status now. Of two answers that cross, the later question's stands."""
        self._asked += 1
        number, view = self._asked, self._view
        doubt = asyncio.get_running_loop().call_later(_SILENT_S, self._show_silence, number)
        try:
            status = await self._source.call("status", session=view.scope)
        except UnreachableError as error:
            view.offline = str(error)
            # Whatever waited has ended with the kernel.
            view.status["approvals"] = []
        except LeverframeError:
            # Retention, or a new journal, has taken the session away.
            self.narrow(view.filter, "")
        else:
            if number < self._answered:
                return
            self._answered, view.offline = number, ""
            view.update(status)
        finally:
            doubt.cancel()
        while self._arrivals and self._arrivals[0][0] < time.monotonic() - _RATE_OVER_S:
            self._arrivals.popleft()
        view.events_per_s = sum(count for _, count in self._arrivals) / _RATE_OVER_S
        self._on_status()

    def narrow(self, filter: str, session: str) -> None:
        self._view.narrow(filter, session)
        self._stale.set()
        self._on_records()

    def want_older(self) -> None:
        """Search one step further back."""
        self._wanted_older.set()

    def _show_silence(self, number: int) -> None:
        """A frozen kernel keeps its connections, so nothing else would show that it is gone."""
        if number > self._answered:
            self._view.offline = "The kernel does not answer."
            self._on_status()

    async def _follow(self) -> None:
        while True:
            with contextlib.suppress(LeverframeError, OSError):
                after = await self._place()
                async with contextlib.aclosing(self._source.follow(after)) as batches:
                    async for records in batches:
                        self.attached = True
                        self._take(records)
                        await asyncio.sleep(_BATCH_PAUSE_S)
            self.attached = False
            self._stale.set()
            await asyncio.sleep(_RETRY_S)

    async def _place(self) -> int:
        """Where to follow from: after the last record taken in, so that none is missed."""
        view = self._view
        newest = await self._source.call("latest", limit=1)
        if not 0 < view.feed.last_id <= (newest[0]["id"] if newest else 0):
            # This is the first time, or the journal is a new one.
            records = await self._source.call("latest", limit=BACKLOG)
            view.feed = Feed()
            view.narrow(view.filter, view.scope)
            view.feed.before = records[0]["id"] if len(records) == BACKLOG else 0
            self._take(records)
            self._arrivals.clear()
        return view.feed.last_id

    def _take(self, records: list[Any]) -> None:
        live = (record for record in records if "imported" not in record)
        decisions = [record for record in live if record["kind"] == "decision"]
        for decision in decisions:
            self._view.hear(decision)
        self._arrivals.append((time.monotonic(), len(decisions)))
        self._view.feed.add_newer(records)
        self._stale.set()
        self._on_records()

    async def _poll(self) -> None:
        while True:
            self._stale.clear()
            await self.refresh()
            # No decision is made while the kernel lists its sessions.
            pause_s = max(_STATUS_PAUSE_S, _PAUSE_PER_SESSION_S * len(self._view.sessions))
            await asyncio.sleep(pause_s)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_IDLE_S - pause_s):
                    await self._stale.wait()

    async def _page(self) -> None:
        """One search at a time, so that typing a filter does not pile them up in the kernel."""
        while True:
            await self._wanted_older.wait()
            self._wanted_older.clear()
            feed = self._view.feed
            rows, before = feed.rows, feed.before
            if not before:
                continue
            try:
                found = await self._source.call(
                    "search", query=feed.query, before=before, limit=PAGE
                )
            except LeverframeError:
                await asyncio.sleep(_IDLE_S)
                self.want_older()
                continue
            if feed.rows is rows and feed.before == before:
                feed.add_older(found)
                self._on_records()
