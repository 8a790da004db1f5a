import asyncio
import json
import subprocess

import pytest

from leverframe import inject
from leverframe.analysis.scorecards.tally import Sheet
from leverframe.engine import intake
from tests.support import payloads
from tests.support.bench import hook, until
from tests.support.scoring import card, nonzero, read


async def test_a_hook_has_its_verdicts_and_faults_and_each_rule_its_part_of_them(bench):
    for command in ("ls", "ls -l", "wipe a", "wipe b", "deploy", "nap", "crash", "hang"):
        await bench.bash(command)

    judge, wipe = card(bench, "gate/judge"), card(bench, "gate/judge", "wipe")
    # Where an optional gate fails, a person is asked.
    counts = {"fires": 8, "denies": 2, "asks": 3, "skips": 1, "failures": 2}
    assert nonzero(judge["counts"]) == counts
    assert judge["rates"] == {"deny": 0.25, "ask": 0.375, "patch": 0}
    assert (nonzero(wipe["counts"]), wipe["rates"]["deny"]) == ({"fires": 2, "denies": 2}, 0.25)
    assert [rule["rule"] for rule in judge["rules"]] == ["hook-failed", "wipe", "deploy", "nap"]


async def test_a_timeout_is_no_failure_and_an_open_breaker_takes_no_time(bench):
    async def slow(*_):
        await asyncio.Event().wait()

    await bench.plugin("slow", hook(slow, timeout_ms=10))
    for number in range(20):
        await bench.bash(f"ls {number}")

    found = card(bench, "slow/slow")
    assert (found["counts"]["timeouts"], found["counts"]["failures"]) == (5, 15)
    assert found["latency_ms"]["p50"] > 8


def test_percentiles_are_by_nearest_rank():
    sheet = Sheet()
    for ms in (0, *range(1, 199), 60_000):
        run = {"plugin": "a", "hook": "b", "status": "ok", "verdict": None, "duration_ms": ms}
        sheet.count("observation", {"run": run})

    (tally,) = sheet.tallies.values()
    found = [tally.percentile(percent) for percent in (0, 50, 99, 100)]
    assert found == pytest.approx([0, 99, 197, 60_000], rel=0.022)


async def test_what_ran_in_shadow_counts_apart_and_causes_nothing(bench):
    await bench.bash("wipe a")
    await bench.controls.switch("shadow", "gate")
    for _ in range(2):
        await bench.bash("wipe b")

    assert nonzero(card(bench, "gate/judge")["counts"]) == {"fires": 1, "denies": 1}
    assert nonzero(card(bench, "gate/judge", shadow=True)["counts"]) == {"fires": 2, "denies": 2}


async def test_a_retry_is_the_same_call_by_the_same_agent_before_the_next_prompt(bench):
    def write(content):
        arguments = {"file_path": "wipe.txt", "content": content}
        return bench.send(payloads.tool_event("PreToolUse", "Write", arguments))

    def retries():
        return card(bench, "gate/judge", "wipe")["counts"]["retries"]

    await bench.bash("wipe")
    await write("a")
    await bench.bash("wipe", session="other")
    await bench.bash("wipe", agent_id="helper")
    await bench.bash("wipe -f")
    await write("b")
    assert retries() == 0
    await bench.bash("wipe")
    await write("a")
    assert retries() == 2
    await bench.event("UserPromptSubmit", prompt="Try that again")
    await bench.bash("wipe")
    assert retries() == 2


async def test_each_way_to_overrule_a_stop_is_an_override(bench):
    async def held(command, answer):
        with bench.kernel.holds.console():
            reply = asyncio.create_task(bench.bash(command))
            await answer((await until(lambda: bench.kernel.holds.pending))[0].id)
            await reply

    await held("deploy a", lambda id: bench.controls.approve(id, "session"))
    await bench.bash("deploy a")
    await held("deploy b", bench.controls.deny)
    await bench.bash("deploy c", tool_use_id="at-the-host")
    await bench.result("done", command="deploy c", tool_use_id="at-the-host")
    await bench.bash("wipe")
    refused = bench.last["id"]
    await bench.controls.allow_retry(refused)
    await bench.controls.allow_retry(refused)

    deploy, wipe = (card(bench, "gate/judge", rule)["counts"] for rule in ("deploy", "wipe"))
    answers = {"approved": 2, "granted": 1, "upheld": 1, "overrides": 3}
    assert nonzero(deploy) == {"fires": 4, "asks": 4, **answers}
    assert nonzero(wipe) == {"fires": 1, "denies": 1, "allowed_retries": 1, "overrides": 1}


