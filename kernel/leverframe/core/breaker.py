"""A circuit breaker for one hook.

Closed, it counts failures in a row and opens at the threshold. Open, it turns calls away until its
wait has passed, then admits one trial and is half-open. A trial that succeeds closes it; one that
fails opens it for twice as long. Forced open, it stays so until the operator resets it.

A call that is turned away gets the hook's failure policy, so an open breaker never opens a gate.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum


class State(StrEnum):
    CLOSED = "closed"
    OPEN = "open"
    HALF_OPEN = "half-open"
    FORCED_OPEN = "forced-open"


class Signal(StrEnum):
    TRIP = "trip"
    TRIAL = "trial"
    SUCCESS = "success"
    ABANDON = "abandon"
    FORCE = "force"
    RESET = "reset"


_TRANSITIONS: Mapping[tuple[State, Signal], State] = {
    (State.CLOSED, Signal.TRIP): State.OPEN,
    (State.OPEN, Signal.TRIAL): State.HALF_OPEN,
    (State.HALF_OPEN, Signal.SUCCESS): State.CLOSED,
    (State.HALF_OPEN, Signal.TRIP): State.OPEN,
    (State.HALF_OPEN, Signal.ABANDON): State.OPEN,
    **{(state, Signal.FORCE): State.FORCED_OPEN for state in State},
    **{(state, Signal.RESET): State.CLOSED for state in State},
}


@dataclass(frozen=True, slots=True)
class Limits:
    threshold: int = 5
    wait_s: float = 10
    max_wait_s: float = 300


@dataclass(slots=True)
class Breaker:
    limits: Limits
    state: State = State.CLOSED
    failures: int = 0
    trips: int = 0
    """How often it has opened since it was last closed."""
    retry_at: float = 0
    last_error: str = ""

    def admit(self, now: float) -> bool:
        return self.state is State.CLOSED or (now >= self.retry_at and self._move(Signal.TRIAL))

    def succeed(self) -> None:
        if self.state is State.CLOSED or self._move(Signal.SUCCESS):
            self.failures = self.trips = 0

    def fail(self, error: str, now: float) -> None:
        self.failures += 1
        self.last_error = error
        due = self.state is State.HALF_OPEN or self.failures >= self.limits.threshold
        if due and self._move(Signal.TRIP):
            wait_s = self.limits.wait_s * 2 ** min(self.trips, 32)
            self.retry_at = now + min(wait_s, self.limits.max_wait_s)
            self.trips += 1

    def abandon(self) -> None:
        """The call ended without showing whether the hook works."""
        self._move(Signal.ABANDON)

    def try_now(self) -> None:
        self.retry_at = 0

    def force_open(self) -> None:
        self._move(Signal.FORCE)

    def reset(self) -> None:
        self._move(Signal.RESET)
        self.failures = self.trips = 0

    def _move(self, signal: Signal) -> bool:
        target = _TRANSITIONS.get((self.state, signal))
        self.state = target or self.state
        return target is not None
