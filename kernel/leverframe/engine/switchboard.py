"""The kernel's switches: checked, confirmed, journalled and kept across restarts."""

from dataclasses import asdict

from leverframe.config.document import unknown
from leverframe.core.errors import LeverframeError, UnconfirmedError
from leverframe.core.hooks import Hook
from leverframe.core.phases import PHASES
from leverframe.core.session import Session
from leverframe.core.switches import Board, Switch, Switches, Target
from leverframe.engine.clock import Clock
from leverframe.engine.roster import Roster
from leverframe.journal.writer import Journal


class Switchboard:
    def __init__(self, journal: Journal, clock: Clock) -> None:
        self._journal = journal
        self._clock = clock
        saved = journal.saved("switches") or ()
        self.switches = Switches(
            tuple(Switch(**{**each, "target": Target(**each["target"])}) for each in saved)
        )

    def board(self, session: Session | None = None) -> Board:
        if session is None:
            return self.switches.view(self._clock.wall())
        return self.switches.view(self._clock.wall(), session.id, session.started)

    def flip(self, switch: Switch) -> None:
        self.switches = self.switches.flip(switch, self._clock.wall())
        self._journal.save("switches", [asdict(each) for each in self.switches.flipped])

    def require_consent(self, switch: Switch, roster: Roster) -> None:
        """Raise, naming the protection lost, if the switch would silence a mandatory hook."""
        board = self.switches.view(self._clock.wall(), switch.session)
        plugins = dict.fromkeys(
            hook.plugin for hook in _protections(roster, board) if switch.target.covers(hook)
        )
        if plugins and switch.mode != "on":
            lost = (f"{name}: {roster.plugins[name].manifest.description}" for name in plugins)
            raise UnconfirmedError("\n".join(["This switches off mandatory protection.", *lost]))

    def unprotected(self, roster: Roster) -> list[str]:
        """The mandatory hooks that a switch silences, each with where and how."""
        now = self._clock.wall()
        scopes = {"", *(switch.session for switch in self.switches.flipped if switch.live(now))}
        silenced: dict[tuple[str, str], str] = {}
        for session in sorted(scopes):
            board = self.switches.view(now, session)
            for hook in _protections(roster, board):
                mode = roster.mode(hook, board)
                if mode != "on" and (hook.plugin, "") not in silenced:
                    how = "off" if mode == "off" else "in shadow"
                    where = f" for session {session[:8]}" if session else ""
                    silenced[hook.plugin, session] = f"{hook.plugin} is {how}{where}"
        return list(silenced.values())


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
