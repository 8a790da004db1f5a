"""Whatever happens, and whenever the rollups are brought up to date, a plain recount agrees."""

import asyncio
import math
import tempfile
from collections import Counter, defaultdict
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from leverframe.analysis.scorecards import rollups
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.journal import upkeep
from tests.support import payloads
from tests.support.bench import Bench, until
from tests.support.scoring import load_plugins, nonzero, read

SESSIONS = ("s0", "s1", "s2")
WORDS = ("ls", "wipe", "drop", "deploy", "deploy both", "both wipe", "nap", "loud", "crash")
EVENTS = ("UserPromptSubmit", "Stop", "StopFailure", "SessionEnd")
STOPS = ("ask", "skip", "deny")
KINDS = ("call",) * 12 + ("again",) * 5 + ("early", "event", "event", "switch", "retry", "abort")
KINDS += ("wait", "wait", "read", "read", "quit", "resume", "resume", "event", "event")


async def call(bench, session, command, chance):
    """Nobody is at the console, or someone allows it, allows it for the session, or denies it."""
    tool, arguments = "Bash", {"command": command}
    if command == "drop":
        tool, arguments = "Write", {"file_path": "drop.txt", "content": chance.choice("ab")}
    about = {"session": session, "agent_id": chance.choice(("", "", "helper"))}
    payload = payloads.tool_event("PreToolUse", tool, arguments, **about)
    answer = chance.choice((None, None, "once", "session", "deny"))
    with bench.kernel.holds.console() if answer else nullcontext():
        reply = asyncio.create_task(bench.send(payload))
        await until(lambda: reply.done() or bench.kernel.holds.pending)
        for request in bench.kernel.holds.pending:
            controls = bench.controls
            await (
                controls.deny(request.id)
                if answer == "deny"
                else controls.approve(request.id, answer)
            )
        if (await reply).decision != "deny" and chance.random() < 0.6:
            await bench.send(payload | {"hook_event_name": "PostToolUse", "tool_response": "ok"})


async def play(bench, chance, steps):
    command, session = "wipe", "s0"
    for kind in chance.choices(KINDS, k=steps):
        if kind != "again":
            session = chance.choice(SESSIONS)
            command = "quit" if kind == "quit" else chance.choice(WORDS)
        with suppress(LeverframeError):
            if kind in ("call", "again", "quit"):
                await call(bench, session, command, chance)
            elif kind == "early":
                for _ in range(chance.randint(1, 3)):
                    await bench.event("Stop", session=session, last_assistant_message="early")
            elif kind == "event":
                await bench.event(chance.choice(EVENTS), session=session, prompt="go")
            elif kind == "switch":
                mode = chance.choice(("on", "on", "shadow", "off"))
                await bench.controls.switch(mode, "gate", session=chance.choice(("", session)))
            elif kind == "retry":
                await bench.controls.allow_retry(bench.kernel.journal.last_id)
            elif kind in ("abort", "resume"):
                await getattr(bench.controls, kind)(session)
            elif kind == "wait":
                bench.now += chance.choice((-30, 1, 600, 50_000))
            else:
                read(bench)
        await bench.settle()


def next_of(decision, records):
    """What became of a call that was stopped: it was tried again, or it ran, or neither."""
    for later in records:
        if later["id"] > decision["id"] and later["session"] == decision["session"]:
            phases = later.get("phases", ())
            if "prompt.submit" in phases:
                break
            if "tool.call.before" in phases and later["same"] == decision["same"]:
                return "retries"
            ran = "tool.result.before" in phases and later["call"]["id"] == decision["call"]["id"]
            if ran and decision["applied"] == "ask":
                return "approved"
    return None


def figures_of(run, record, records):
    verdict, applies = run["verdict"], not run.get("shadow")
    lifts = [(lift["plugin"], lift["rule"]) for lift in record.get("lifted", ())]
    lifted = applies and verdict in STOPS and (run["plugin"], run.get("rule", "")) in lifts
    stood = applies and not lifted and verdict == record.get("verdict")
    yield "fires"
    yield {"deny": "denies", "ask": "asks", "skip": "skips", "abort": "aborts"}.get(verdict)
    yield {"modify": "patches", "inject": "injections"}.get(verdict)
    yield {"ok": None, "timeout": "timeouts"}.get(run["status"], "failures")
    yield lifted and "granted"
    if stood and "The operator" in record["note"]:
        yield "approved" if "allowed it" in record["note"] else "upheld"
    if stood and record["call"] and record["applied"] in STOPS:
        yield next_of(record, records)
        retried = (each for each in records if each.get("command") == "grant")
        yield any(each.get("decision") == record["id"] for each in retried) and "allowed_retries"
    yield stood and record["applied"] == "inject" and "forced_turns"


