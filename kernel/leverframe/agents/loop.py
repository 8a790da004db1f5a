"""An event loop on a thread of its own, for callers that have none or must not block theirs."""

import asyncio
import contextvars
import selectors
import threading
import weakref
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from leverframe.core.errors import LeverframeError

T = TypeVar("T")

CALLERS_LOOP: contextvars.ContextVar[asyncio.AbstractEventLoop] = contextvars.ContextVar("loop")
"""The program's own loop, for work that a coroutine on it is waiting for."""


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

    def close(self) -> None:
        super().close()
        self.lock.release()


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

    @property
    def current(self) -> bool:
        return threading.get_ident() == self._thread.ident

    async def wait(self, work: Coroutine[Any, Any, T]) -> T:
        """As with `run`, the work sees the caller's context variables."""
        context = contextvars.copy_context()
        context.run(CALLERS_LOOP.set, CALLERS_LOOP.get(asyncio.get_running_loop()))
        future = context.run(asyncio.run_coroutine_threadsafe, work, self._loop)
        return await asyncio.wrap_future(future)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Wait for the work. An interrupt cancels it."""
        if self.current:
            work.close()
            raise LeverframeError("This would wait for itself. Use `async_session` in a coroutine.")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    def close(self) -> None:
        """Cancel what is still running."""
        if self.alive:
            self._loop.call_soon_threadsafe(self._closing.set)
            if not self.current:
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
