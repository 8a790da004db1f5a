"""One recorded event on its way through the chain again.

A pure hook is rerun. Where that is impossible or in doubt its record stands, provided that neither
the hook nor what it is shown has changed. Failing that, its answer is an estimate or is left out.
"""

import contextlib
import json
from collections import Counter
from typing import Any

from leverframe.analysis.rerun.context import Evidence, RerunContext, todays_disk
from leverframe.analysis.rerun.past import ESTIMATES, Doubt, Past
from leverframe.analysis.rerun.recorded import Recorded, stored
from leverframe.analysis.rerun.set_up import SetUp
from leverframe.core.chain import Call, Reply, run_chain
from leverframe.core.events import Event
from leverframe.core.hooks import Hook
from leverframe.core.outcome import Outcome, Stance
from leverframe.core.phases import PHASES, Phase
from leverframe.core.records import FAILURES, HookRun
from leverframe.core.sequence import event_for, phases_raised
from leverframe.core.switches import Mode
from leverframe.engine.context import Scene
from leverframe.engine.driver import attempt
from leverframe.engine.memories import memory_write
from leverframe.journal.reader import Reader

PATIENCE_MS = 5000
"""A rerun yields to live work and asks a cold disk, so a hook's own timeout would cut it short."""
_MOST_TIMEOUTS = 3
_SILENCE = Reply("ok")
_OBSERVATION = """
    SELECT id, body, detail FROM (
        SELECT id, kind, body, detail FROM records WHERE session = ?1 AND id > ?2
        ORDER BY id LIMIT 1000
    ) WHERE kind = 'observation' AND json_extract(body, '$.decision') = ?2
        AND json_extract(body, '$.run.plugin') = ?3 AND json_extract(body, '$.run.hook') = ?4
"""


class Rerunner:
    def __init__(self, journal: Reader, set_up: SetUp) -> None:
        self.journal = journal
        self.set_up = set_up
        self.today = todays_disk()
        self.deciding = {
            hook.plugin for hook in set_up.roster.hooks if hook.pure and hook.effect != "observe"
        }
        """The plugins whose observers matter, since they can store what a rerun reads."""
        self.timeouts: Counter[str] = Counter()
        """By hook, since its last answer. One that keeps hanging is called no more."""

    async def rerun(self, past: Past, recorded: Recorded, stopped: bool = False) -> "Rerun":
        """`stopped`: no hook is to run, as in a session that is aborted."""
        self.set_up.go_to(recorded.id, recorded.body.get("imported", recorded.time))
        past.hear(recorded)
        rerun = Rerun(self, past, recorded)
        rerun.outcome.stopped = stopped
        await rerun.run()
        return rerun


