"""Switches: which hooks are on, off or in shadow, for whom, and until when.

Where one switch's target lies inside another's, the later switch holds for the hooks they share.
Where targets only cross, as a phase and a plugin do, the one that turns more off holds. A timed
switch covers the earlier ones, which hold again when it ends.
"""

import hashlib
from dataclasses import dataclass, replace
from typing import Literal

from leverframe.core.hooks import Hook

Mode = Literal["on", "shadow", "off"]
_QUIETNESS = {"on": 0, "shadow": 1, "off": 2}


@dataclass(frozen=True, slots=True)
class Target:
    """A set of hooks. An empty field matches any, so `Target()` is everything."""

    plugin: str = ""
    phase: str = ""
    hook: str = ""

    def __str__(self) -> str:
        who = "/".join(filter(None, (self.plugin, self.hook)))
        return " in ".join(filter(None, (who, self.phase))) or "everything"

    def covers(self, hook: Hook) -> bool:
        return (
            self.plugin in ("", hook.plugin)
            and self.phase in ("", hook.phase.name)
            and self.hook in ("", hook.name)
        )

    def contains(self, other: "Target") -> bool:
        return (
            self.plugin in ("", other.plugin)
            and self.phase in ("", other.phase)
            and self.hook in ("", other.hook)
        )


@dataclass(frozen=True, slots=True)
class Switch:
    target: Target
    mode: Mode
    session: str = ""
    """Empty for all sessions."""
    until: float | None = None
    sessions_after: float = 0
    """It leaves sessions that started before this time alone."""
    share: float = 1
    """The part of all sessions that get `mode`. The rest have the target off."""

    def dealt_to(self, session: str) -> "Switch":
        """A session always draws the same lot, so a larger share keeps all who had the smaller."""
        if self.share == 1 or not session:
            return self
        lot = hashlib.sha256(f"{self.target}:{session}".encode()).digest()[:8]
        return self if int.from_bytes(lot) < self.share * 2**64 else replace(self, mode="off")

    def live(self, now: float) -> bool:
        return self.until is None or now < self.until

    def replaces(self, earlier: "Switch") -> bool:
        """Whether `earlier` can never matter again."""
        if self.session not in ("", earlier.session) or self.sessions_after:
            return False
        if self.until is not None:
            return self.target == earlier.target and (earlier.until or self.until + 1) <= self.until
        # A switch that started an off-by-default plugin outlives wider ones.
        starts_plugin = earlier.mode != "off" and earlier.target.plugin and not self.target.plugin
        return self.target.contains(earlier.target) and not starts_plugin


@dataclass(frozen=True, slots=True)
class Switches:
    """Immutable, so a dispatch finishes with the switches that it began with."""

    flipped: tuple[Switch, ...] = ()

    def flip(self, switch: Switch, now: float) -> "Switches":
        kept = (old for old in self.flipped if old.live(now) and not switch.replaces(old))
        return Switches((*kept, switch))

    def shifted(self, seconds: float) -> "Switches":
        moved = (replace(each, until=each.until and each.until + seconds) for each in self.flipped)
        return Switches(tuple(moved))

    def view(self, now: float, session: str = "", started: float | None = None) -> "Board":
        """The switches that hold for one session, or for a new one if none is named."""
        return Board(
            tuple(
                switch.dealt_to(session)
                for switch in self.flipped
                if switch.live(now)
                and switch.session in ("", session)
                and (now if started is None else started) >= switch.sessions_after
            )
        )


@dataclass(frozen=True, slots=True)
class Board:
    switches: tuple[Switch, ...]

    @property
    def arms(self) -> dict[str, str]:
        """The mode drawn in each split that no later switch has put aside."""
        return {
            f"{switch.target} in {switch.share * 100:g}%": switch.mode
            for index, switch in enumerate(self.switches, 1)
            if switch.share < 1
            and not any(later.target.contains(switch.target) for later in self.switches[index:])
        }

    def mode(self, hook: Hook, on_by_default: bool) -> Mode:
        covering = [switch for switch in self.switches if switch.target.covers(hook)]
        if not on_by_default and not any(s.target.plugin and s.mode != "off" for s in covering):
            return "off"
        return _resolve(covering)

    def mode_of(self, target: Target) -> Mode:
        """The position of the switch for a whole target, whatever hooks it holds."""
        return _resolve([switch for switch in self.switches if switch.target.contains(target)])


def _resolve(switches: list[Switch]) -> Mode:
    mode: Mode = "on"
    for index, switch in enumerate(switches):
        overridden = any(
            later.target.contains(switch.target) or switch.target.contains(later.target)
            for later in switches[index + 1 :]
        )
        if not overridden and _QUIETNESS[switch.mode] > _QUIETNESS[mode]:
            mode = switch.mode
    return mode
