"""Asks, grants and the operator's other ways of steering."""

import asyncio
import subprocess

import pytest

from leverframe import abort, ask, deny
from leverframe.core.errors import LeverframeError, UnconfirmedError
from tests.support import payloads
from tests.support.bench import hook, until


@pytest.fixture
async def asker(bench):
    def check(call, ctx):
        return ask("Risky.", rule="risky") if "risky" in call.subject else None

    await bench.plugin("asker", hook(check))
    with bench.kernel.holds.console():
        yield


async def held(bench, command="risky", **fields):
    """Start a call, and return it with its request's id once it waits."""
    before = len(bench.kernel.holds.pending)
    call = asyncio.create_task(bench.bash(command, **fields))
    await until(lambda: len(bench.kernel.holds.pending) > before)
    return call, bench.kernel.holds.pending[-1].id


async def granted(bench, scope):
    call, id = await held(bench)
    await bench.controls.approve(id, scope)
    assert await call == {}


@pytest.mark.parametrize(
    ("mode", "decision"),
    [("default", "ask"), ("acceptEdits", "ask"), ("auto", "deny"), ("bypassPermissions", "deny")],
)
async def test_with_no_console_the_host_asks_only_where_that_is_proven(bench, mode, decision):
    await bench.plugin("a", hook(lambda *_: ask("Risky.")))
    reply = await bench.bash(permission_mode=mode)

    assert (reply.decision, "Risky." in reply.reason) == (decision, True)
    assert (bench.last["verdict"], bench.last["applied"]) == ("ask", decision)


async def test_the_asks_of_one_call_merge_and_approval_is_not_an_allow(bench, asker):
    await bench.plugin(
        "b", hook(lambda *_: ask("Costly.", risk="high"), phase="tool.execute.before")
    )
    call, id = await held(bench)
    (request,) = (await bench.controls.status())["approvals"]
    assert [each["reason"] for each in request["asks"]] == ["Risky.", "Costly."]
    assert (await bench.controls.detail(int(id)))["event"]["command"] == "risky"

    await bench.controls.approve(id)
    assert await call == {}
    assert (bench.last["verdict"], bench.last["applied"]) == ("ask", "continue")


async def test_nobody_is_asked_about_a_call_that_is_refused_anyway(bench, asker):
    await bench.plugin("b", hook(lambda *_: deny("No."), phase="tool.execute.before"))

    assert (await bench.bash("risky")).decision == "deny"
    assert bench.records("approval") == []


async def test_the_first_answer_stands_and_its_message_reaches_the_agent(bench, asker):
    call, id = await held(bench)
    await bench.controls.deny(id, "Use staging.")
    with pytest.raises(LeverframeError, match="not waiting"):
        await bench.controls.approve(id, "always")

    assert (await call).reason == "Leverframe (operator) refused this: Use staging."
    assert (await bench.controls.status())["grants"] == []


async def test_a_held_call_blocks_only_itself_and_leaves_the_queue_when_withdrawn(bench, asker):
    call, _ = await held(bench, agent_id="one")
    assert await bench.bash(agent_id="two") == {}
    assert (await bench.controls.status())["sessions"][0]["state"] == "waiting"

    call.cancel()
    await asyncio.wait([call])
    assert bench.kernel.holds.pending == []
    assert [record["fate"] for record in bench.records("approval")] == ["pending", "withdrawn"]


async def test_after_a_request_runs_out_the_console_is_away_until_a_key_is_pressed(bench, asker):
    await bench.configure("[approvals]\nhold_s = 0.05")
    for _ in range(2):
        assert (await bench.bash("risky", permission_mode="auto")).decision == "deny"
    assert [record["fate"] for record in bench.records("approval")] == ["pending", "expired"]

    await bench.controls.present()
    await bench.bash("risky")
    assert len(bench.records("approval")) == 4


async def test_when_the_last_console_closes_the_call_does_not_run(bench):
    await bench.plugin("a", hook(lambda *_: ask("Risky.")))
    with bench.kernel.holds.console():
        with bench.kernel.holds.console():
            call, _ = await held(bench, permission_mode="auto")
        assert len(bench.kernel.holds.pending) == 1

    assert (await call).decision == "deny"


@pytest.mark.parametrize("by_hook", [False, True])
async def test_an_abort_ends_the_sessions_held_calls(bench, asker, by_hook):
    await bench.plugin("b", hook(lambda call, ctx: abort("No.") if call.command == "x" else None))
    call, _ = await held(bench)
    await (bench.bash("x") if by_hook else bench.controls.abort("s1"))

    assert ((await call).decision, (await call).ends_run) == ("deny", True)


async def test_a_pause_holds_the_next_call_and_one_approved_meanwhile(bench, asker):
    approved, id = await held(bench)
    await bench.controls.pause("s1")
    await bench.controls.approve(id)
    fresh = asyncio.create_task(bench.bash())
    assert await bench.bash(session="other") == {}
    assert not approved.done()
    assert not fresh.done()

    await bench.controls.resume("s1")
    assert await asyncio.gather(approved, fresh) == [{}, {}]


async def test_a_message_from_the_operator_is_delivered_once_and_can_force_a_turn(bench):
    await bench.bash()
    await bench.controls.say("s1", "Update the docs too.")

    assert (await bench.event("Stop")).reason == "[Leverframe: operator] Update the docs too."
    assert await bench.event("Stop") == {}


