"""The kernel's switches: checked, confirmed, journalled and kept across restarts."""

from collections import deque
from collections.abc import Iterable
from dataclasses import asdict, replace

from pydantic import ConfigDict, TypeAdapter

from leverframe.config.document import unknown
from leverframe.core.errors import LeverframeError, UnconfirmedError
from leverframe.core.hooks import Hook
from leverframe.core.ids import short_id
from leverframe.core.phases import PHASES
from leverframe.core.session import Session
from leverframe.core.switches import Board, Mode, Switch, Switches, Target
from leverframe.engine.clock import Clock
from leverframe.engine.roster import Roster
from leverframe.journal.writer import Journal

# Unnoticed, damage would fail every later decision, or widen a target to everything.
_SAVED = TypeAdapter(tuple[Switch, ...], config=ConfigDict(extra="forbid"))


class Switchboard:
    def __init__(self, journal: Journal, clock: Clock) -> None:
        self._journal = journal
        self._clock = clock
        self._undoable: deque[tuple[Switch, Switches]] = deque(maxlen=50)
        self.switches = Switches(_SAVED.validate_python(journal.saved("switches") or ()))

    def board(self, session: Session | None = None) -> Board:
        if session is None:
            return self.switches.view(self._clock.wall())
        return self.switches.view(self._clock.wall(), session.id, session.started)

    def flip(self, switch: Switch) -> None:
        self._set(self.switches.flip(switch, self._clock.wall()))

    def shift(self, seconds: float) -> None:
        """Move the end of each timed switch."""
        self._undoable = deque(
            ((switch, before.shifted(seconds)) for switch, before in self._undoable),
            self._undoable.maxlen,
        )
        self._set(self.switches.shifted(seconds))

    def operate(self, switch: Switch, roster: Roster, confirmed: bool) -> None:
        """Flip a switch for the operator, who can undo it."""
        for each in (switch, lowest := _lowest(switch)):
            require_unlocked(each, filter(switch.target.covers, roster.hooks), roster)
        if not confirmed and lowest.mode != "on":
            board = self.switches.view(self._clock.wall(), switch.session)
            covered = filter(switch.target.covers, _protections(roster, board))
            _require_consent(covered, roster)
        self._undoable.append((switch, self.switches))
        self.flip(switch)

    def forget(self, plugin: str) -> None:
        """A plugin that is installed under the same name later starts afresh."""
        kept = (each for each in self.switches.flipped if each.target.plugin != plugin)
        self._undoable.clear()
        self._set(Switches(tuple(kept)))

    def undo(self, roster: Roster, confirmed: bool) -> Switch:
        """Put the switches back as they were before the operator's last one, and return it."""
        if not self._undoable:
            raise LeverframeError("There is no switch to undo.")
        switch, before = self._undoable[-1]
        if not confirmed:
            lost = (
                self._silenced(before, roster).keys() - self._silenced(self.switches, roster).keys()
            )
            _require_consent((hook for hook, _ in lost), roster)
        self._undoable.pop()
        self._set(before)
        return switch

    def unprotected(self, roster: Roster) -> list[str]:
        """The mandatory hooks that a switch silences, each with where and how."""
        lines: dict[tuple[str, str], str] = {}
        shares = [each.target for each in self.board().switches if each.share < 1]
        for (hook, session), mode in self._silenced(self.switches, roster).items():
            if (hook.plugin, "") not in lines:
                how = "off" if mode == "off" else "in shadow"
                where = f" for session {short_id(session)}" if session else ""
                if any(target.covers(hook) for target in shares):
                    where = where or " for a share of the sessions"
                lines[hook.plugin, session] = f"{hook.plugin} is {how}{where}"
        return list(lines.values())

    def _silenced(self, switches: Switches, roster: Roster) -> dict[tuple[Hook, str], Mode]:
        now = self._clock.wall()
        sessions = {"", *(switch.session for switch in switches.flipped if switch.live(now))}
        boards = {session: switches.view(now, session) for session in sorted(sessions)}
        boards[""] = Board(tuple(map(_lowest, boards[""].switches)))
        return {
            (hook, session): mode
            for session, board in boards.items()
            for hook in _protections(roster, board)
            if (mode := roster.mode(hook, board)) != "on"
        }

    def _set(self, switches: Switches) -> None:
        self.switches = switches
        self._journal.save("switches", [asdict(each) for each in switches.flipped])


def require_unlocked(switch: Switch, covered: Iterable[Hook], roster: Roster) -> None:
    """Refuse a switch that would not do all that it says, because a lock stands against it."""
    for hook in covered if roster.locks else ():
        lock = roster.lock_on(hook)
        # Switching everything on must stay possible, whatever is locked off.
        if lock and lock.mode != switch.mode and (switch.mode != "on" or switch.target != Target()):
            how = "in shadow" if lock.mode == "shadow" else lock.mode
            raise LeverframeError(
                f"The admin policy locks {lock.target} {how}. Nothing was changed. "
                "Switch something narrower, or ask whoever keeps policy.toml."
            )


def _lowest(switch: Switch) -> Switch:
    """The switch as the least protected session gets it."""
    return replace(switch, mode="off") if switch.share < 1 else switch


def _require_consent(silenced: Iterable[Hook], roster: Roster) -> None:
    if plugins := sorted({hook.plugin for hook in silenced}):
        lost = (f"{name}: {roster.plugins[name].manifest.description}" for name in plugins)
        raise UnconfirmedError("\n".join(["This switches off mandatory protection.", *lost]))


def _protections(roster: Roster, board: Board) -> list[Hook]:
    """The mandatory hooks, less those of plugins that are off by default and were left so."""
    started = Board(tuple(each for each in board.switches if each.mode == "on"))
    return [hook for hook in roster.hooks if hook.mandatory and roster.mode(hook, started) == "on"]


def checked_target(roster: Roster, plugin: str, phase: str, hook: str) -> Target:
    """The target that the operator means. A hook can be named alone, or as `plugin/hook`."""
    if "/" in hook and not plugin:
        plugin, _, hook = hook.partition("/")
    if plugin and plugin not in roster.plugins:
        raise LeverframeError(unknown("plugin", plugin, roster.plugins))
    if phase and phase not in PHASES:
        raise LeverframeError(unknown("phase", phase, PHASES))
    mine = [each for each in roster.hooks if plugin in ("", each.plugin)]
    if hook:
        owners = sorted({each.plugin for each in mine if each.name == hook})
        if not owners:
            raise LeverframeError(unknown("hook", hook, {each.name: None for each in mine}))
        if len(owners) > 1:
            raise LeverframeError(f"{' and '.join(owners)} each have a `{hook}`. Name the plugin.")
        plugin = owners[0]
    target = Target(plugin, phase, hook)
    if plugin and phase and not any(map(target.covers, mine)):
        raise LeverframeError(f"{Target(plugin, '', hook)} has no hook in {phase}.")
    return target
