"""Import: sessions from Claude Code's transcripts, judged by today's pure hooks on today's disk.

The work is done here. The kernel, the journal's only writer, gets the results in small steps.
"""

import asyncio
import hashlib
import json
import os
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from leverframe.analysis.rerun.chain import Rerunner
from leverframe.analysis.rerun.past import ESTIMATES, Past
from leverframe.analysis.rerun.recorded import Recorded, decisions, name_of
from leverframe.analysis.rerun.set_up import Proposal, set_up
from leverframe.analysis.whatif import Progress
from leverframe.client.control import Control
from leverframe.client.home import Home
from leverframe.core.arrival import Arrival
from leverframe.core.chain import Reply, describe
from leverframe.core.errors import BadRequestError
from leverframe.core.phases import PHASES
from leverframe.core.records import Lineup
from leverframe.core.report import describe_decision, describe_detail
from leverframe.core.ruling import Ruling
from leverframe.core.sequence import phases_raised
from leverframe.core.usage import TOKENS
from leverframe.core.values import encode, freeze
from leverframe.core.verdicts import STOPS
from leverframe.engine.git import worktree_root
from leverframe.engine.import_controls import room
from leverframe.engine.intake import checked
from leverframe.hosts.claude import sessions
from leverframe.hosts.claude.decode import decode
from leverframe.hosts.claude.sessions import Step
from leverframe.journal.reader import Reader

NOTE = "Imported: no hook ran at the time. It was judged with the disk as it was at the import."
_STEP_BYTES = 16 << 10
"""The kernel takes a millisecond or two over so much, which a live call may have to wait."""
_MAX_RECORD_BYTES = 16 << 20
_GROWTH = 8
"""A transcript takes up to about this many times its size in the journal."""
_SHOWN = 20


@dataclass
class Summary:
    sessions: int = 0
    decisions: int = 0
    calls: int = 0
    known: int = 0
    """The events that an earlier import had added, or that a fork had copied."""
    supervised: int = 0
    """The sessions that were left out because the journal has them live."""
    skipped: Counter[str] = field(default_factory=Counter)
    """The lines that could not be used, by why."""
    unjudged: int = 0
    """The events that some hook gave no answer to."""
    stops: Counter[str] = field(default_factory=Counter)
    """By verdict, plugin and rule."""
    redacted: int = 0
    """The results that held a secret."""
    caught: list[dict[str, Any]] = field(default_factory=list)
    """The latest stops."""
    notes: list[str] = field(default_factory=list)


