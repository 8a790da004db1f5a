"""The workers of one installed plugin: started when needed, watched, and ended when they fail.

A worker takes one call at a time, so killing it on a timeout costs no other call anything. Workers
are kept apart by the paths that they may reach, which differ between projects.
"""

import asyncio
import functools
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leverframe.core.errors import LeverframeError
from leverframe.plugins.files import Seal
from leverframe.plugins.manifest import Manifest, Permissions
from leverframe.runners.code import Raised
from leverframe.runners.gateway import Gateway
from leverframe.runners.output import Output
from leverframe.runners.pool import Pool
from leverframe.runners.reach import Preserve, expand, make_plan, transcript_of
from leverframe.runners.runner import LOAD_TIMEOUT_S, Lease
from leverframe.runners.usage import Limits, Quota
from leverframe.runners.wire import Briefing
from leverframe.runners.worker import BrokenWorkerError, Worker
from leverframe.sandbox import Plan

CHECK_EVERY_S, _MEASURE_EVERY_S = 5.0, 0.25
MAX_IDLE = 12
_KEEP_S, _KEEP_SPARE_S = 900, 30
# Most calls are over long before a new worker would be ready.
_PATIENCE_S = 0.005
_BASIC_VARIABLES = ("HOME", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "PATH", "TZ")
_DISK = Pool(4)


@dataclass(frozen=True, slots=True, kw_only=True)
class Quarters:
    """Where a plugin runs, and what the kernel gives it. Its functions are asked at each start."""

    seal: Seal
    data: Path
    output: Output
    detector_key: bytes
    limits: Limits
    preserve: Callable[[], Preserve]
    variables: Callable[[], Mapping[str, str]]


@dataclass(frozen=True, slots=True)
class _Post:
    """What a worker was started for."""

    read: tuple[str, ...]
    write: tuple[str, ...]

    @classmethod
    def of(cls, declared: Permissions, project: str, transcript: str) -> "_Post":
        return cls(*(expand(each, project, transcript) for each in (declared.read, declared.write)))


@dataclass(frozen=True, slots=True)
class _Hand:
    worker: Worker
    post: _Post
    plan: Plan
    tracked: tuple[str, ...]
    inodes: list[int]
    """Rules hold on to files, not names. A new or replaced file outdates the worker."""


