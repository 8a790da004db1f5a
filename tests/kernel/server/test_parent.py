"""Starting, stopping and restarting a real kernel."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from leverframe.client import launch
from tests.support import payloads
from tests.support.plugins import trust, write_plugin
from tests.support.process import is_stopped, leverframe, send, wait_for

GATE = {"name": "check", "phase": "tool.call.before", "effect": "gate", "pure": True}


def test_a_kernel_that_hangs_is_replaced_and_the_call_in_flight_gets_no_answer(home):
    # No signal interrupts a sum.
    source = "def check(call, ctx):\n    if call.command == 'spin':\n        sum(range(10**13))"
    trust(home, write_plugin(home.config.parent / "spinner", [GATE], source))
    launch.start(home)

    with pytest.raises(ConnectionError):
        send(home, payloads.bash("spin"))
    assert send(home, payloads.bash("ls")) == {}
    assert "`leverframe disable --plugin spinner`" in leverframe("status").stdout


@pytest.mark.parametrize(
    "source",
    [
        "def check(call, ctx):\n    while True:\n        pass",
        "import re\ndef check(*given):\n    re.match('(a+)+b', 'a' * 99)",
        "import time\nasync def check(call, ctx):\n    time.sleep(99)",
    ],
    ids=["loop", "pattern", "blocking coroutine"],
)
def test_a_hook_that_holds_the_loop_is_interrupted_and_its_breaker_opens(home, source):
    gate = GATE | {"mandatory": True, "timeout_ms": 100}
    folder = write_plugin(home.config.parent / "spinner", [gate], source)
    trust(home, folder, extra="[breakers]\nthreshold = 1\nwait_s = 99")
    pid = launch.start(home)

    reply = send(home, payloads.bash("ls"))

    assert reply.decision == "deny"
    assert "leverframe disable --plugin spinner" in reply.reason
    assert "its breaker is open" in send(home, payloads.bash("ls")).reason
    assert launch.start(home) == pid


def test_a_plugin_that_ends_the_kernel_as_it_loads_names_the_way_out(home):
    trust(home, write_plugin(home.config.parent / "fatal", [GATE], "import os\nos._exit(1)"))

    assert f"`trusted_plugins` in {home.config}" in leverframe("start", status=1).stderr


def test_a_kernel_whose_state_folder_is_deleted_stops(home):
    pid = launch.start(home)
    shutil.rmtree(home.state)

    assert wait_for(lambda: not Path(f"/proc/{pid}").exists())


@pytest.mark.parametrize("name", ["control.sock", "token"])
def test_a_kernel_that_has_lost_a_way_in_makes_room_for_the_next(home, name):
    pid = launch.start(home)
    (home.state / name).unlink()
    wait_for(lambda: not Path(f"/proc/{pid}").exists())

    launch.start(home)

    assert send(home, payloads.bash("ls")) == {}


def test_a_parent_that_gives_up_closes_the_sockets(home):
    pid = launch.start(home)
    (home.state / "fingerprint-key").unlink()
    (home.state / "fingerprint-key").mkdir()
    os.kill(pid, signal.SIGKILL)

    assert wait_for(lambda: is_stopped(home), 60)
    assert "Is a directory" in leverframe("start", status=1).stderr


def test_the_kernel_keeps_no_key_of_the_session_that_started_it_and_logs_no_print(
    home, monkeypatch
):
    source = (
        "import os, sys\ndef check(call, ctx):\n    print('chatter', file=sys.stderr, flush=True)\n"
    )
    source += "    return deny(os.environ.get('ANTHROPIC_API_KEY', 'unset'))"
    trust(home, write_plugin(home.config.parent / "nosy", [GATE], source))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
    launch.start(home)

    assert send(home, payloads.bash("ls")).reason.endswith("unset")
    assert not home.log.exists()
