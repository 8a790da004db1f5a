"""The plugins that are loaded, and their hooks in order."""

import copy
import importlib.util
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from leverframe.core.events import Event
from leverframe.core.hooks import Hook, Tier
from leverframe.core.phases import PHASES
from leverframe.core.records import Lineup
from leverframe.core.switches import Board, Mode, Switch
from leverframe.plugins.manifest import Manifest
from leverframe.runners.runner import Runner

_MAX_PLANS = 2000


@dataclass(eq=False)
class Plugin:
    manifest: Manifest
    folder: Path
    tier: Tier
    settings: Mapping[str, Any]
    runner: Runner
    problem: str
    """Why its code did not load. Only its mandatory hooks are then kept, and each of them fails."""
    stamp: object
    """Changes when its files do."""
    installed: bool = False
    retired: bool = False
    slow: set[str] = field(default_factory=set)
    """The hooks whose last call was too long for the event loop."""

    def retire(self) -> None:
        self.retired = True
        self.runner.close()


class Plan(NamedTuple):
    """The hooks that an event meets in one phase, in order, each with the mode it is in."""

    deciders: tuple[tuple[Hook, Mode], ...]
    observers: tuple[tuple[Hook, Mode], ...]


class Roster:
    """Immutable, so a dispatch finishes with the hooks that it began with."""

    def __init__(
        self, plugins: Iterable[Plugin] = (), locks: tuple[Switch, ...] = (), unread: str = ""
    ) -> None:
        self.unread = unread
        """Why nobody knows which hooks belong here, if that is so. Gated events are refused."""
        self.locks = locks
        self.plugins = {plugin.manifest.name: plugin for plugin in plugins}
        declared = (
            hook
            for index, plugin in enumerate(self.plugins.values())
            for hook in plugin.manifest.declared_hooks(plugin.tier, index)
            if hook.mandatory or not plugin.problem
        )
        self.hooks = sorted(declared, key=lambda hook: hook.order)
        self.by_phase = {
            name: [hook for hook in self.hooks if hook.phase is phase]
            for name, phase in PHASES.items()
        }
        self._off_by_default = {
            name for name, plugin in self.plugins.items() if not plugin.manifest.on_by_default
        } - {lock.target.plugin for lock in locks}
        self._plans: dict[tuple[object, ...], Plan] = {}

    def plan(self, phase: str, event: Event, board: Board) -> Plan:
        key = (phase, (call := event.tool) and call.kind, board.switches)
        if plan := self._plans.get(key):
            return plan
        dormant = self.dormant(board)
        awake = [hook for hook in self.by_phase[phase] if hook.plugin not in dormant]
        steps = [(hook, self.mode(hook, board)) for hook in awake if hook.wants(event)]
        plan = Plan(
            tuple(step for step in steps if step[0].effect != "observe"),
            tuple(step for step in steps if step[0].effect == "observe"),
        )
        if all(hook.chooses_by_kind for hook in awake):
            if len(self._plans) >= _MAX_PLANS:
                self._plans.clear()
            self._plans[key] = plan
        return plan

    def without(self, unwanted: Callable[[Hook], bool]) -> "Roster":
        """The same plugins, but no event meets those hooks."""
        fewer = copy.copy(self)
        fewer.by_phase = {
            name: [hook for hook in hooks if not unwanted(hook)]
            for name, hooks in self.by_phase.items()
        }
        fewer._plans = {}
        return fewer

    def dormant(self, board: Board) -> set[str]:
        """The plugins that nobody has switched on. They cost an event nothing, not even a line."""
        started = (switch.target.plugin for switch in board.switches if switch.mode != "off")
        return self._off_by_default.difference(started)

    def lineup(self, board: Board) -> Lineup:
        modes: dict[Mode, set[str]] = {"on": set(), "shadow": set(), "off": set()}
        for hook in self.hooks:
            modes[self.mode(hook, board)].add(f"{hook.plugin}/{hook.name}")
        return Lineup(on=sorted(modes["on"]), shadow=sorted(modes["shadow"]), arms=board.arms)

    def lock_on(self, hook: Hook) -> Switch | None:
        """A lock that names no plugin leaves alone those that are off by default."""
        optional = hook.plugin in self._off_by_default
        locks = (
            lock for lock in self.locks if lock.target.plugin or not optional or lock.mode == "off"
        )
        return next((lock for lock in locks if lock.target.covers(hook)), None)

    def mode(self, hook: Hook, board: Board) -> Mode:
        if self.locks and (lock := self.lock_on(hook)):
            return lock.mode
        return board.mode(hook, self.plugins[hook.plugin].manifest.on_by_default)


def bundled_folder() -> Path:
    """Found without importing it, because the kernel depends on no plugin."""
    spec = importlib.util.find_spec("leverframe_plugins")
    assert spec is not None
    return Path(spec.origin or "").parent
