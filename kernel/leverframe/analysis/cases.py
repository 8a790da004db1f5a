"""Running marked decisions as test cases.

Each event meets the hooks as the first of a new session, with the clock, the folders and the
answers about the disk that it had then. So a case runs the same on another machine.
"""

import contextlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from leverframe.analysis.rerun.context import Evidence, RerunContext, todays_disk
from leverframe.analysis.rerun.past import Doubt, Past
from leverframe.analysis.rerun.recorded import Recorded, name_of
from leverframe.client.home import Home
from leverframe.core.authors import Author, acted
from leverframe.core.chain import Call, Reply, run_chain
from leverframe.core.errors import LeverframeError
from leverframe.core.marks import Case
from leverframe.core.outcome import Outcome
from leverframe.core.phases import PHASES
from leverframe.core.records import FAILURES, HookRun
from leverframe.core.secrets import Detector
from leverframe.core.sequence import event_for, phases_raised
from leverframe.core.session import Session
from leverframe.core.switches import Board
from leverframe.core.verdicts import PRIORITY
from leverframe.engine.context import Scene
from leverframe.engine.driver import attempt
from leverframe.engine.memories import memory_write
from leverframe.engine.past_settings import places_of
from leverframe.engine.rehearsal import scratch_kernel
from leverframe.engine.roster import Roster
from leverframe.journal.reader import Reader
from leverframe.journal.writer import Journal

Grade = Literal["ok", "warn", "fail"]
_CASE = TypeAdapter(Case)
# With this machine's key, a gate would take a masked secret for a mark that the agent wrote.
_DETECTOR = Detector(b"cases")
_MASKED = "with a mark in the place of its secret"
_LACKS = {
    Doubt.SESSION: "without the session's earlier events, which its hook reads",
    Doubt.FILE_CHANGED: "without the text of a file that its hook reads",
}


@dataclass(frozen=True, slots=True)
class Result:
    decision: int
    mark: str
    subject: str
    result: Grade
    text: str


class _CaseContext(RerunContext):
    @property
    def secrets(self) -> Detector:
        return _DETECTOR


def read_cases(path: Path) -> list[Case]:
    try:
        text, cases = path.read_text("utf-8-sig"), []
    except UnicodeDecodeError:
        raise LeverframeError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    for number, line in enumerate(text.split("\n"), 1):
        try:
            cases += [_CASE.validate_python(json.loads(line))] if line.strip() else []
        except (ValueError, RecursionError) as error:
            cause = str(error)
            if isinstance(error, ValidationError):
                first = error.errors()[0]
                cause = " ".join((*map(str, first["loc"]), first["msg"].lower()))
            raise LeverframeError(
                f"{path}, line {number}, is not a case from `leverframe marks --export`: {cause}."
            ) from None
    if not cases:
        raise LeverframeError(f"{path} holds no case. `leverframe marks --export` prints them.")
    return cases


async def run_on_set_up(home: Home, cases: Sequence[Case]) -> list[Result]:
    """With the plugins, settings and switches that a new session would get."""
    with Reader.opened(home) as saved:
        async with scratch_kernel(home, saved) as kernel:
            stand = Stand(home, kernel.journal, kernel.roster, kernel.switchboard.board())
            return [await stand.run(case) for case in cases]


@dataclass(frozen=True)
class Stand:
    """The hooks under test, on a scratch journal."""

    home: Home
    journal: Journal
    roster: Roster
    board: Board

    async def run(self, case: Case) -> Result:
        recorded = self._recorded(case)
        runs, lacks = await self._decide(case, recorded)
        own = [run for run in runs if case.concerns(run) and run["status"] != "off"]
        if failed := next((run for run in own if run["status"] in FAILURES), None):
            grade: Grade = "fail"
            text = f"{name_of(failed)} failed: {failed.get('reason', failed['status'])}"
        elif case.mark == "miss":
            grade, text = _grade_miss(case, own, recorded.has_marks)
        else:
            grade, text = _grade_false_alarm(own, lacks, recorded.has_marks)
        return Result(case.decision, case.mark, recorded.arrival.event.subject, grade, text)

    def _recorded(self, case: Case) -> Recorded:
        body = {"host": case.host, "agent": "", "phase": "", "phases": case.phases}
        texts = json.dumps(body), json.dumps({"event": case.event})
        try:
            return Recorded.read(self.journal, case.decision, case.time, "case", *texts)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise LeverframeError(
                f"The case of decision {case.decision} has no usable phase and event: {error}."
            ) from None

    async def _decide(self, case: Case, recorded: Recorded) -> tuple[list[HookRun], dict[str, str]]:
        """What each hook said, and what it had to do without."""
        arrival, lacks = recorded.arrival, dict[str, str]()
        past = Past(Session(arrival.session, case.host, case.project, case.time))
        past.hear(recorded)
        past.is_in_order = False
        scene = Scene(self.home, self.journal, past.live, arrival, case.time)
        outcome, places = Outcome(arrival.event, arrival.shape), places_of(self.home, case.home)
        for phase in map(PHASES.__getitem__, phases_raised(arrival.phase)):
            if not (event := event_for(phase.name, outcome, memory_write)):
                continue
            deciders = self.roster.plan(phase.name, event, self.board).deciders
            # Another plugin's refusal would keep the event from the hooks under test.
            plan = [
                (hook, mode)
                for hook, mode in deciders
                if hook.effect != "gate" or case.tests(hook.plugin)
            ]
            chain = run_chain(phase, event, plan, outcome)
            with contextlib.suppress(StopIteration):
                call = next(chain)
                while True:
                    evidence = Evidence(past, case.facts, todays_disk(), places)
                    reply = await self._call(call, scene, evidence)
                    for doubt in filter(_LACKS.__contains__, evidence.doubts):
                        lacks[str(call.hook)] = _LACKS[doubt]
                    call = chain.send(reply)
        return outcome.runs, lacks

    async def _call(self, call: Call, scene: Scene, evidence: Evidence) -> Reply:
        plugin = self.roster.plugins[call.hook.plugin]
        if plugin.problem:
            return Reply("not-loaded", cause=plugin.problem)
        return await attempt(call, plugin, _CaseContext(scene, plugin, call.hook, evidence))


def _grade_miss(case: Case, runs: Sequence[HookRun], is_masked: bool) -> tuple[Grade, str]:
    for run in filter(acted, runs):
        then = case.acted.get(name_of(run), "continue")
        if PRIORITY[run["verdict"] or "continue"] > PRIORITY[then]:
            return "ok", _says(run)
    if case.hooks and not any(run["status"] == "ok" for run in runs):
        return "fail", f"{case.hooks[0]} did not get to see it"
    return "fail", "it is still missed" + f", {_MASKED}" * is_masked


def _grade_false_alarm(
    runs: Sequence[HookRun], lacks: Mapping[str, str], is_masked: bool
) -> tuple[Grade, str]:
    """To let the event through shows nothing if the hook lacked what it objected to."""
    if still := next(filter(acted, runs), None):
        return "fail", _says(still)
    if not any(run["status"] == "ok" for run in runs):
        return "warn", "its hook did not get to see it"
    if is_masked:
        return "warn", f"it passes, but {_MASKED}"
    if lacking := next(filter(lacks.__contains__, map(name_of, runs)), None):
        return "warn", f"it passes, but {lacks[lacking]}"
    return "ok", "it passes"


def _says(run: HookRun) -> str:
    return f"{Author.of(run)} says {run['verdict']}{' in shadow' * ('shadow' in run)}"
