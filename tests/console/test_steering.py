import asyncio

from leverframe.core.breaker import State
from leverframe.engine import sessions
from tests.console.rig import console
from tests.support.bench import hook, until


async def test_a_pause_holds_the_next_call_until_the_session_is_resumed(served):
    async with console(served.home) as operator:
        await operator.press("1", "p")
        await operator.sees("PAUSED")
        call = asyncio.create_task(served.bash())
        await until(lambda: operator.view.sessions["s1"]["tool"])
        assert not call.done()
        await operator.press("r")

        assert await call == {}


async def test_a_message_reaches_the_selected_agent_only(served):
    await served.bash(session="s2")
    async with console(served.home) as operator:
        await operator.select("sessions", "s2")
        await operator.press("m")
        await operator.type("use uv")
        await operator.is_told("use uv")

        assert await served.bash() == {}
        assert (await served.bash(session="s2")).context == "[Leverframe: operator] use uv"


async def test_a_new_session_shows_above_those_that_are_over(served):
    for session in ("s1", "old2", "old3", "old4", "old5", "old6", "old7"):
        await served.event("SessionEnd", session=session)
    async with console(served.home) as operator:
        await served.bash(session="fresh")
        panel = operator.board.panels["sessions"]
        await until(lambda: panel.rows and panel.rows[0]["id"] == "fresh")

        await operator.sees("▶ running")


async def test_aborting_asks_first_for_one_session_and_for_all(served):
    await served.bash(session="s2")
    async with console(served.home) as operator:
        await operator.press("1", "x")
        await operator.sees("already running goes on")
        await operator.press("enter")
        assert await served.bash() == {}

        await operator.press("x", "y")
        await operator.sees("ABORTED")
        assert (await served.bash()).ends_run
        assert await served.bash(session="s2") == {}

        await operator.press("X")
        await operator.sees("aborts 2 sessions")
        await operator.press("down", "enter")
        await operator.is_told("Aborted 2 sessions")
        assert (await served.bash(session="s2")).ends_run


async def test_a_restart_keeps_every_live_session_within_reach_of_abort_all(bench, monkeypatch):
    monkeypatch.setattr(sessions, "AT_START", 1)
    await bench.bash(session="forgotten")
    bench.now += 2 * 86_400
    for id in ("a", "b", "over", "c"):
        bench.now += 1
        await (bench.event("SessionEnd", session=id) if id == "over" else bench.bash(session=id))
    await bench.restart()

    assert [live.state.id for live in bench.kernel.sessions] == ["a", "b", "c"]
    assert "Aborted 3 sessions" in await bench.controls.abort_all(confirmed=True)


async def test_sessions_of_one_project_are_named_in_full_and_leave_room_for_the_feed(served):
    project = served.cwd / "payments-api"
    project.mkdir()
    for number in range(50):
        await served.bash(f"make {number}", session=f"{number:04}-agent", cwd=str(project))
    async with console(served.home, size=(100, 30)) as operator:
        await operator.sees("0000·payments-api", "1 of 51", "$ make 45", "$ make 49")


async def test_a_silent_session_stops_showing_as_running(served):
    await served.bash("make slow")
    async with console(served.home) as operator:
        await operator.sees("▶ running", "Bash make slow")
        served.now += 3600

        await operator.sees("… quiet", "1h")
        assert "Bash make slow" not in operator.screen


async def test_the_palette_runs_a_command_on_the_row_that_it_names(served):
    async with console(served.home) as operator:
        await operator.press(":", *"pause")
        await operator.sees("Pause the session", "Session work")
        await operator.press("enter")

        await until(lambda: served.kernel.sessions.named("s1").state.paused)


async def test_a_breaker_is_tried_reset_and_forced_open(served):
    def flaky(call, ctx):
        raise RuntimeError("it broke")

    await served.plugin("shaky", hook(flaky, mandatory=True))
    for _ in range(5):
        await served.bash()
    breaker = served.kernel.breakers.by_hook["shaky", "flaky"]
    async with console(served.home) as operator:
        await operator.select("breakers", "shaky/flaky")
        await operator.sees("1 breaker open", "✗ OPEN", "5/5", "10s", "DENYING", "it broke")

        await operator.press("t")
        await operator.is_told("gets a trial")
        await served.bash()
        assert served.runs()[-1] == ("shaky", "error")

        await operator.press("r")
        await until(lambda: breaker.state is State.CLOSED)

        await operator.press("o")
        await operator.sees("what it guards is held")
        await operator.press("y")
        await until(lambda: breaker.state is State.FORCED_OPEN)


async def test_an_alert_stays_until_it_is_acknowledged(served):
    served.kernel.recorder.alert("test", "Something is wrong.\nAnd here is more.")
    async with console(served.home) as operator:
        await operator.sees("! 1 alert")
        await operator.press("8", "enter")
        await operator.sees("And here is more.")
        await operator.press("escape")
        assert served.alerts

        await operator.press("x")
        await until(lambda: not served.alerts)
