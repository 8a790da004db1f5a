import asyncio
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from leverframe import agents
from leverframe.agents import AbortedError, Call, LeverframeError, Tokens, Tool
from leverframe.client import hook, launch
from leverframe.client.control import Control
from tests.support.keys import github_token
from tests.support.plugins import on
from tests.support.process import wait_for

QUIETEN = "return modify(command=event.command + ' -q') if event.command else None"


def bash(command):
    return command


def shell(*commands):
    return [Call("bash", {"command": command}) for command in commands]


@pytest.fixture
def control(home):
    return Control(home)


def test_it_starts_the_kernel_and_loads_nothing_heavy(control):
    script = """if True:
        import sys
        from leverframe import agents
        with agents.attach(interactive=True).session("mine") as session:
            session.run_tools([agents.Call("len", {})], [len])
            session.after_model("Hi", agents.Tokens(9, 2), model="m")
        print({"pydantic", "httptools", "sqlite3", "uvloop"} & sys.modules.keys())
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert (done.stdout, done.stderr) == ("set()\n", "")
    (row,) = control.call("status")["sessions"]
    assert (row["id"], row["host"], row["state"]) == ("mine", "python", "ended")
    assert row["hints"]["interactive"] == "yes"
    assert row["hints"]["pid"].isdecimal()


def test_the_operator_steers_it(control):
    with agents.attach() as supervisor, supervisor.session() as session:
        control.call("say", session=session.id, text="Mind the tests.")
        assert session.before_model("m").note == "[Leverframe: operator] Mind the tests."

        control.call("pause", session=session.id)
        with ThreadPoolExecutor() as threads:
            running = threads.submit(session.run_tools, shell("a", "b"), [bash])
            with pytest.raises(TimeoutError):
                running.result(0.1)
            control.call("resume", session=session.id)
            assert [result.text for result in running.result()] == ["a", "b"]

        control.call("abort", session=session.id)
        with pytest.raises(AbortedError, match="leverframe resume"):
            session.prompt("Go on.")
        with pytest.raises(LeverframeError, match=r"Use `in_process\(\)`"):
            supervisor.hook("tool.call.before")


async def test_a_held_call_blocks_only_itself_and_cancelling_withdraws_it(policy, control):
    policy("guard", "tool.call.before", "gate", on("held", "ask('Sure?')"))
    ran = asyncio.Queue()

    def waiting():
        return control.call("status")["approvals"]

    with agents.attach() as supervisor, control.follow(0, console=True):
        async with supervisor.async_session() as session:
            tools = {"bash": lambda command: ran.put(command)}
            batch = asyncio.create_task(session.run_tools(shell("held 1", "held 2", "free"), tools))
            assert await ran.get() == "free"

            control.call("approve", id=waiting()[1]["id"])
            assert await ran.get() == "held 2"

            batch.cancel()
            await asyncio.wait([batch])
            wait_for(lambda: not waiting())


def test_it_fails_closed_and_a_prompt_starts_the_kernel_again(home):
    def stop(command):
        launch.stop(home)
        return "private"

    with agents.attach() as supervisor, supervisor.session() as session:
        (withheld,) = session.run_tools(shell("a"), {"bash": stop})
        (refused,) = session.run_tools(shell("b"), [bash])
        with pytest.raises(AbortedError, match="leverframe doctor"):
            session.before_model("m")
        assert session.finish() == ""

        session.prompt("Again")
        assert session.run_tools(shell("c"), [bash])[0].text == "c"

    assert "private" not in withheld.text + withheld.value
    assert "leverframe doctor" in withheld.text
    assert (refused.ran, "leverframe doctor" in refused.text) == (False, True)


def test_it_keeps_its_connection_and_outlives_a_restart(control):
    def sockets():
        links = (f"/proc/self/fd/{name}" for name in os.listdir("/proc/self/fd"))
        return {os.readlink(link) for link in links if os.path.exists(link)}

    with agents.attach() as supervisor, supervisor.session() as session:
        before = sockets()
        session.prompt("Hello")
        assert sockets() == before

        os.kill(pid := control.call("ping")["pid"], signal.SIGKILL)
        wait_for(lambda: not os.path.exists(f"/proc/{pid}"))
        assert session.run_tools(shell("a"), [bash])[0].text == "a"


def test_it_leaves_another_installs_kernel_alone(home, control, monkeypatch):
    pid = launch.start(home)
    home.launcher.write_text("theirs")
    monkeypatch.setattr(hook, "installed", lambda: "another")
    agents.attach().close()

    assert (control.call("ping")["pid"], home.launcher.read_text()) == (pid, "theirs")


def test_everything_crosses_the_wire_from_many_threads(policy, control):
    policy("quiet", "tool.call.before", "transform", QUIETEN)
    token, kinds = github_token(), {"remote": Tool("shell", command="what")}

    def work(index):
        text = f"naïve \ud83d {index} {'x' * 100_000 * (index % 2)}"
        with supervisor.session() as session:
            session.before_model("m", [{"role": "user", "content": text}])
            session.after_model(text, Tokens(1, 1))
            tools = {"remote": lambda what, note: f"{what} {note} {token}", "image": lambda: b"\0"}
            calls = [Call("remote", {"what": "ls", "note": text}), Call("image")]
            first, _ = session.run_tools(calls, tools)
        return first.text.startswith(f"ls -q {text} [") and token not in first.text

    with agents.attach(kinds=kinds) as supervisor, ThreadPoolExecutor(6) as threads:
        assert all(threads.map(work, range(12)))
        assert supervisor.records(1)[0]["phase"] == "session.end"
    assert [a for a in control.call("status")["alerts"] if a["key"].startswith("refused")] == []
