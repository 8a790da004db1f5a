"""Keeping deadlines and retention true when the wall clock jumps.

Holds and breakers run on the steady clock. Timed switches, grants and records outlive the process,
so they have to go by the wall's. Set back, it would lengthen them, so they are moved back with it.
A leap ahead cannot be told from a sleep or a long stop. It ends them early, which is safe, and
retention takes it for no time at all.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leverframe.engine.kernel import Kernel

_JUMP_S = 2
_LEAP_S = 3600
_MAX_LEAPS = 1000


class Timekeeper:
    def __init__(self, kernel: "Kernel") -> None:
        self._kernel = kernel
        self._wall, self._steady = kernel.clock.wall, kernel.clock.steady
        self._offset = (kernel.journal.last_time() or self._wall()) - self._steady()
        self._leaps: list[list[float]] = kernel.journal.saved("leaps") or []
        """The start and the end of each, in order."""

    def now(self) -> float:
        """The wall's time, once any jump since the last call has been allowed for."""
        earliest, now, latest = self._steady(), self._wall(), self._steady()
        # Another thread may have run between the readings.
        if not now - latest - _JUMP_S < self._offset < now - earliest + _JUMP_S:
            jump_s, self._offset = now - latest - self._offset, now - latest
            self._allow_for(jump_s, now)
        return now

    def ago(self, seconds: float) -> float:
        """The time that long ago, not counting any leap of over a quarter of it."""
        moment = self.now() - seconds
        for start, end in reversed(self._leaps):
            if moment < end and end - start > seconds / 4:
                moment -= end - start
        return moment

    def _allow_for(self, jump_s: float, now: float) -> None:
        kernel = self._kernel
        for approval in kernel.holds.pending:
            approval.expires += jump_s
        if jump_s < 0:
            kernel.switchboard.shift(jump_s)
            kernel.grants.shift(jump_s)
            self._keep([[start, min(end, now)] for start, end in self._leaps if start < now])
            # Its record is also what keeps the next start from seeing the same jump.
            text = f"The clock went back by {-jump_s:,.0f} s. Timed switches went back with it."
            kernel.recorder.note("action", text, command="clock")
        elif jump_s > _LEAP_S:
            self._keep([*self._leaps, [now - jump_s, now]])

    def _keep(self, leaps: list[list[float]]) -> None:
        self._leaps = leaps[-_MAX_LEAPS:]
        self._kernel.journal.save("leaps", self._leaps)
