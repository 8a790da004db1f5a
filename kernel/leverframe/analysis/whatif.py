"""What-if: the decisions of the journal that another set-up would have made differently.

Each event is judged as it happened. What an agent would have done after another answer is unknown.
"""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass, field, replace

from leverframe.analysis.rerun import comparison
from leverframe.analysis.rerun.chain import Rerun, Rerunner
from leverframe.analysis.rerun.comparison import Position
from leverframe.analysis.rerun.past import ESTIMATES, Past
from leverframe.analysis.rerun.recorded import Recorded, decisions
from leverframe.analysis.rerun.set_up import Proposal, SetUp, set_up
from leverframe.client.home import Home
from leverframe.core.outcome import KERNEL
from leverframe.core.verdicts import STOPS, Kind
from leverframe.journal.reader import Reader

Progress = Callable[[int, int], None]
"""Is told how much of the work is done, and of how much."""
LOOK_BACK = 20_000
"""How many of a session's records before the window are rerun. Earlier ones count as pruned."""
_BREATHE_EVERY_S = 0.05


@dataclass(frozen=True)
class Window:
    session: str = ""
    since: float = 0
    last: int | None = None
    last_calls: int | None = None
    """Like `last`, but it counts only tool calls."""


@dataclass(frozen=True, slots=True)
class Difference:
    id: int
    time: float
    host: str
    session: str
    phase: str
    subject: str
    before: Position
    applied: Kind
    """What the host was told then."""
    after: Position
    imported: bool
    estimated: dict[str, str]
    """The hooks whose answer rests on more than the record, each with why."""
    not_evaluated: dict[str, str]
    """The hooks that `after` goes without, each with why."""


@dataclass
class Totals:
    decisions: int = 0
    calls: int = 0
    imported: int = 0
    changed: int = 0
    changes: Counter[str] = field(default_factory=Counter)
    """By the verdict before and after."""
    estimated: int = 0
    """Of those changed."""
    calls_stopped: int = 0
    """The calls that nothing stopped then, and something would."""
    not_evaluated: int = 0
    """The decisions that the record alone does not settle."""
    reasons: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    """What kept a part of the set-up from being tried."""
    notes: list[str] = field(default_factory=list)


async def what_if(
    home: Home, proposal: Proposal, window: Window, totals: Totals, progress: Progress
) -> AsyncGenerator[Difference, None]:
    """In the journal's order. `totals` is kept up to date, so it holds after an interruption."""
    with Reader.opened(home) as journal:
        session = window.session and journal.find_session(window.session)
        after, last, opening = _bounds(journal, replace(window, session=session))
        async with set_up(home, journal, proposal) as chosen:
            totals.problems += chosen.problems
            walk = _Walk(Rerunner(journal, chosen), last, progress)
            for row in decisions(journal, after, last, session):
                id, moment, owner = row[:3]
                walk.done = id - after, last - after
                if (is_inside := (moment, id) >= opening) or walk.has_begun(owner):
                    recorded = Recorded.read(journal, *row)
                    rerun, positions = await walk.step(recorded)
                    if is_inside:
                        _count(totals, recorded, rerun)
                        if positions:
                            yield _difference(totals, recorded, rerun, *positions)
            totals.notes += _advice(chosen, walk.awake)


class _Walk:
    """Keeps a session in memory only from its first decision in the window to its last."""

    def __init__(self, rerunner: Rerunner, last: int, progress: Progress) -> None:
        self._rerunner = rerunner
        self._last = last
        self._progress = progress
        self._open: dict[str, tuple[Past, int]] = {}
        self._breathed = 0.0
        self.done = 0, 1
        self.awake: set[str] = set()
        """The plugins that took part in some decision."""

    def has_begun(self, session: str) -> bool:
        return session in self._open

    async def step(self, recorded: Recorded) -> tuple[Rerun, tuple[Position, Position] | None]:
        """The positions are those before and after, if they differ."""
        journal, session = self._rerunner.journal, recorded.arrival.session
        if session not in self._open:
            query = (
                "SELECT max(id) FROM records WHERE session = ? AND id <= ? AND kind = 'decision'"
            )
            (end,) = journal.db.execute(query, (session, self._last)).fetchone()
            self._open[session] = (past := Past.of(journal, session)), end
            # What its hooks had stored by then comes of its earlier events.
            query = (
                "SELECT id FROM records WHERE session = ? AND id < ? ORDER BY id DESC LIMIT ?, 1"
            )
            start = journal.db.execute(query, (session, recorded.id, LOOK_BACK)).fetchone()
            for row in decisions(journal, start[0] if start else 0, recorded.id - 1, session):
                await self._judge(past, Recorded.read(journal, *row))
        past, end = self._open[session]
        if recorded.id == end:
            del self._open[session]
        return await self._judge(past, recorded)

    async def _judge(
        self, past: Past, recorded: Recorded
    ) -> tuple[Rerun, tuple[Position, Position] | None]:
        await self._breathe()
        chosen, by = self._rerunner.set_up, recorded.body["by"]
        is_imposed = comparison.imposed(recorded)
        stands = is_imposed and by != past.spared and by not in chosen.removed
        has_run = any(run["status"] not in ("off", "not-reached") for run in recorded.runs)
        rerun = await self._rerunner.rerun(past, recorded, stopped=stands and not has_run)
        past.conclude(recorded)
        self.awake.update(run["plugin"] for run in rerun.outcome.runs)
        if stands and recorded.body["rule"] == "invalid-patch" and by == KERNEL:
            patches = recorded.edits(recorded.detail.get("changes", ()))
            stands = patches == recorded.edits(rerun.outcome.draft.changes)
        elif stands and has_run and recorded.body["phases"].keys() >= set(rerun.phases):
            # The hooks had finished: the host gave up on a held call, say.
            stands = is_imposed = False
        if stands:
            rerun.doubts.clear()
        left_out = [hook for hook, doubt in rerun.doubts.items() if doubt not in ESTIMATES]
        if stands or (left_out and comparison.had_a_say(recorded, left_out)):
            return rerun, None
        if is_imposed:
            before = comparison.position_imposed(recorded)
        else:
            before = comparison.position_then(recorded, rerun.repeating)
        after = comparison.position_now(recorded, rerun, chosen.kernel.journal.detector.mask)
        if before.verdict == "abort" and not is_imposed:
            past.spared = "" if after.verdict == "abort" else before.by
        if chosen.on_trial and not comparison.involves(recorded, rerun, chosen.on_trial):
            return rerun, None
        return rerun, None if before == after else (before, after)

    async def _breathe(self) -> None:
        """Most reruns await nothing, and only the event loop can deliver an interruption."""
        if (now := time.monotonic()) - self._breathed > _BREATHE_EVERY_S:
            self._breathed = now
            self._progress(*self.done)
            await asyncio.sleep(0)


