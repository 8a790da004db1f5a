"""The link to a kernel inside this process, which has a thread and a journal of its own."""

import asyncio
import contextlib
import logging
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from leverframe.agents.answering import Answered, OnAsk
from leverframe.agents.failures import LoggedBreakers
from leverframe.agents.lineup import Lineup
from leverframe.agents.link import NoAnswerError
from leverframe.agents.loop import Baton, LoopThread
from leverframe.client.home import Home
from leverframe.core.arrival import LARGE_BYTES, Arrival
from leverframe.core.errors import LeverframeError
from leverframe.core.events import Event, ToolBatch, ToolCall
from leverframe.core.ruling import GO_ON, Ruling
from leverframe.core.values import strings
from leverframe.engine.intake import checked
from leverframe.engine.kernel import Kernel
from leverframe.engine.shortcut import Shortcut
from leverframe.journal.memory import MAX_DEFERRED_TEXT, MemoryJournal

T = TypeVar("T")

_OBSERVERS_PATIENCE_S = 5
_CLOSED = "Its in-process kernel was closed."
_log = logging.getLogger(__name__)


class EmbeddedLink:
    def __init__(self, lineup: Lineup, on_ask: OnAsk | None, keep_mb: float) -> None:
        self._lineup = lineup
        folder = Path(tempfile.mkdtemp(prefix="leverframe-"))
        self._baton = Baton()
        self._borrower = 0
        """The thread that is on the shortcut."""
        self._thread = LoopThread("leverframe-kernel", self._baton)
        self._pid = os.getpid()
        opened: list[Kernel] = []
        self._close = weakref.finalize(self, _shut, self._thread, opened, folder, self._pid)
        try:
            self._thread.run(self._open(folder, keep_mb, on_ask, opened))
        except BaseException:
            self.close()
            raise

    def decide(self, arrival: Arrival) -> Ruling:
        return GO_ON if self._passes(arrival) else self._run(self._decide, arrival)

    async def decide_async(self, arrival: Arrival) -> Ruling:
        if self._passes(arrival):
            return GO_ON
        self._require_open()
        try:
            return await self._thread.wait(self._decide(arrival))
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise NoAnswerError(_CLOSED) from None

    async def holds(self, session: str, call: str) -> bool:
        async def look() -> bool:
            held = (each for each in self._kernel.holds.pending if each.session == session)
            return any(each.event.tool and each.event.tool.id == call for each in held)

        return self._thread.alive and await self._thread.wait(look())

    def records(self, limit: int) -> list[Any]:
        async def read() -> list[Any]:
            self._kernel.journal.flush()
            return self._kernel.journal.latest(limit)

        return self._run(read)

    def add_hook(self, function: Callable[..., Any], entry: Mapping[str, Any]) -> None:
        async def add() -> None:
            self._lineup.add(self._kernel, function, entry)

        self._run(add)

    def close(self) -> None:
        self._close()

    async def _open(
        self, folder: Path, keep_mb: float, on_ask: OnAsk | None, opened: list[Kernel]
    ) -> None:
        self._journal = MemoryJournal(folder, keep_mb * 2**20)
        self._kernel = kernel = Kernel(Home(Home.find().config, folder), self._journal)
        self._shortcut = Shortcut(kernel, self._journal)
        self._baton.on_return = self._shortcut.forget
        opened.append(kernel)
        kernel.breakers = LoggedBreakers(
            self._journal, kernel.recorder, kernel.switchboard, kernel.clock
        )
        if on_ask:
            kernel.holds = Answered(kernel.recorder, on_ask)
        await self._lineup.load(kernel)

    def _passes(self, arrival: Arrival) -> bool:
        call = arrival.event
        if not (
            isinstance(call, ToolCall)
            and arrival.phase == "tool.call.before"
            and len(repr(call.args)) <= MAX_DEFERRED_TEXT
            and self._thread.alive
            and not self._thread.current
            and self._borrower != (caller := threading.get_ident())
        ):
            return False
        # Only `with` leaves no moment at which Ctrl-C would keep the lock taken for good.
        with self._baton.lock:
            try:
                self._borrower = caller
                return self._shortcut.passes(arrival, call)
            finally:
                self._borrower = 0

    async def _decide(self, arrival: Arrival) -> Ruling:
        kernel = self._kernel
        if large := _size(arrival.event) > LARGE_BYTES:
            arrival = replace(arrival, large=True)
        try:
            ruling = await kernel.decide(checked(arrival, kernel))
        except Exception as error:
            _log.exception("A %s event failed", arrival.phase)
            raise NoAnswerError(f"Its kernel failed ({type(error).__name__}).") from error
        self._journal.prune(now=large)
        return ruling

    def _run(self, work: Callable[..., Coroutine[Any, Any, T]], *arguments: object) -> T:
        self._require_open()
        try:
            return self._thread.run(work(*arguments))
        except CancelledError:
            raise NoAnswerError(_CLOSED) from None

    def _require_open(self) -> None:
        if self._pid != os.getpid():
            raise NoAnswerError(
                "Its in-process kernel stayed behind at a fork. Open one in each process."
            )
        if not self._thread.alive:
            raise NoAnswerError(_CLOSED)
        if self._borrower == threading.get_ident():
            raise LeverframeError("A pure hook cannot use its own supervisor.")


def _size(event: Event) -> int:
    if isinstance(event, ToolBatch):
        return sum(map(_size, event.results))
    args = event.tool.args if event.tool else ()
    return len(getattr(event, "text", "")) + sum(map(len, strings(args)))


def _shut(thread: LoopThread, opened: list[Kernel], folder: Path, pid: int) -> None:
    async def wind_down(kernel: Kernel) -> None:
        if observers := kernel.aftermath.tasks:
            await asyncio.wait(observers, timeout=_OBSERVERS_PATIENCE_S)
        for plugin in kernel.roster.plugins.values():
            plugin.retire()
        if isinstance(kernel.holds, Answered):
            kernel.holds.close()

    if pid == os.getpid():
        for kernel in opened:
            # The garbage collector may call this on the kernel's own thread, which cannot wait.
            with contextlib.suppress(LeverframeError):
                thread.run(wind_down(kernel))
        thread.close()
        shutil.rmtree(folder, ignore_errors=True)