async def test_a_turn_is_forced_only_by_a_message_that_kept_the_agent_from_finishing(bench):
    def remind(*_):
        return inject("Mind the docs.", rule="docs")

    await bench.plugin("scribe", hook(remind, "contribute", "run.complete.before"))
    await bench.event("Stop", last_assistant_message="early")
    await bench.controls.switch("off", "scribe")
    await bench.event("Stop", last_assistant_message="Done.")
    await bench.controls.say("s1", "One more thing.")
    await bench.event("Stop", last_assistant_message="Done.")

    for name, rule in (("gate/nag", "tests"), ("scribe/remind", "docs")):
        counts = {"fires": 1, "injections": 1, "forced_turns": 1}
        assert nonzero(card(bench, name, rule)["counts"]) == counts


@pytest.mark.parametrize(
    ("steps", "ending"),
    [
        ("prompt ls", "running"),
        ("prompt ls Stop", "finished"),
        ("prompt ls SessionEnd", "finished"),
        ("prompt early Stop", "finished"),
        ("prompt early early early SessionEnd", "unsatisfied"),
        ("prompt early early early prompt Stop", "finished"),
        ("prompt quit Stop SessionEnd", "aborted"),
        ("prompt quit prompt Stop", "finished"),
        ("prompt abort prompt Stop", "aborted"),
        ("prompt StopFailure SessionEnd", "failed"),
        ("prompt ls hours", "lost"),
        ("prompt Stop hours", "finished"),
    ],
)
async def test_a_session_ends_as_its_latest_run_did(bench, steps, ending):
    for step in steps.split():
        if step == "hours":
            bench.now += 7200
        elif step == "abort":
            await bench.controls.abort("s1")
        elif step in ("ls", "quit"):
            await bench.bash(step)
        else:
            name = {"prompt": "UserPromptSubmit", "early": "Stop"}.get(step, step)
            await bench.event(name, prompt="go", last_assistant_message=step)

    assert read(bench)["sessions"][ending] == 1


async def test_a_session_whose_process_is_gone_is_lost_at_once(bench):
    with subprocess.Popen(["true"]) as agent:
        body = json.dumps(payloads.bash("ls")).encode()
        await intake.answer(bench.kernel, "claude", body, {"pid": str(agent.pid)})
    bench.now += 5

    assert read(bench)["sessions"]["lost"] == 1


async def test_sessions_are_compared_by_the_hooks_mode_even_where_it_never_fired(bench):
    for session, mode in (("a", "on"), ("b", "shadow"), ("c", "off"), ("d", "on")):
        await bench.controls.switch(mode, "gate")
        await bench.bash("quit", session=session)
        await bench.event("Stop", session=session)
    await bench.event("SessionEnd", session="e")
    await bench.controls.switch("off", "gate")
    await bench.event("SessionEnd", session="d")

    groups = {name: nonzero(each) for name, each in card(bench, "gate/judge")["sessions"].items()}
    assert groups == {
        "on": {"sessions": 2, "aborted": 1, "finished": 1, "calls": 1},
        "shadow": {"sessions": 1, "finished": 1, "calls": 1},
        "off": {"sessions": 1, "finished": 1, "calls": 1},
        "mixed": {"sessions": 1, "aborted": 1, "calls": 1},
        "acted": {"sessions": 2, "aborted": 2, "calls": 2},
    }


async def test_arms_hold_only_the_sessions_that_were_dealt_out(bench):
    for session in ("before", "across"):
        await bench.bash(session=session)
    await bench.controls.switch("on", "gate", share=0.5)
    await bench.bash(session="across")
    stopped = 0
    for number in range(12):
        await bench.event("UserPromptSubmit", prompt="go", session=f"s{number}")
        stopped += (await bench.bash("quit", session=f"s{number}")).ends_run
    await bench.settle()

    arms = {(arm["experiment"], arm["arm"]): arm["sessions"] for arm in read(bench)["arms"]}
    assert {name: (each["sessions"], each["aborted"]) for name, each in arms.items()} == {
        ("gate in 50%", "on"): (stopped, stopped),
        ("gate in 50%", "off"): (12 - stopped, 0),
        ("gate in 50%", "mixed"): (1, 0),
        ("watcher", "a"): (10, arms["watcher", "a"]["aborted"]),
        ("watcher", "b"): (2, stopped - arms["watcher", "a"]["aborted"]),
    }
    assert {arm["plugin"] for arm in read(bench, plugin="gate")["arms"]} == {"gate"}


async def test_hosts_and_imported_records_are_kept_apart_even_in_one_session(bench):
    await bench.bash("wipe")
    journal, body = bench.kernel.journal, bench.last
    body = {key: body[key] for key in body.keys() - {"id", "time", "kind", "session"}}
    for session, more in (("s1", {"imported": 1}), ("s1", {"imported": 1}), ("s2", {"host": "pi"})):
        await journal.append(journal.prepare(bench.now, "decision", session, body | more))

    for wanted, denies in (({}, 2), ({"host": "pi"}, 1), ({"session": "s1"}, 1)):
        counts = card(bench, "gate/judge", **wanted)["counts"]
        assert (counts["denies"], counts["retries"]) == (denies, 0)
    assert card(bench, "gate/judge", imported=True)["counts"]["denies"] == 2