def _bounds(journal: Reader, window: Window) -> tuple[int, int, tuple[float, int]]:
    """The record before the window's first, its last, and the time and id at which it opens.

    What arrives meanwhile is left out.
    """
    last, count = journal.end(), window.last
    where = "kind = 'decision' AND id <= :last AND time >= :since"
    where += " AND session = :session" if window.session else ""
    if window.last_calls is not None:
        count = window.last_calls
        where += """ AND json_extract(body, '$.phases."tool.call.before"') IS NOT NULL"""
    values = {"last": last, "since": window.since, "session": window.session, "count": count}
    picked = f"SELECT time, id FROM records WHERE {where} ORDER BY"
    if count is None:
        first = journal.db.execute(f"{picked} id LIMIT 1", values).fetchone()
        return first[1] - 1 if first else last, last, (window.since, 0)
    # An import writes old decisions after new ones, so the last written only narrow the search.
    query = f"SELECT min(time) FROM ({picked} id DESC LIMIT :count)"
    (values["since"],) = journal.db.execute(query, values).fetchone()
    after, last, opening = last, 0, (window.since, 0)
    for opening in journal.db.execute(f"{picked} time DESC, id DESC LIMIT :count", values):
        after, last = min(after, opening[1] - 1), max(last, opening[1])
    return after, last, opening


def _count(totals: Totals, recorded: Recorded, rerun: Rerun) -> None:
    totals.decisions += 1
    totals.calls += recorded.arrival.phase == "tool.call.before"
    totals.imported += "imported" in recorded.body
    if rerun.doubts:
        totals.not_evaluated += 1
        totals.reasons.update(f"{hook} {doubt}" for hook, doubt in rerun.doubts.items())


def _difference(
    totals: Totals,
    recorded: Recorded,
    rerun: Rerun,
    before: Position,
    after: Position,
) -> Difference:
    body, arrival, doubts = recorded.body, recorded.arrival, rerun.doubts.items()
    estimated = {hook: str(doubt) for hook, doubt in doubts if doubt in ESTIMATES}
    totals.changed += 1
    totals.changes[f"{before.verdict} > {after.verdict}"] += 1
    totals.estimated += bool(estimated)
    if arrival.phase == "tool.call.before":
        totals.calls_stopped += after.verdict in STOPS and before.verdict not in STOPS
    return Difference(
        id=recorded.id,
        time=recorded.time,
        host=arrival.host,
        session=arrival.session,
        phase=body["phase"],
        subject=body["subject"],
        before=before,
        applied=body["applied"],
        after=after,
        imported="imported" in body,
        estimated=estimated,
        not_evaluated={hook: str(doubt) for hook, doubt in doubts if doubt not in ESTIMATES},
    )


def _advice(chosen: SetUp, awake: set[str]) -> list[str]:
    """Where the result may not be what the operator thinks that they have tried."""
    asleep = (chosen.configured & chosen.roster.plugins.keys()) - awake - chosen.removed
    return [
        *(
            f"{name} is not loaded, so its records stood. `--without {name}` leaves them out."
            for name in sorted(awake - chosen.roster.plugins.keys())
        ),
        *(
            f"{name} had other settings then, and was given those. `--with {name}` tries today's."
            for name in sorted(chosen.outdated & awake)
        ),
        *(
            f"{name} took no part, so its settings did nothing. `--with {name}` switches it on."
            for name in sorted(asleep - chosen.forced)
        ),
    ]