async def import_claude(
    home: Home, found: dict[str, list[Path]], summary: Summary, progress: Progress
) -> None:
    """`found` is from `sessions.find`. It needs a running kernel.

    Sessions go in oldest first, unless they may not all fit. `summary` also holds after an
    interruption.
    """
    sizes = {session: sum(map(os.path.getsize, files)) for session, files in found.items()}
    with Reader.opened(home) as journal:
        async with set_up(home, journal, Proposal()) as chosen:
            summary.notes += chosen.problems
            importer = _Importer(Rerunner(journal, chosen), Control(home), summary)
            done, total = 0, sum(sizes.values())
            order = list(found)
            if total * _GROWTH > room(journal, chosen.kernel.settings):
                order.sort(key=lambda each: sessions.last_heard(found[each]), reverse=True)
            # Those under supervision come first, so that a fork's copy of their rows is known.
            for session in sorted(order, key=lambda each: each not in importer.supervised):
                steps = sessions.read(found[session], summary.skipped)
                for count, step in enumerate(steps):
                    await importer.take(step)
                    progress(done + sizes[session] * count // len(steps), total)
                    await asyncio.sleep(0)
                importer.finish()
                done += sizes[session]
                summary.supervised += session in importer.supervised


class _Importer:
    def __init__(self, rerunner: Rerunner, control: Control, summary: Summary) -> None:
        self._rerunner = rerunner
        self._kernel = rerunner.set_up.kernel
        self._control = control
        self._summary = summary
        self._now = time.time()
        self._board = self._kernel.switchboard.board()
        self._lineup = Lineup(on=self._kernel.roster.lineup(self._board)["on"], shadow=[], arms={})
        self._past: Past | None = None
        self._pending: list[Any] = []
        self._pending_bytes = 0
        self._added: set[str] = set()
        journal = rerunner.journal
        query = """
            SELECT session, json_extract(value, '$.imported') FROM state
            WHERE plugin = '' AND key = 'session'
        """
        saved = journal.db.execute(query).fetchall()
        self.supervised = {session for session, imported in saved if not imported}
        self._seen = set(_origins(journal, [session for session, imported in saved if imported]))

    async def take(self, step: Step) -> None:
        origin = hashlib.blake2b(encode(step.key), digest_size=8).hexdigest()
        is_supervised = step.payload["session_id"] in self.supervised
        if is_supervised or step.parent in self.supervised or origin in self._seen:
            self._summary.known += not is_supervised
            self._seen.add(origin)
            return
        self._seen.add(origin)
        step.time = min(step.time, time.time())  # Retention would stop at a record from the future.
        try:
            arrival = checked(decode(freeze(step.payload), {}), self._kernel)
        except (BadRequestError, ValueError) as error:
            self._summary.skipped[f"a call that cannot be judged: {error}"] += 1
            return
        if len(encode(arrival.event)) > _MAX_RECORD_BYTES:
            self._summary.skipped[f"over {_MAX_RECORD_BYTES >> 20} MiB"] += 1
            return
        if self._past is None or self._past.live.state.id != arrival.session:
            self.finish()
            self._past = await self._open(arrival, step)
        body, detail = await self._judge(self._past, arrival, step)
        record = encode([step.time, {**body, "origin": origin}, detail])
        self._pending.append(json.loads(record))
        self._pending_bytes += len(record)
        if self._pending_bytes > _STEP_BYTES:
            self._send()

    def finish(self) -> None:
        self._send()
        self._past = None

    async def _open(self, arrival: Arrival, step: Step) -> Past:
        """The session as far as it has been imported."""
        journal = self._rerunner.journal
        past = Past.of(journal, arrival.session)
        saved = journal.session(arrival.session)
        for row in decisions(journal, 0, 1 << 62, arrival.session) if saved else ():
            await self._rerunner.rerun(past, recorded := Recorded.read(journal, *row))
            past.conclude(recorded)
            await asyncio.sleep(0)  # Where an interruption can arrive.
        state = past.live.state
        if saved:
            past.live.state = state.restore(saved)
        else:
            folder = os.path.normpath(arrival.cwd)
            state.host, state.started = arrival.host, step.time
            state.project = worktree_root(folder) or folder
        past.lineup = None
        return past

    async def _judge(self, past: Past, arrival: Arrival, step: Step) -> tuple[Any, Any]:
        state, roster = past.live.state, self._rerunner.set_up.roster
        state.branch = self._kernel.journal.detector.mask(step.branch)
        if step.tally:
            size = sum(getattr(step.tally, name) for name in TOKENS)
            state.usage = state.usage.plus([step.tally], None if arrival.agent else size)
        # A record in which no hook has had its turn yet.
        waiting = [
            describe(hook, Reply("not-reached"))
            for phase in phases_raised(arrival.phase)
            for hook, mode in roster.plan(phase, arrival.event, self._board).deciders
            if hook.pure and mode == "on"
        ]
        marks: dict[str, Any] = {"imported": self._now}
        if past.lineup is None:
            marks["lineup"] = self._lineup
        place = state.events + 1
        blank = Recorded(1 << 62, step.time, {"hooks": waiting, **marks}, {"place": place}, arrival)
        rerun = await self._rerunner.rerun(past, blank)
        outcome = rerun.outcome
        if failed := {hook for hook, doubt in rerun.doubts.items() if doubt not in ESTIMATES}:
            outcome.runs = [run for run in outcome.runs if name_of(run) not in failed]
            self._summary.unjudged += 1
        timings = dict.fromkeys(rerun.phases, 0.0)
        body = describe_decision(arrival, outcome, outcome.lead, Ruling(), timings)
        detail = describe_detail(
            PHASES[arrival.phase], outcome, Ruling(), rerun.scene.answers, place, state.usage
        )
        past.live.history.note(body)
        return {**body, **marks, "note": NOTE}, detail

    def _send(self) -> None:
        if not (self._pending and self._past):
            return
        if not self._added:
            self._control.call("import_begin")
        state = replace(self._past.live.state, activity="ended", tool="")
        first = self._control.call(
            "import_decisions", session=json.loads(encode(state)), decisions=self._pending
        )
        self._added.add(state.id)
        self._summary.sessions = len(self._added)
        for id, (moment, body, _) in enumerate(self._pending, first):
            self._count(id, moment, state.id, body)
        self._pending, self._pending_bytes = [], 0

    def _count(self, id: int, moment: float, session: str, body: Any) -> None:
        summary, mask = self._summary, self._kernel.journal.detector.mask
        summary.decisions += 1
        summary.calls += "tool.call.before" in body["phases"]
        summary.redacted += any("redact" in run.get("patched", ()) for run in body["hooks"])
        if body["verdict"] in STOPS:
            summary.stops[mask(f"{body['verdict']} {body['by']} {body['rule']}".strip())] += 1
            stop = {
                name: mask(body[name]) for name in ("verdict", "by", "rule", "subject", "reason")
            }
            summary.caught.append({"id": id, "time": moment, "session": session, **stop})
            summary.caught.sort(key=lambda each: each["time"])
            del summary.caught[:-_SHOWN]


def _origins(journal: Reader, imported: list[str]) -> Iterator[str]:
    query = "SELECT json_extract(body, '$.origin') FROM records WHERE session = ?"
    for session in imported:
        yield from (origin for (origin,) in journal.db.execute(query, (session,)))
