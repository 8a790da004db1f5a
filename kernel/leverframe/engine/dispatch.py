"""One host event on its way through the kernel: phases, holds, ruling, commit."""

import asyncio
import time
import weakref
from collections.abc import Generator
from dataclasses import replace
from typing import TYPE_CHECKING

from leverframe.core.arrival import Arrival
from leverframe.core.chain import Call, Reply, run_chain
from leverframe.core.events import Event
from leverframe.core.hooks import Hook
from leverframe.core.outcome import KERNEL, OPERATOR, Outcome, Stance
from leverframe.core.phases import PHASES
from leverframe.core.records import DecisionBody
from leverframe.core.report import describe_decision, describe_detail
from leverframe.core.ruling import GO_ON, Ruling, for_the_user, rule
from leverframe.core.sequence import event_for, phases_raised
from leverframe.core.switches import Mode
from leverframe.core.verdicts import REFUSALS
from leverframe.engine.asking import ask_operator
from leverframe.engine.context import Scene
from leverframe.engine.driver import call_hook
from leverframe.engine.memories import memory_write
from leverframe.engine.roster import Plan
from leverframe.engine.sessions import LiveSession
from leverframe.journal.recovery import way_out

if TYPE_CHECKING:
    from leverframe.engine.kernel import Kernel

# A hold ends this long before the host would give up by itself.
_MARGIN_S = 30
_WITHDRAWN = Stance("deny", KERNEL, "The host stopped waiting for the answer.", "withdrawn")
# What a fault of the kernel's own refuses. Not a change of settings: `disconnect` is one.
_GATED = {name for name in PHASES if PHASES[name].refusal in ("deny", "abort")} - {"config.change"}
_RAISED = {name: [PHASES[each] for each in phases_raised(name)] for name in PHASES}
_DECIDING = {name: [each for each in _RAISED[name] if each.deciding] for name in PHASES}
_OBSERVED = {name: [each for each in _RAISED[name] if not each.deciding] for name in PHASES}


