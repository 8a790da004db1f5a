"""How much a door takes in at once, so that the kernel runs out of neither files nor memory."""

import contextlib
import resource
from typing import Protocol

MAX_CONNECTIONS = 4000
MAX_LARGE_BYTES = 128 << 20


class Guest(Protocol):
    @property
    def idle(self) -> bool: ...

    def hang_up(self) -> object: ...


class Room:
    def __init__(self, connections: int = MAX_CONNECTIONS) -> None:
        self.connections = connections
        self._guests: dict[Guest, int] = {}
        """The oldest first, each with the bytes of its large requests."""
        self._claimed = 0

    @classmethod
    def within_file_limit(cls) -> "Room":
        """Raises the process's limit if it may. The room gets half of it at most."""
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = min(each for each in (2 * MAX_CONNECTIONS, hard) if each != resource.RLIM_INFINITY)
        if 0 <= soft < wanted:
            with contextlib.suppress(ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            wanted = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        return cls(wanted // 2)

    @property
    def overrun(self) -> bool:
        """Whether even those that only wait to be refused are too many."""
        return len(self._guests) > self.connections * 1.25

    def enter(self, guest: Guest) -> str:
        """Why its request will be refused, if it will. An idle guest makes way first."""
        self._guests[guest] = 0
        if len(self._guests) <= self.connections:
            return ""
        if idle := next((each for each in self._guests if each.idle), None):
            idle.hang_up()
            return ""
        return f"{self.connections:,} requests are open already, which is the limit; try again"

    def leave(self, guest: Guest) -> None:
        self._claimed -= self._guests.pop(guest, 0)

    def claim(self, guest: Guest, size: int) -> str:
        """Set bytes aside, or say why not."""
        if guest not in self._guests or self._claimed + size > MAX_LARGE_BYTES:
            limit = f"{MAX_LARGE_BYTES >> 20} MiB"
            return f"too many large requests came at once (the limit is {limit} in all); try again"
        self._guests[guest] += size
        self._claimed += size
        return ""

    def release(self, guest: Guest, size: int) -> None:
        if guest in self._guests:
            self._guests[guest] -= size
            self._claimed -= size