def recount(records, session="", since=-math.inf):
    counts, times = defaultdict(Counter), defaultdict(list)
    for record in records:
        if record["time"] >= since and session in ("", record["session"]):
            for run in record.get("hooks") or [record["run"]] if is_of_hooks(record) else ():
                if run["status"] in ("off", "not-reached"):
                    continue
                for rule in {"", run.get("rule", "")}:
                    key = (run["plugin"], run["hook"], rule, bool(run.get("shadow")))
                    counts[key].update(filter(None, figures_of(run, record, records)))
                    times[key] += [run["duration_ms"]] * (run["status"] != "breaker-open")
    for each in counts.values():
        each["overrides"] = each["approved"] + each["allowed_retries"] + each["granted"]
    return {key: nonzero(each) for key, each in counts.items()}, times


def is_of_hooks(record):
    return bool(record.get("hooks") or record.get("run"))


def ending_of(records, now):
    """Read backwards, as far as the start of the latest run."""
    after, is_at_work = [], False
    for record in reversed(records):
        phases = record.get("phases", ())
        if record.get("verdict") == "abort" or record.get("command") == "abort":
            after += ["aborted"] * (not is_at_work)
            break
        if "gate unsatisfied" in record.get("note", ""):
            return "failed" if "failed" in after else "unsatisfied" if not is_at_work else None
        if "prompt.submit" in phases:
            break
        is_at_work |= "tool.call.before" in phases
        if not is_at_work:
            after += ["failed"] * ("run.failure" in phases)
            after += ["finished"] * ("run.end" in phases or "session.end" in phases)
    seen = max(record["time"] for record in records if record["kind"] == "decision")
    found = (ending for ending in ("aborted", "failed", "finished") if ending in after)
    return next(found, "lost" if now - seen > 3600 else "running")


def mode_of(records):
    modes = set()
    for lineup in (record["lineup"] for record in records if "lineup" in record):
        modes.add(next((m for m in ("on", "shadow") if "gate/judge" in lineup[m]), "off"))
    return modes.pop() if len(modes) == 1 else "mixed"


def records_of(bench):
    records = bench.records()
    for record in records:
        if "tool.call.before" in record.get("phases", ()):
            arguments = bench.kernel.journal.detail(record["id"])["event"]["args"]
            record["same"] = (record["agent"], record["subject"], arguments.get("content"))
    return records


def compare(bench, **wanted):
    records = records_of(bench)
    counts, times = recount(records, **wanted)
    found = read(bench, **wanted)
    cards = {
        (card["plugin"], card["hook"], card["rule"], card["shadow"]): (card, hook)
        for hook in found["hooks"]
        for card in (hook, *hook["rules"])
        if any(card["counts"].values())
    }
    assert {key: nonzero(card["counts"]) for key, (card, _) in cards.items()} == counts
    for key, (card, hook) in cards.items():
        assert card["rates"]["deny"] == counts[key].get("denies", 0) / hook["counts"]["fires"]
        for name, share in (("p50", 0.5), ("p95", 0.95), ("max", 1)) if times[key] else ():
            exact = sorted(times[key])[math.ceil(round(share * len(times[key]), 6)) - 1]
            assert card["latency_ms"][name] == pytest.approx(exact, rel=0.022, abs=0.0001)


def compare_endings(bench):
    for session in {record["session"] for record in bench.records("decision")}:
        own = [record for record in bench.records() if record["session"] == session]
        found = read(bench, session=session, plugin="gate", hook="judge")
        if ending := ending_of(own, bench.now):
            assert found["sessions"][ending] == 1
        for card in found["hooks"]:
            assert card["sessions"][mode_of(own)] == found["sessions"]


async def check(folder, chance, steps):
    async with Bench(Home.at(folder), folder) as bench:
        await load_plugins(bench)
        await play(bench, chance, steps)
        compare_endings(bench)
        for _ in range(2):
            since = chance.choice([record["time"] for record in bench.records()] or [0])
            for wanted in ({}, {"since": since}, {"session": "s1", "since": since}):
                compare(bench, **wanted)
            upkeep.prune(bench.kernel.journal, since, math.inf)
        bench.home.rollups.unlink()
        compare(bench)


@settings(
    max_examples=15,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.randoms(use_true_random=True), st.integers(20, 150), st.sampled_from((5, 32, 4096)))
def test_every_figure_equals_a_recount_from_the_records(monkeypatch, chance, steps, stretch):
    monkeypatch.setattr(rollups, "STRETCH", stretch)
    monkeypatch.setattr(rollups, "ERA", 3)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(check(Path(folder), chance, steps))