async def test_a_session_grant_covers_that_call_until_the_session_is_resumed(bench, asker):
    await granted(bench, "session")
    await bench.restart()

    assert await bench.bash("risky") == {}
    assert bench.last["note"] == "Lifted by grant g1."
    assert (await bench.bash("risky --more")).decision == "ask"
    assert (await bench.bash("risky", session="other")).decision == "ask"
    await bench.event("SessionStart", source="compact")
    assert await bench.bash("risky") == {}
    await bench.event("SessionStart", source="resume")
    assert (await bench.bash("risky")).decision == "ask"


async def test_an_always_grant_covers_one_rule_in_one_project_until_revoked(bench, asker):
    await granted(bench, "always")
    await bench.event("SessionEnd")
    await bench.restart()

    assert await bench.bash("risky", session="later") == {}
    assert (await bench.bash("risky", session="far", cwd=bench.cwd.parent)).decision == "ask"
    await bench.controls.revoke("g1")
    assert (await bench.bash("risky", session="later")).decision == "ask"


async def test_a_grant_lifts_no_other_rule_and_no_denial(bench, asker):
    await granted(bench, "always")
    await bench.plugin("asker", hook(lambda *_: deny("Worse now.", rule="risky")))
    assert (await bench.bash("risky")).decision == "deny"


async def test_a_denied_call_can_be_allowed_once_and_later_gates_still_judge_it(bench):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    seen = []
    await bench.plugin("a", hook(lambda *_: deny("No.", rule="r")))
    await bench.plugin("b", hook(lambda call, ctx: seen.append(call)))
    await bench.bash(f"use {key}")
    await bench.controls.allow_retry(bench.last["id"])

    assert (await bench.bash(f"use {key[:-1]}x")).decision == "deny"
    assert await bench.bash(f"use {key}") == {}
    assert (bench.last["verdict"], bench.last["applied"], len(seen)) == ("deny", "continue", 1)
    with pytest.raises(LeverframeError, match="not a tool call that a hook refused"):
        await bench.controls.allow_retry(bench.last["id"])
    assert (await bench.bash(f"use {key}")).decision == "deny"


async def test_a_retry_of_a_write_must_have_the_same_content(bench):
    def write(content):
        return bench.send(
            payloads.tool_event("PreToolUse", "Write", {"file_path": "a", "content": content})
        )

    await bench.plugin("a", hook(lambda *_: deny("No.")))
    await write("one")
    await bench.controls.allow_retry(bench.last["id"])

    assert (await write("two")).decision == "deny"
    assert await write("one") == {}


async def test_the_notify_command_gets_the_agents_text_as_data(bench, asker):
    await bench.configure("""notify_command = 'echo "$LEVERFRAME_SUBJECT" > told'""")
    call, id = await held(bench, 'risky"; touch injected; $(touch injected)')
    await bench.settle()
    await bench.controls.deny(id)
    await call

    folder = bench.home.config.parent
    assert (folder / "told").read_text() == 'risky"; touch injected; $(touch injected)\n'
    assert not (folder / "injected").exists()


async def test_abort_all_asks_first_and_leaves_ended_sessions(bench):
    for session in ("one", "two"):
        await bench.bash(session=session)
    await bench.event("SessionEnd", session="three")
    with pytest.raises(UnconfirmedError, match=r"2 sessions\. A command already running goes on"):
        await bench.controls.abort_all()
    await bench.controls.abort_all(confirmed=True)

    states = [each["state"] for each in (await bench.controls.status())["sessions"]]
    assert states == ["aborted", "aborted", "ended"]


async def test_a_session_does_not_show_as_running_for_ever(bench, project):
    async def row():
        return (await bench.controls.status())["sessions"][0]

    subprocess.run(["git", "switch", "-qc", "fix/login"], cwd=project, check=True)
    (project / "src").mkdir()
    await bench.bash(cwd=project / "src")
    shown = await row()
    assert (shown["project"], shown["branch"], shown["tool"]) == (str(project), "fix/login", "Bash")

    bench.now += 300
    assert (await row())["state"] == "running"
    bench.now += 600
    assert (await row())["state"] == "quiet"
    with subprocess.Popen(["true"]) as agent:
        bench.kernel.sessions.named("s1").state.hints["pid"] = str(agent.pid)
    assert (await row())["state"] == "lost"


async def test_a_resume_that_comes_just_as_a_call_starts_to_wait_is_not_missed(bench):
    await bench.bash()
    await bench.controls.pause("s1")
    call = asyncio.create_task(bench.bash())
    await asyncio.sleep(0)

    await bench.controls.resume("s1")

    assert await asyncio.wait_for(call, 20) == {}


async def test_an_event_under_way_does_not_bring_back_a_released_abort(bench):
    begun, released = asyncio.Event(), asyncio.Event()

    async def slow(result, ctx):
        begun.set()
        await released.wait()

    await bench.plugin("slow", hook(slow, "transform", "tool.result.before", timeout_ms=20_000))
    await bench.bash()
    await bench.controls.abort("s1")
    result = asyncio.create_task(bench.result("done"))
    await begun.wait()

    await bench.controls.resume("s1")
    released.set()
    await result

    assert await bench.bash() == {}
