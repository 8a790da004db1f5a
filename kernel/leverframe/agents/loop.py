"""An event loop on a thread of its own, for callers that have none or must not block theirs."""

import asyncio
import selectors
import threading
import weakref
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from leverframe.core.errors import LeverframeError

T = TypeVar("T")


class Baton(selectors.DefaultSelector):
    """A loop holds `lock` except while it waits. Whoever takes it then may use its objects."""

    def __init__(self) -> None:
        super().__init__()
        self.lock = threading.Lock()
        self.lock.acquire()
        self.on_return: Callable[[], None] = lambda: None

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        self.lock.release()
        try:
            return super().select(timeout)
        finally:
            self.lock.acquire()
            self.on_return()


class LoopThread:
    def __init__(self, name: str, baton: Baton | None = None) -> None:
        self._loop = asyncio.SelectorEventLoop(baton)
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name=name, daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        """False once it is closed, and in a forked process."""
        return self._thread.is_alive() and not self._closing.is_set()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """The work sees the caller's context variables."""
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Wait for the work. An interrupt cancels it."""
        if threading.current_thread() is self._thread:
            work.close()
            raise LeverframeError("This would wait for itself. Use `async_session` in a coroutine.")
        future = self.submit(work)
        try:
            return future.result()
        finally:
            future.cancel()

    def close(self) -> None:
        """Cancel what is still running."""
        if self.alive:
            self._loop.call_soon_threadsafe(self._closing.set)
            if threading.current_thread() is not self._thread:
                self._thread.join()

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())


class LazyLoop:
    """A loop thread that starts when it is needed, also after a fork, and ends with its owner."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._thread: LoopThread | None = None
        self._lock = threading.Lock()

    def get(self) -> LoopThread:
        with self._lock:
            if not (self._thread and self._thread.alive):
                self._thread = LoopThread(self._name)
                weakref.finalize(self, self._thread.close).atexit = False
            return self._thread

    def close(self) -> None:
        if self._thread:
            self._thread.close()