class Rerun:
    def __init__(self, rerunner: Rerunner, past: Past, recorded: Recorded) -> None:
        self._rerunner = rerunner
        self._set_up = set_up = rerunner.set_up
        self._past = past
        self._recorded = recorded
        self._facts = recorded.detail.get("facts", {})
        self._then: dict[Hook, HookRun] = {}
        kernel, arrival = set_up.kernel, recorded.arrival
        self._is_masked = recorded.has_marks and bool(
            kernel.journal.detector.marks_in(json.dumps(recorded.detail))
        )
        self.scene = Scene(kernel.home, kernel.journal, past.live, arrival, recorded.time)
        self.outcome = Outcome(arrival.event, arrival.shape, arrival.agent, self._lifting)
        self.phases: list[str] = []
        self.reused: dict[tuple[str, str], HookRun] = {}
        """The records that stood in, by hook and phase."""
        self.doubts: dict[str, Doubt] = {}
        """By hook, for each answer that is an estimate or was left out."""
        self.repeating = past.repeats_in(recorded)
        """The hooks whose message is given only once, and has been."""

    async def run(self) -> None:
        outcome = self.outcome
        for phase in map(PHASES.__getitem__, phases_raised(self._recorded.arrival.phase)):
            if (event := event_for(phase.name, outcome, memory_write)) is None:
                continue
            is_reached = not (outcome.stopped and self.phases and phase.deciding)
            plan = self._plan(phase, event)
            if deciders := [(hook, mode) for hook, mode in plan if hook.effect != "observe"]:
                await self._decide(phase, event, deciders)
            if is_reached:
                self.phases.append(phase.name)
                for hook, _ in plan:
                    if hook.effect == "observe" and hook.plugin in self._rerunner.deciding:
                        await self._observe(hook, outcome.event if phase.fields else event)

    def _plan(self, phase: Phase, event: Event) -> list[tuple[Hook, Mode]]:
        set_up, recorded = self._set_up, self._recorded
        runs = [run for run in recorded.runs if run["phase"] == phase.name]
        hooks = [hook for hook in set_up.roster.by_phase[phase.name] if hook.wants(event)]
        unclaimed = list(runs)
        for hook in hooks if runs else ():
            for run in unclaimed:
                if run["plugin"] == hook.plugin and run["hook"] == hook.name:
                    self._then[hook] = unclaimed.pop(unclaimed.index(run))
                    break
        for run in unclaimed:
            if run["plugin"] not in set_up.roster.plugins:
                earlier = runs[: runs.index(run)]
                places = (i for i, hook in enumerate(hooks, 1) if self._then.get(hook) in earlier)
                hooks.insert(max(places, default=0), gone := _from_its_record(run, phase))
                self._then[gone] = run
        return [(hook, mode) for hook in hooks if (mode := self._mode(hook)) != "off"]

    def _mode(self, hook: Hook) -> Mode:
        set_up, run = self._set_up, self._then.get(hook)
        if hook.plugin in set_up.removed:
            return "off"
        if hook.plugin in set_up.forced:
            return "on"
        # An import lists every deciding hook that it runs, and those are all pure.
        is_left_out = "imported" in self._recorded.body and not (
            hook.pure and hook.effect == "observe"
        )
        if run is None and (is_left_out or hook.plugin not in set_up.known_then):
            return "off"
        return self._past.mode_then(hook, run)

    async def _decide(self, phase: Phase, event: Event, plan: list[tuple[Hook, Mode]]) -> None:
        chain, modes = run_chain(phase, event, plan, self.outcome), dict(plan)
        with contextlib.suppress(StopIteration):
            call = next(chain)
            while True:
                reply = await self._answer(call, modes[call.hook])
                if modes[call.hook] == "shadow":
                    self.doubts.pop(str(call.hook), None)
                reply.duration_ms = 0  # Or a budget could run out because this machine is busy.
                call = chain.send(reply)

    async def _answer(self, call: Call, mode: Mode) -> Reply:
        hook, stores = call.hook, self._past.stores
        run = self._standing_record(hook, mode)
        reply, doubts = _SILENCE, [Doubt.IMPURE]
        if hook.plugin not in self._set_up.roster.plugins:
            doubts = [Doubt.NOT_LOADED]
        elif not hook.pure:
            if run is None or f"store {hook.plugin}" in self._facts:
                stores[hook.plugin] = Doubt.IMPURE_STORE
        elif run and run["status"] in FAILURES:
            stores.setdefault(hook.plugin, Doubt.SESSION)
        else:
            reply, doubts = await self._call(call, self._facts)
        if doubts and run:
            self.reused[str(hook), hook.phase.name] = run
            return Reply("ok", verdict=self._recorded.verdict_of(run, hook, call.event))
        if doubts:
            gravest = self.doubts[str(hook)] = min(doubts, key=list(Doubt).index)
            if gravest not in ESTIMATES:
                return _SILENCE
        return reply

    def _standing_record(self, hook: Hook, mode: Mode) -> HookRun | None:
        """The hook's record, if it is the same hook and is shown the same event."""
        run, recorded = self._then.get(hook), self._recorded
        if run is None or run["status"] in ("off", "not-reached"):
            return None
        if hook.plugin in self._set_up.altered or run["version"] != hook.version:
            return None
        # What a hook in shadow would have patched or offered is not kept.
        if run.get("shadow") and mode == "on" and run["verdict"] in ("modify", None):
            return None
        changes = self.outcome.draft.changes
        if changes or "changes" in recorded.detail:
            return run if recorded.edits(changes) == recorded.edits_before(run) else None
        return run

    async def _call(self, call: Call, facts: Any) -> tuple[Reply, list[Doubt]]:
        hook, past, recorded = call.hook, self._past, self._recorded
        timeouts = self._rerunner.timeouts
        if not recorded.is_whole or timeouts[str(hook)] >= _MOST_TIMEOUTS:
            past.stores.setdefault(hook.plugin, Doubt.SESSION)
            return _SILENCE, [Doubt.FAILED if recorded.is_whole else Doubt.NO_EVENT]
        plugin = self._set_up.roster.plugins[hook.plugin]
        evidence = Evidence(past, facts, self._rerunner.today, self._set_up.period.places)
        call.timeout_ms = max(hook.timeout_ms, PATIENCE_MS)
        reply = await attempt(call, plugin, RerunContext(self.scene, plugin, hook, evidence))
        doubts = evidence.doubts
        observed, until = past.observing.get(hook.plugin, (0, 0))
        if recorded.id < observed or recorded.time < until:
            doubts.append(Doubt.SESSION)
        if self._is_masked:
            doubts.append(Doubt.MASKED)
        is_curbed = hook.plugin in self._set_up.curbed
        timeouts[str(hook)] = timeouts[str(hook)] + 1 if reply.status == "timeout" else 0
        if reply.status == "timeout" or (reply.status == "error" and is_curbed):
            doubts.append(Doubt.FAILED)
        has_written = past.live.values.take_changes()
        if doubts and (has_written or not ESTIMATES.issuperset(doubts)):
            doubt = Doubt.DISK if set(doubts) == {Doubt.DISK} else Doubt.SESSION
            past.stores.setdefault(hook.plugin, doubt)
        if reply.verdict and reply.verdict.kind == "inject":
            keys = {(hook.plugin, message.once) for message in reply.verdict.messages}
            if keys <= past.said_once:
                self.repeating.add(str(hook))
            past.said_once |= {key for key in keys if key[1]}
        return reply, doubts

    async def _observe(self, hook: Hook, event: Event) -> None:
        """Only for what it stores."""
        recorded, past, journal = self._recorded, self._past, self._rerunner.journal
        facts, row = self._facts, None
        if "imported" not in recorded.body:
            wanted = (recorded.arrival.session, recorded.id, hook.plugin, hook.name)
            if row := journal.db.execute(_OBSERVATION, wanted).fetchone():
                facts = json.loads(stored(journal, row[2])).get("facts", {})
            elif hook.plugin not in self._set_up.forced:
                return
        run = json.loads(row[1])["run"] if row else None
        if not hook.pure:
            if run is None or f"store {hook.plugin}" in facts:
                past.stores[hook.plugin] = Doubt.IMPURE_STORE
        elif run and run["status"] != "ok":
            past.stores.setdefault(hook.plugin, Doubt.SESSION)
        else:
            await self._call(Call(hook, event, hook.timeout_ms), facts)
            if row and run:
                past.observing[hook.plugin] = row[0], recorded.time + run["duration_ms"] / 1000

    def _lifting(self, stance: Stance, _: Event) -> str:
        lifts = self._recorded.body.get("lifted", ())
        stop = (stance.by, stance.rule)
        return next((each["grant"] for each in lifts if (each["plugin"], each["rule"]) == stop), "")


def _from_its_record(run: HookRun, phase: Phase) -> Hook:
    """A hook whose plugin is gone."""
    return Hook(
        plugin=run["plugin"],
        name=run["hook"],
        version=run["version"],
        phase=phase,
        effect="transform",
        timeout_ms=phase.timeout_ms,
        grants=frozenset({"approve"}),
    )
