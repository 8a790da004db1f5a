"""Where the console gets its records and sends its commands."""

import asyncio
import queue
import threading
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar

from leverframe.client.control import Control, Subscription
from leverframe.core.records import Record

T = TypeVar("T")
_BACKLOG = 2000


class Source(Protocol):
    """A live kernel, or anything that answers as one would. The panels cannot tell which."""

    async def call(self, command: str, /, **arguments: object) -> Any:
        """As `Control.call`."""

    def follow(self, after: int) -> AsyncGenerator[list[Record], None]:
        """Batches of the records after an id. The first comes at once, and may be empty."""


class KernelSource:
    def __init__(self, control: Control, *, attends: bool) -> None:
        """While a source that `attends` is followed, the kernel holds asks for this console."""
        self._control = control
        self._attends = attends

    async def call(self, command: str, /, **arguments: object) -> Any:
        return await on_thread(lambda: self._control.call(command, **arguments))

    async def follow(self, after: int) -> AsyncGenerator[list[Record], None]:
        # When this is full the reader waits, and the kernel keeps its place in the journal.
        inbox: queue.Queue[Record] = queue.Queue(_BACKLOG)
        loop, arrived = asyncio.get_running_loop(), asyncio.Event()
        links: list[Subscription] = []
        closed = threading.Event()

        def read() -> None:
            with self._control.follow(after, console=self._attends) as records:
                links.append(records)
                if closed.is_set():
                    return
                loop.call_soon_threadsafe(arrived.set)
                for record in records:
                    if closed.is_set():
                        return
                    inbox.put(record)
                    if not arrived.is_set():
                        loop.call_soon_threadsafe(arrived.set)

        def take() -> list[Record]:
            return [inbox.get() for _ in range(inbox.qsize())]

        reading = on_thread(read)
        reading.add_done_callback(lambda _: arrived.set())
        try:
            while not reading.done():
                await arrived.wait()
                arrived.clear()
                if links:
                    yield take()
            reading.result()
            yield take()
        finally:
            closed.set()
            reading.cancel()
            for link in links:
                link.close()
            take()


def on_thread(work: Callable[[], T]) -> "asyncio.Future[T]":
    """On a daemon thread, so that a frozen kernel cannot keep the console from quitting."""
    result: Future[T] = Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work())
            except Exception as error:  # noqa: BLE001 - it is raised again where it is awaited
                result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(result)