class Dispatch:
    def __init__(self, kernel: "Kernel", live: LiveSession, arrival: Arrival) -> None:
        self._kernel = kernel
        self._session = live.state
        self._phase = PHASES[arrival.phase]
        self._deadline = time.monotonic() + max(
            arrival.timeout_s - _MARGIN_S, arrival.timeout_s / 2
        )
        self._notice = ""
        self.arrival = arrival
        self.scene = Scene(kernel.home, kernel.journal, live, arrival, kernel.clock.wall())
        self.outcome = Outcome(
            live.state.hear(arrival, self.scene.time),
            arrival.shape,
            arrival.agent,
            lambda stance, event: kernel.grants.lifting(stance, event, live.state),
        )
        self._place = live.state.events
        self.roster = kernel.roster
        self.timings: dict[str, float] = {}
        self.observers: list[tuple[Hook, Mode, Event]] = []
        self.id: int | None = None
        """The decision's record, once it is committed."""

    async def run(self) -> tuple[Ruling, DecisionBody]:
        try:
            if self._session.paused:
                await self._wait_while_paused()
            async with self.scene.live.turn:
                await self._run_phases()
            stance = await self._resolve()
        except asyncio.CancelledError:
            await asyncio.shield(self._commit(_WITHDRAWN, self._ruling(_WITHDRAWN)))
            raise
        if self._session.waiting and stance.kind not in REFUSALS:
            self._deliver()
        self._observe_rest()
        ruling = self._ruling(stance)
        body = await self._commit(stance, ruling)
        if self.id is None and self._phase.name in _GATED:
            return self._refuse_unrecorded(body)
        return ruling, body

    async def _run_phases(self) -> None:
        outcome = self.outcome
        self.roster = self._kernel.roster
        self._board = self._kernel.switchboard.board(self._session)
        if self._session.abort and self._phase.deciding:
            outcome.take(latched := replace(self._session.abort, phase=""))
            if "abort" in self.arrival.can:
                self._session.abort = latched
            # What has already run still passes through its hooks, redaction above all.
            refuses = self._phase.refusal not in (None, "withhold")
            outcome.stopped = refuses or self._phase.forces_turn
        if self.roster.unread and self._phase.name in _GATED:
            outcome.stop(Stance("deny", KERNEL, self.roster.unread, "unread-settings", "high"))
        for phase in _DECIDING[self._phase.name]:
            if event := event_for(phase.name, outcome, memory_write):
                started, reached = time.perf_counter(), not (outcome.stopped and self.timings)
                plan = self.roster.plan(phase.name, event, self._board)
                if plan.deciders:
                    await self._run_chain(run_chain(phase, event, plan.deciders, outcome))
                if reached:
                    self._note_observers(plan, outcome.event if phase.fields else event)
                    self.timings[phase.name] = round((time.perf_counter() - started) * 1000, 3)
        if outcome.lifted and outcome.lead.kind not in REFUSALS:
            self._kernel.grants.spend(outcome.lifted.values())
        # An abort that was latched before has no phase, and may have been released meanwhile.
        if outcome.lead.kind == "abort" and (outcome.lead.phase or self._session.abort):
            self._kernel.abort(self.scene.live, outcome.lead)
        if self.scene.live.set_up != (set_up := (weakref.ref(self.roster), self._board.switches)):
            self.scene.live.set_up, outcome.lineup = set_up, self.roster.lineup(self._board)
        if not self._session.abort:
            self._session.enqueue(outcome.directives)

    async def _run_chain(self, chain: Generator[Call, Reply, None]) -> None:
        scene, roster, breakers = self.scene, self.roster, self._kernel.breakers
        try:
            call = next(chain)
            while True:
                call = chain.send(await call_hook(call, scene, roster, breakers))
        except StopIteration:
            return

    def _observe_rest(self) -> None:
        for phase in _OBSERVED[self._phase.name]:
            if event := event_for(phase.name, self.outcome, memory_write):
                self._session.enter(phase.name)
                self.timings[phase.name] = 0
                self._note_observers(self.roster.plan(phase.name, event, self._board), event)

    def _note_observers(self, plan: Plan, event: Event) -> None:
        for hook, mode in plan.observers:
            self.observers.append((hook, mode, event))

    async def _resolve(self) -> Stance:
        """What stands once a person has had their say, and abort and pause are checked again."""
        stance = self.outcome.lead
        if stance.kind == "ask":
            left_s = self._deadline - time.monotonic()
            stance = await ask_operator(self._kernel, self.scene, self.outcome, left_s)
        if self._session.paused and stance.kind not in REFUSALS:
            await self._wait_while_paused()
        if self._session.abort and self._phase.deciding and stance.kind != "abort":
            return self._session.abort
        return self.outcome.lead if self.outcome.lead.kind in REFUSALS else stance

    async def _wait_while_paused(self) -> None:
        session, outcome = self._session, self.outcome
        while session.paused and self._phase.name == "tool.call.before" and not session.abort:
            try:
                # Not `wait_for`, whose task would start too late for a resume that is already due.
                async with asyncio.timeout(self._deadline - time.monotonic()):
                    await self.scene.live.steered.wait()
            except TimeoutError:
                reason = (
                    f"The session is paused. The user can run `leverframe resume {session.id}`."
                )
                outcome.stop(Stance("deny", OPERATOR, reason, "paused"))
                return

    def _deliver(self) -> None:
        """Hand over the agent's next directive, if the host can pass one on here."""
        session, agent = self._session, self.arrival.agent
        able = "inject" in self.arrival.can
        if self._phase.forces_turn:
            # Where no turn can be forced, a gate that wants one is unsatisfied at once.
            cap = self._kernel.forced_turn_cap if able else lambda _: 0
            for capped in session.drop_capped(agent, cap):
                self.outcome.unsatisfied.append(capped.by)
                turns = session.forced_turns.get(agent, 0)
                session.fault = f"gate unsatisfied: {capped.by} still says: {capped.text}"
                self._notice = f"Leverframe, after {turns} forced turns: {session.fault}"
                self._kernel.recorder.alert(f"unsatisfied:{session.id}", self._notice, session.id)
        if able:
            self.outcome.delivered = session.deliver(agent, self._phase.forces_turn)

    def _ruling(self, stance: Stance) -> Ruling:
        ruling = rule(stance, self.outcome, self.arrival.can, self._session.id)
        notice = "\n".join(filter(None, (self._notice, *for_the_user(self.outcome))))
        if not (ruling.reason or ruling.context or notice):
            return ruling
        mask = self._kernel.journal.detector.mask
        context = tuple(map(mask, ruling.context))
        return replace(ruling, reason=mask(ruling.reason), context=context, notice=mask(notice))

    async def _commit(self, stance: Stance, ruling: Ruling) -> DecisionBody:
        body = describe_decision(self.arrival, self.outcome, stance, ruling, self.timings)
        detail = describe_detail(
            self._phase, self.outcome, ruling, self.scene.answers, self._place, self._session.usage
        )
        self._session.note_badges(self.outcome.runs, self._kernel.journal.detector.mask)
        self._session.refused += ruling.verdict in REFUSALS
        self._kernel.sessions.save(self.scene.live, counts_only=self._is_routine(ruling))
        self.id = await self._kernel.commit(self.scene, "decision", body, detail)
        return body

    def _is_routine(self, ruling: Ruling) -> bool:
        """Whether the event has changed nothing of its session that a later ruling rests on."""
        return (
            ruling is GO_ON
            and self._phase.name.startswith(("tool.", "model."))
            and self._session.events > 1
            and not (self.outcome.directives or self.arrival.wakeups)
        )

    def _refuse_unrecorded(self, body: DecisionBody) -> tuple[Ruling, DecisionBody]:
        if self.outcome.delivered:
            self._session.undeliver(self.outcome.delivered)
            self.outcome.delivered = None
        error = self._kernel.journal.error
        reason = (
            f"Its journal cannot be written ({error}), and nothing runs unrecorded. "
            f"{way_out(error, self._kernel.home)} It then recovers by itself. "
            f"To work without it: `leverframe disconnect {self.arrival.host}`."
        )
        ruling = self._ruling(self._session.abort or Stance("deny", KERNEL, reason))
        return ruling, body | {"applied": ruling.verdict}
