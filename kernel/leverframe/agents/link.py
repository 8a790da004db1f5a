"""The seam between a session and a kernel: an arrival goes in, and a ruling comes out."""

from collections.abc import Coroutine
from typing import Any, Protocol, TypeVar

from leverframe.core.arrival import Arrival
from leverframe.core.errors import LeverframeError
from leverframe.core.ruling import Ruling

T = TypeVar("T")


class NoAnswerError(LeverframeError):
    """The kernel gave no ruling. The message is the cause, as a sentence."""


class Link(Protocol):
    """Safe to use from any thread and any event loop."""

    def decide(self, arrival: Arrival) -> Ruling:
        """Raises `NoAnswerError`."""

    async def decide_async(self, arrival: Arrival) -> Ruling:
        """The same. Cancelling it withdraws a call that is held."""

    async def holds(self, session: str, call: str) -> bool:
        """Whether this call is waiting for a person."""

    def records(self, limit: int) -> list[Any]:
        """The newest records, oldest first."""

    def close(self) -> None: ...


def complete(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that blocks instead of suspending, and so needs no event loop.

    It lets one piece of code serve both the sync and the async form.
    """
    try:
        work.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    work.close()
    raise RuntimeError("a blocking step tried to suspend")
