"""Threads for work that would block the event loop."""

import asyncio
import contextlib
import functools
import os
import queue
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Pool:
    """A bounded pool of daemon threads. The standard one would let a hung hook block exit."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.reset()
        _pools.add(self)

    def reset(self) -> None:
        """Start with no threads, as a forked process must."""
        self._room = self._size
        self._spare = 0
        """Idle threads, less the jobs that wait for one."""
        self._lock = threading.Lock()
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None]
        self._jobs = queue.SimpleQueue()

    def run(self, job: Callable[[], T]) -> "asyncio.Future[T]":
        """Cancelling the future drops a job that has not started. A started one runs on."""
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._jobs.put((job, future))
        with self._lock:
            if self._spare > 0 or self._room == 0:
                self._spare -= 1
            else:
                self._room -= 1
                threading.Thread(target=self._work, name="leverframe-pool", daemon=True).start()
        return future

    def close(self) -> None:
        """End the threads once the jobs so far are done. The pool takes no more."""
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            _do(*job)
            del job  # An idle thread must not keep a large event alive.
            with self._lock:
                self._spare += 1
        self._jobs.put(None)


def _reset_all() -> None:
    for pool in _pools:
        pool.reset()


_pools: weakref.WeakSet[Pool] = weakref.WeakSet()
os.register_at_fork(after_in_child=_reset_all)


def _do(job: Callable[[], T], future: "asyncio.Future[T]") -> None:
    if future.cancelled():
        return
    settle: Callable[[], None]
    try:
        settle = functools.partial(future.set_result, job())
    except Exception as error:  # noqa: BLE001 - it is raised again where the future is awaited
        settle = functools.partial(future.set_exception, error)
    with contextlib.suppress(RuntimeError):  # The loop has closed.
        future.get_loop().call_soon_threadsafe(lambda: None if future.done() else settle())
