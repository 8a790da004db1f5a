"""What happens when a hook, a plugin or the journal fails."""

import asyncio
import contextlib
import sqlite3
import sys
import threading
import time

import pytest

from leverframe import annotate, deny, inject, modify
from tests.support import payloads
from tests.support.bench import hook, until
from tests.support.plugins import write_plugin


@pytest.fixture
def stuck():
    """A hook that hangs until the test ends."""
    release = threading.Event()
    yield lambda event, ctx: release.wait() and None
    release.set()


def throws(event, ctx):
    raise RuntimeError("boom")


def exits(event, ctx):
    sys.exit(1)


async def exits_async(event, ctx):
    sys.exit(1)


async def ignores_cancellation(event, ctx):
    with contextlib.suppress(asyncio.CancelledError):
        await asyncio.sleep(60)


def overruns(event, ctx):
    time.sleep(0.06)


async def test_an_observer_neither_changes_nor_delays_the_reply(bench, stuck):
    await bench.plugin("a", hook(throws, "observe"), hook(lambda *_: annotate(n=1), "observe"))
    await bench.plugin("b", hook(stuck, "observe", pure=True, timeout_ms=500))

    assert await bench.bash() == {}
    assert len(bench.kernel.aftermath.tasks) == 3
    await bench.settle()
    runs = {record["run"]["status"]: record for record in bench.records("observation")}
    assert runs.keys() == {"error", "ok", "timeout"}
    assert runs["ok"]["run"]["notes"] == {"n": 1}
    assert runs["error"]["decision"] == bench.last["id"]


async def test_a_plugin_whose_threads_all_hang_starves_no_other(bench, stuck):
    await bench.plugin("a", hook(stuck, "contribute", timeout_ms=200))
    await bench.plugin("b", hook(lambda *_: deny("Judged."), mandatory=True, timeout_ms=30_000))
    replies = await asyncio.gather(*(bench.bash(session=f"s{n}") for n in range(80)))

    assert {reply.reason for reply in replies} == {"Leverframe (b) refused this: Judged."}


async def test_a_sampled_observer_sees_some_events(bench):
    await bench.plugin("a", hook(lambda *_: None, "observe", sample=0.5))
    for _ in range(60):
        await bench.bash()
    await bench.settle()

    assert 0 < len(bench.records("observation")) < 60


@pytest.mark.parametrize(
    ("function", "status"),
    [
        (throws, "error"),
        (exits, "error"),
        (exits_async, "error"),
        (ignores_cancellation, "timeout"),
        (overruns, "timeout"),
    ],
)
@pytest.mark.parametrize("pure", [False, True])
async def test_a_mandatory_gate_that_fails_denies_with_the_way_out(bench, function, status, pure):
    timeout_ms = 20 if status == "timeout" else 30_000
    await bench.plugin("guard", hook(function, mandatory=True, pure=pure, timeout_ms=timeout_ms))
    reply = await bench.bash()

    assert bench.runs() == [("guard", status)]
    assert reply.decision == "deny"
    assert "leverframe disable --plugin guard" in reply.reason


async def test_a_traceback_shows_the_plugins_frames_and_not_the_kernels(bench):
    await bench.plugin("a", hook(throws))
    await bench.bash()

    ((_, traceback),) = bench.runs("traceback")
    assert 'raise RuntimeError("boom")' in traceback
    assert "runners" not in traceback


async def test_a_hook_that_times_out_gets_the_cancel_signal(bench):
    noticed = threading.Event()

    def patient(call, ctx):
        while not ctx.cancelled:
            time.sleep(0.001)
        noticed.set()

    await bench.plugin("a", hook(patient, "contribute", timeout_ms=200))
    await bench.bash()

    assert await until(noticed.is_set)


@pytest.mark.parametrize(
    ("effect", "mandatory", "decision"),
    [
        ("contribute", False, None),
        ("transform", False, None),
        ("transform", True, "deny"),
        ("gate", False, "ask"),
    ],
)
async def test_the_failure_policy_follows_the_role(bench, effect, mandatory, decision):
    await bench.plugin("a", hook(throws, effect, mandatory=mandatory))

    assert (await bench.bash()).decision == decision
    assert bench.runs() == [("a", "error")]


async def test_an_optional_gate_that_fails_where_nobody_can_be_asked_denies(bench):
    await bench.plugin("a", hook(throws, phase="prompt.submit"))

    assert (await bench.event("UserPromptSubmit", prompt="go")).decision == "block"


@pytest.mark.parametrize(
    "payload",
    [each for each in payloads.captured() if each["hook_event_name"] == "PostToolUse"],
    ids=lambda each: each["tool_name"],
)
async def test_a_redactor_that_fails_withholds_the_result_of_any_tool(bench, payload):
    await bench.plugin("redactor", hook(throws, "transform", "tool.result.before", mandatory=True))
    output = (await bench.send(payload)).output

    assert "The tool ran, but Leverframe withheld its result" in str(output)
    assert not any(text in str(output) for text in ("hello", "x = ", "sub done", "Do it"))


