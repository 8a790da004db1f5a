"""The breaker of each hook, with the records and alerts that its changes cause."""

from collections.abc import Callable

from leverframe.core.breaker import Breaker, Limits, State
from leverframe.core.hooks import Hook
from leverframe.core.switches import Switch, Target
from leverframe.engine.clock import Clock
from leverframe.engine.recorder import Recorder
from leverframe.engine.roster import Roster
from leverframe.engine.switchboard import Switchboard
from leverframe.journal.writer import Journal

TRIPS_BEFORE_ALERT = 3


class Breakers:
    def __init__(
        self, journal: Journal, recorder: Recorder, switchboard: Switchboard, clock: Clock
    ) -> None:
        self._journal = journal
        self._recorder = recorder
        self._switchboard = switchboard
        self._clock = clock
        self._limits = Limits()
        self.by_hook: dict[tuple[str, str], Breaker] = {
            (plugin, name): Breaker(self._limits, State.FORCED_OPEN)
            for plugin, name in journal.saved("forced-open") or ()
        }

    def of(self, hook: Hook) -> Breaker:
        key = (hook.plugin, hook.name)
        if key not in self.by_hook:
            self.by_hook[key] = Breaker(self._limits)
        return self.by_hook[key]

    def set_limits(self, limits: Limits) -> None:
        self._limits = limits
        for breaker in self.by_hook.values():
            breaker.limits = limits

    def forget(self, plugin: str) -> None:
        """New code starts with a clean record, but what the operator forced open stays so."""
        self.by_hook = {
            key: breaker
            for key, breaker in self.by_hook.items()
            if key[0] != plugin or breaker.state is State.FORCED_OPEN
        }

    def admit_trial(self, hook: Hook) -> bool:
        return self.change(hook, lambda breaker: breaker.admit(self._clock.steady()))

    def fail(self, hook: Hook, cause: str, roster: Roster) -> None:
        cause = self._journal.detector.mask(cause)[:500]
        opened = self.change(hook, lambda breaker: breaker.fail(cause, self._clock.steady()))
        if opened and self.of(hook).trips == TRIPS_BEFORE_ALERT:
            self._demote(hook, cause, roster)

    def change(self, hook: Hook, step: Callable[[Breaker], object]) -> bool:
        """Apply a step, record it if it moved the breaker, and return whether it did."""
        breaker = self.of(hook)
        before = breaker.state
        step(breaker)
        if breaker.state is before:
            return False
        cause = f": {breaker.last_error}" if breaker.state is State.OPEN else ""
        self._recorder.note(
            "breaker",
            f"The breaker of {hook} is {breaker.state}{cause}",
            plugin=hook.plugin,
            hook=hook.name,
            state=breaker.state,
        )
        if State.FORCED_OPEN in (before, breaker.state):
            forced = [key for key, each in self.by_hook.items() if each.state is State.FORCED_OPEN]
            self._journal.save("forced-open", forced)
        return True

    def _demote(self, hook: Hook, cause: str, roster: Roster) -> None:
        text = f"{hook} keeps failing: {cause}."
        hooks = [each for each in roster.hooks if each.plugin == hook.plugin]
        board = self._switchboard.board()
        guards = any(each.effect == "gate" or each.mandatory for each in hooks)
        # Shadow must not revive a hook that the operator switched off.
        running = [each for each in hooks if roster.mode(each, board) == "on"]
        if running and not guards:
            for each in running:
                target = Target(each.plugin, each.phase.name, each.name)
                self._switchboard.flip(Switch(target, "shadow", sessions_after=self._clock.wall()))
            text += (
                f" New sessions run it in shadow until `leverframe enable --plugin {hook.plugin}`."
            )
        self._recorder.alert(f"failing:{hook.plugin}", text)
