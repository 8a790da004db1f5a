"""What the engine needs from any way of calling hooks."""

from typing import Protocol

from leverframe.core.arrival import Arrival
from leverframe.core.chain import Call
from leverframe.core.context import Context

LOAD_TIMEOUT_S = 10


class WouldBlock(BaseException):
    """A hook that runs on the event loop asked for something slow.

    Only pure hooks run there, so it can start over on a thread.
    """


class Lease(Context, Protocol):
    """A hook's context, as its runner handles it."""

    inline: bool
    """True while slow facts must raise `WouldBlock`."""
    blocked: bool
    """Set when one did, in case the hook catches the exception."""
    waited_s: float
    """How long the call waited for a worker. It is no part of the hook's time."""

    @property
    def arrival(self) -> Arrival: ...

    def leave_loop(self) -> None:
        """Undo what the hook has done inline, so that it can start over."""


class Runner(Protocol):
    async def call(self, call: Call, lease: Lease) -> object:
        """The hook's reply, a `Raised` or a `BadReplyError`. Raises `TimeoutError` on time."""

    def close(self) -> None:
        """Let go of the plugin's code."""