async def test_a_completion_gate_stops_at_the_cap_even_with_calls_between(bench):
    await bench.plugin(
        "nag", hook(lambda *_: inject("Again."), "contribute", "run.complete.before")
    )
    await bench.configure("[plugins.nag]\nmax_forced_turns = 3")

    async def finish():
        await bench.bash()
        return await bench.event("Stop")

    assert [(await finish()).decision for _ in range(3)] == ["block"] * 3
    reply = await finish()
    assert reply.decision is None
    assert "gate unsatisfied: nag still says: Again." in reply["systemMessage"]
    assert "run.end" in bench.last["phases"]

    await bench.event("UserPromptSubmit", prompt="<task-notification>done</task-notification>")
    assert (await finish()).decision is None
    await bench.event("UserPromptSubmit", prompt="Try again")
    assert (await finish()).decision == "block"


@pytest.mark.parametrize("name", ["Stop", "SubagentStop", "TeammateIdle"])
async def test_a_completion_gate_that_crashes_lets_the_run_end(bench, name):
    phases = ["run.complete.before", "subagent.stop", "teammate.idle"]
    await bench.plugin("a", hook(throws, phase=phases, mandatory=True))

    assert await bench.event(name) == {}
    assert bench.runs() == [("a", "error")]


async def test_a_phase_budget_cuts_optional_hooks_short_but_no_mandatory_one(bench, stuck):
    await bench.plugin("slow", *(hook(stuck, "transform", name=f"h{n}") for n in range(4)))
    await bench.plugin("guard", hook(lambda *_: deny("Judged."), mandatory=True))
    reply = await bench.bash()

    assert [status for _, status in bench.runs()] == [
        "timeout",
        "timeout",
        "over-budget",
        "over-budget",
        "ok",
    ]
    assert "Judged." in reply.reason


async def test_gated_calls_are_refused_while_the_journal_cannot_be_written(bench):
    await bench.plugin("a", hook(lambda *_: inject("Hello.", once="k"), "contribute"))
    await bench.plugin(
        "b", hook(lambda *_: modify(text="Hidden."), "transform", "tool.result.before")
    )
    with contextlib.closing(sqlite3.connect(bench.home.journal)) as other:
        other.execute("BEGIN EXCLUSIVE")
        reply = await bench.bash()
        assert (reply.decision, reply.context) == ("deny", "")
        assert "journal cannot be written (database is locked)" in reply.reason

    assert (await bench.bash()).context == "[Leverframe: a] Hello."
    assert bench.kernel.journal.verify() == len(bench.records())


async def test_a_full_disk_refuses_calls_and_still_patches_results(bench):
    await bench.plugin(
        "b", hook(lambda *_: modify(text="Hidden."), "transform", "tool.result.before")
    )
    bench.kernel.journal.db.execute("PRAGMA max_page_count = 1")
    assert "disk is full" in (await bench.bash("echo " + "x" * 20_000)).reason
    assert (await bench.result("y" * 20_000)).output["stdout"] == "Hidden."

    bench.kernel.journal.db.execute("PRAGMA max_page_count = 100000")
    assert await bench.bash() == {}


@pytest.mark.parametrize("mandatory", [False, True])
@pytest.mark.parametrize(
    "source",
    ["def first(*_): return deny('first')\n1 / 0", "def first(*_): return deny('first')", "def ("],
)
async def test_a_plugin_that_fails_to_load_keeps_no_hook_but_still_guards(bench, mandatory, source):
    gate = {"phase": "tool.call.before", "effect": "gate"}
    hooks = [
        gate | {"name": "first"},
        gate | {"name": "second", "mandatory": mandatory, "tools": ["shell"]},
    ]
    await bench.load(write_plugin(bench.cwd / "broken", hooks, source))

    assert bench.alerts[0].startswith("broken failed to load")
    reply = await bench.bash()
    assert ("its plugin failed to load" in reply.reason) if mandatory else reply == {}
    assert await bench.send(payloads.tool_event("PreToolUse", "Read", {"file_path": "a"})) == {}
    await bench.controls.switch("off", plugin="broken", confirmed=True)
    assert await bench.bash() == {}


async def test_a_call_that_the_host_withdraws_is_recorded_and_counts_against_no_hook(bench, stuck):
    started = threading.Event()
    await bench.plugin("a", hook(lambda *given: started.set() or stuck(*given), timeout_ms=60_000))
    call = asyncio.create_task(bench.bash())
    await until(started.is_set)
    call.cancel()
    await asyncio.wait([call])

    assert (bench.last["applied"], bench.last["rule"]) == ("deny", "withdrawn")
    assert {breaker["failures"] for breaker in (await bench.controls.status())["breakers"]} == {0}


async def test_an_observer_can_raise_an_alert(bench):
    await bench.plugin("watcher", hook(lambda *_: annotate(alert="Look."), "observe"))
    await bench.bash()
    await bench.settle()

    assert bench.alerts == ["watcher: Look."]


async def test_the_alert_about_a_broken_plugin_goes_when_the_plugin_does(bench):
    await bench.plugin("broken", hook(lambda *_: None))
    (bench.folders.pop() / "hooks.py").write_text("oops(")
    await bench.kernel.reload()
    assert "failed to load" in bench.alerts[0]

    await bench.configure("")

    assert bench.alerts == []
