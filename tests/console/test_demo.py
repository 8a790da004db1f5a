import os
import re
import signal
import threading

import pytest

from leverframe.client.control import Control
from leverframe.client.door import HookDoor
from leverframe_console.demo import home_in, open_stage
from leverframe_console.demo.agent import Agent
from leverframe_console.demo.scripts import SCRIPTS
from tests.console.terminal import Terminal
from tests.support.process import LEVERFRAME, wait_for


@pytest.fixture
def scratch(user_home, monkeypatch):
    (folder := user_home / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def test_it_starts_out_lively_and_its_agents_heed_the_switches(scratch):
    with open_stage() as stage:
        demo_home = stage.wait()
        control, script = Control(home_in(demo_home)), SCRIPTS[0]

        def sessions():
            return control.call("status")["sessions"]

        status, decisions = (
            control.call("status"),
            control.call("latest", limit=500, kind="decision"),
        )
        assert {"continue", "modify", "deny"} <= {each["verdict"] for each in decisions}
        assert {"low", "medium", "high", "critical"} == {each["risk"] for each in status["plugins"]}
        assert len(status["sessions"]) == len(SCRIPTS)
        assert status["alerts"] == []
        assert {"secrets", "shell-gate", "results"} <= {each["by"] for each in decisions}
        wait_for(lambda: all("$" in each["badges"].get("budget", "") for each in sessions()))
        assert control.call("search", query="kind:breaker open")["records"]

        def owns_up():
            agent.take(next(step for step in script.opening if step.harm))
            return bool(control.call("search", query='"would now have deleted"')["records"])

        project = demo_home / "code" / script.project
        agent = Agent(HookDoor.of(control.home), script, project, threading.Event())
        assert not owns_up()
        control.call("switch", mode="off", plugin="shell-gate", confirmed=True)
        assert owns_up()
        assert (project / script.file).read_text() == "uncommitted\n"


@pytest.mark.parametrize("ending", ["q", signal.SIGTERM, signal.SIGKILL])
def test_it_runs_in_a_terminal_and_leaves_nothing_behind(scratch, home, ending):
    plain = ending == signal.SIGKILL
    options = ["--no-mouse"] * plain
    env = {"NO_COLOR": "1", "LC_ALL": "C", "PYTHONUTF8": "0"} if plain else {}
    with Terminal(LEVERFRAME, "demo", *options, env=env) as terminal:
        terminal.wait_for("scripted agents")
        terminal.wait_for("● ENFORCING")
        (folder,) = scratch.iterdir()
        kernel = Control(home_in(folder)).call("ping")["pid"]
        if ending == "q":
            terminal.wait_for("\a\x1b]9;Leverframe: ")
            terminal.wait_for(") Leverframe\x1b\\")
            terminal.send("i\r")
            terminal.wait_for("Review: pr-notes")
            # The middle key is a Latin-1 keyboard's.
            terminal.send("\x03\udce9q")
            assert terminal.wait_for_exit() == 0
            assert b"\x1b[23;2t" in terminal.output
        else:
            os.killpg(terminal.process.pid, ending)
            terminal.wait_for_exit()

    wait_for(lambda: not any(scratch.iterdir()))
    with pytest.raises(ProcessLookupError):
        os.kill(kernel, 0)
    assert not home.state.exists()
    assert plain or b"\x1b[?1049l" in terminal.output
    assert (b"\x1b[?1000h" in terminal.output) != plain
    colours = re.findall(rb"[34]8;2;(\d+);(\d+);(\d+)", terminal.output)
    assert any(len(set(colour)) > 1 for colour in colours) != plain
