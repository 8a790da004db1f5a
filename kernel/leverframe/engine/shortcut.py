"""Passing a tool call on the caller's own thread, for a kernel inside an agent's process.

Reaching the kernel's loop costs far more than plain, pure hooks do, and most calls get no word from
any. So this tries those hooks first. At the first sign of anything else (a verdict, an error, a
slow fact, an overrun) it undoes what they did, and the call takes the usual way from its start.
"""

import functools
import itertools
import time
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from leverframe.core.arrival import Arrival
from leverframe.core.breaker import State
from leverframe.core.chain import Reply, describe
from leverframe.core.events import ToolCall
from leverframe.core.hooks import Hook
from leverframe.core.outcome import NO_OBJECTION, Outcome
from leverframe.core.records import DecisionBody
from leverframe.core.report import describe_decision
from leverframe.core.ruling import GO_ON
from leverframe.engine.context import HookContext, Scene
from leverframe.engine.driver import LONGEST_INLINE_MS
from leverframe.engine.kernel import Kernel
from leverframe.engine.memories import memory_write
from leverframe.engine.roster import Plugin
from leverframe.engine.sessions import LiveSession
from leverframe.journal.memory import MemoryJournal
from leverframe.runners.local import LocalRunner

_PHASES = ("tool.call.before", "tool.execute.before")


class _Leg(NamedTuple):
    """Hooks in a row that are so alike that they can share a context."""

    plugin: Plugin
    first: Hook
    functions: list[Callable[..., Any]]


class _Route(NamedTuple):
    live: LiveSession
    hooks: list[Hook]
    legs: list[_Leg]
    limit_s: float


class Shortcut:
    """Use it only while the kernel's loop stands still, and `forget` whenever that has run."""

    def __init__(self, kernel: Kernel, journal: MemoryJournal) -> None:
        self._kernel = kernel
        self._journal = journal
        self._routes: dict[tuple[str, str], _Route | None] = {}
        self.forget = self._routes.clear

    def passes(self, arrival: Arrival, call: ToolCall) -> bool:
        """If true, the call is counted and recorded. If not, nothing has changed."""
        if (key := (arrival.session, call.kind)) not in self._routes:
            self._routes[key] = self._route(arrival, call)
        if (route := self._routes[key]) is None or memory_write(call):
            return False
        kernel, live = self._kernel, route.live
        scene = Scene(kernel.home, self._journal, live, arrival, kernel.clock.wall())
        counts = live.state.events, live.state.usage
        live.state.hear(arrival, scene.time)
        times = None
        try:
            times = _in_silence(route, scene, call)
        finally:
            if times is None:
                live.state.events, live.state.usage = counts
        if times is None:
            return False
        live.history.begin(call.id, call.kind, call.name, call.subject, False)
        live.clear(call)
        kernel.sessions.save(live)
        body = functools.partial(_describe, arrival, route.hooks, times)
        self._journal.defer(scene.time, arrival.session, body)
        return True

    def _route(self, arrival: Arrival, call: ToolCall) -> _Route | None:
        kernel, roster = self._kernel, self._kernel.roster
        # Loading a session or its history, and noting a clock jump, use the loop's own journal.
        known = arrival.session in kernel.sessions and kernel.sessions.get(arrival.session)
        if not (known and known.recalled):
            return None
        live = kernel.sessions.enter(arrival, kernel.clock.wall())
        state, board = live.state, kernel.switchboard.board(live.state)
        plans = [roster.plan(phase, call, board) for phase in _PHASES]
        steps = [step for plan in plans for step in plan.deciders if not step[0].second_look]
        if (
            roster.unread
            or live.turn.locked()
            or state.abort
            or state.paused
            or state.waiting
            or live.set_up != (weakref.ref(roster), board.switches)
            or not all(hook.chooses_by_kind for phase in _PHASES for hook in roster.by_phase[phase])
            or any(plan.observers for plan in plans)
            or not all(mode == "on" and self._plain(hook) for hook, mode in steps)
        ):
            return None
        hooks = [hook for hook, _ in steps]
        legs = []
        for _, group in itertools.groupby(hooks, lambda h: (h.plugin, h.phase.name, h.timeout_ms)):
            alike = list(group)
            functions = [function for function in map(self._plain, alike) if function]
            legs.append(_Leg(roster.plugins[alike[0].plugin], alike[0], functions))
        limit_ms = min([LONGEST_INLINE_MS, *(hook.timeout_ms for hook in hooks)])
        return _Route(live, hooks, legs, limit_ms / 1000)

    def _plain(self, hook: Hook) -> Callable[..., Any] | None:
        """The hook's function, if it runs inline and has been sound lately."""
        plugin, breaker = self._kernel.roster.plugins[hook.plugin], self._kernel.breakers.of(hook)
        sound = breaker.state is State.CLOSED and not (breaker.failures or plugin.problem)
        inline = hook.pure and hook.name not in plugin.slow
        if sound and inline and isinstance(plugin.runner, LocalRunner):
            return plugin.runner.plain(hook.name)
        return None


def _in_silence(route: _Route, scene: Scene, call: ToolCall) -> list[float] | None:
    """The time before the first hook and after each, if all were in time and said nothing."""
    contexts, now, silent = [], time.perf_counter, False
    times = [now()]
    try:
        for plugin, first, functions in route.legs:
            contexts.append(context := HookContext(scene, plugin, first))
            for function in functions:
                if function(call, context) is not None or context.blocked:
                    return None
                times.append(now())
        silent = times[-1] - times[0] < route.limit_s
        return times if silent else None
    except (KeyboardInterrupt, SystemExit):  # Signal handlers raise these on this thread.
        raise
    except BaseException:  # noqa: BLE001 - the usual way records it
        return None
    finally:
        for context in reversed(contexts):
            if not silent:
                context.store.undo()
            context.cancelled = True


def _describe(arrival: Arrival, hooks: Sequence[Hook], times: Sequence[float]) -> DecisionBody:
    outcome, timings = Outcome(arrival.event, arrival.shape), dict.fromkeys(_PHASES, 0.0)
    for hook, (start, end) in zip(hooks, itertools.pairwise(times), strict=True):
        outcome.runs.append(run := describe(hook, Reply("ok", (end - start) * 1000)))
        timings[hook.phase.name] = round(timings[hook.phase.name] + run["duration_ms"], 3)
    return describe_decision(arrival, outcome, NO_OBJECTION, GO_ON, timings)