class Crew:
    def __init__(self, manifest: Manifest, quarters: Quarters) -> None:
        self._manifest = manifest
        self.quarters = quarters
        self._post = functools.lru_cache(64)(functools.partial(_Post.of, manifest.permissions))
        self._idle: list[_Hand] = []
        self._busy: set[Worker] = set()
        # Apart, so that observers that hang cannot starve the hooks that a reply waits for.
        self._deciders, self._observers = asyncio.Semaphore(16), asyncio.Semaphore(4)
        self._starting = asyncio.Lock()
        self._quota = Quota(quarters.data, quarters.limits.data_mb)
        self._chores: list[asyncio.Task[None]] = []
        self._closed = False

    async def request(
        self, request: tuple[object, ...], lease: Lease, timeout_ms: float, observing: bool
    ) -> Any:
        """A worker's answer, or a `Raised`. Raises `TimeoutError`, having killed the worker."""
        lease.leave_loop()
        arrived = time.perf_counter()
        async with self._observers if observing else self._deciders:
            try:
                hand = await self._take(lease)
            except (LeverframeError, OSError) as error:
                return Raised(f"its plugin failed to load ({error})")
            finally:
                lease.waited_s += time.perf_counter() - arrived
            gateway = Gateway(lease, hand.plan, bool(hand.post.write))
            self._busy.add(hand.worker)
            if not self._chores:
                self._chores = [*map(asyncio.create_task, (self._tend(), self._measure()))]
            try:
                async with asyncio.timeout(timeout_ms / 1000):
                    answer = await hand.worker.request(*request, answerer=gateway)
            except BrokenWorkerError as error:
                hand.worker.end(str(error))
                return Raised(str(error))
            except BaseException:
                hand.worker.end("its call ran out of time or was withdrawn")
                raise
            finally:
                self._busy.discard(hand.worker)
            hand.worker.used = time.monotonic()
            self._rest(hand)
            return answer

    async def try_out(self, project: str = "") -> None:
        """Start a worker and end it again. Raises if the plugin does not load."""
        (await self._start(self._post(project, ""), project)).worker.end()

    async def check_files(self) -> int:
        return await _DISK.run(self.quarters.seal.check)

    def refresh(self) -> None:
        """Have the next calls start new workers."""
        while self._idle:
            self._idle.pop().worker.end()

    def close(self) -> None:
        """Calls in flight finish; their workers end afterwards."""
        self._closed = True
        self.refresh()
        self.quarters.output.flush()
        self._drop_chores()

    async def _take(self, lease: Lease) -> _Hand:
        post = self._post(lease.project, transcript_of(lease.arrival))
        if hand := self._idle_at(post):
            return hand
        async with self._starting:
            if self._busy:
                await asyncio.sleep(_PATIENCE_S)
            return self._idle_at(post) or await self._start(post, lease.project)

    def _idle_at(self, post: _Post) -> _Hand | None:
        for index in reversed(range(len(self._idle))):
            if self._idle[index].post == post:
                hand = self._idle.pop(index)
                if hand.worker.alive and hand.inodes == _inodes(hand.tracked):
                    return hand
                hand.worker.end()
        return None

    async def _start(self, post: _Post, project: str) -> _Hand:
        quarters, manifest = self.quarters, self._manifest
        sealed_ns = await self.check_files()
        (scratch := quarters.data / "tmp").mkdir(parents=True, exist_ok=True)
        if excess := await _DISK.run(self._quota.excess):
            raise LeverframeError(excess)
        preserve = quarters.preserve()
        plan = await _DISK.run(
            lambda: make_plan(
                manifest.permissions,
                post.read,
                post.write,
                project=project,
                folder=str(quarters.seal.folder),
                data=str(quarters.data),
                preserve=preserve,
                limits=quarters.limits,
                own_folders=not manifest.module,
            )
        )
        granted = post.read + post.write
        tracked = granted + (plan.hidden if granted else ())
        inodes = _inodes(tracked)
        briefing = Briefing(
            plan=plan,
            folder=str(quarters.seal.folder),
            data=str(quarters.data),
            module=manifest.module,
            names=tuple(hook.name for hook in manifest.hooks),
            sealed_ns=sealed_ns,
            detector_key=quarters.detector_key,
        )
        env = {name: os.environ[name] for name in _BASIC_VARIABLES if name in os.environ}
        worker = Worker({**env, "TMPDIR": str(scratch)}, quarters.output)
        try:
            # Over the line, so that a variable such as LD_PRELOAD cannot act before confinement.
            async with asyncio.timeout(LOAD_TIMEOUT_S):
                failure = await worker.request("start", briefing, dict(quarters.variables()))
            if isinstance(failure, Raised):
                quarters.output.add(failure.traceback.encode(errors="replace"))
                raise LeverframeError(failure.cause + _place(failure.traceback, briefing.folder))
        except BaseException as error:
            worker.end()
            if isinstance(error, TimeoutError):
                raise LeverframeError(f"starting took more than {LOAD_TIMEOUT_S} s") from None
            raise
        return _Hand(worker, post, plan, tracked, inodes)

    def _rest(self, hand: _Hand) -> None:
        if self._closed:
            hand.worker.end()
            return
        self._idle.append(hand)
        if len(self._idle) > MAX_IDLE:
            self._idle.pop(0).worker.end()

    async def _measure(self) -> None:
        """Ends the workers, busy or not, that use more than their share."""
        while True:
            await asyncio.sleep(_MEASURE_EVERY_S)
            workers = [*self._busy, *(hand.worker for hand in self._idle)]
            for worker, excess in await _DISK.run(functools.partial(self._excesses, workers)):
                worker.end(excess)

    def _excesses(self, workers: list[Worker]) -> list[tuple[Worker, str]]:
        full, programs = self._quota.excess(), self._manifest.permissions.subprocess
        found = (full or each.usage(programs).excess(self.quarters.limits) for each in workers)
        return [(worker, excess) for worker, excess in zip(workers, found, strict=True) if excess]

    async def _tend(self) -> None:
        while self._idle or self._busy:
            await asyncio.sleep(CHECK_EVERY_S)
            for hand in list(self._idle):
                if hand in self._idle:
                    self._idle.remove(hand)
                    await self._examine(hand)
        self._drop_chores()

    def _drop_chores(self) -> None:
        while self._chores:
            self._chores.pop().cancel()

    async def _examine(self, hand: _Hand) -> None:
        worker, spare = hand.worker, any(other.post == hand.post for other in self._idle)
        if not worker.alive or time.monotonic() - worker.used > (
            _KEEP_SPARE_S if spare else _KEEP_S
        ):
            worker.end()
            return
        ailment = "the plugin was unloaded"
        try:
            # A Claude Code handler may leave a program to work in the background.
            ailment = await worker.ailment(with_programs=bool(self._manifest.module))
        finally:
            if ailment:
                worker.end(ailment)
            else:
                self._rest(hand)


def _inodes(paths: tuple[str, ...]) -> list[int]:
    inodes = []
    for path in paths:
        try:
            inodes.append(os.stat(path).st_ino)
        except (OSError, ValueError):
            inodes.append(0)
    return inodes


def _place(traceback: str, folder: str) -> str:
    """The last of the plugin's own lines in a traceback."""
    _, found, rest = traceback.rpartition(f'File "{folder}/')
    file, _, line = rest.partition("\n")[0].partition('", line ')
    return f", at {file}:{line.partition(',')[0]}" if found else ""
