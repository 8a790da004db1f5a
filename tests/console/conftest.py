import asyncio
import contextlib
import socket
import time

import pytest
from textual import _wait

from leverframe.server.control_door import ControlHandler
from leverframe.server.http import serving
from leverframe.server.room import Room
from leverframe_console import tracker
from leverframe_console.actions import desk
from leverframe_console.app import Console
from leverframe_console.dialogs import request
from tests.console.rig import GUARD


@pytest.fixture(autouse=True)
def quick_console(user_home, monkeypatch):
    monkeypatch.setattr(request, "ARMING_S", 0.01)
    # On a loaded machine, a key must still wait its turn, and a toast stay until it is read.
    monkeypatch.setattr(desk, "_LONGEST_TURN_S", 20)
    monkeypatch.setattr(Console, "NOTIFICATION_TIMEOUT", 60)
    # The pilot otherwise rests for 20 ms, twice, after each key.
    monkeypatch.setattr(_wait, "SLEEP_GRANULARITY", 0.001)
    monkeypatch.setattr(_wait, "SLEEP_IDLE", 1)
    for pause in ("_BATCH_PAUSE_S", "_STATUS_PAUSE_S", "_RETRY_S"):
        monkeypatch.setattr(tracker, pause, 0.03)
    time.tzset()


@pytest.fixture
async def served(bench):
    """The bench on its control socket, with a mandatory gate and one session."""
    await bench.plugin("guard", GUARD, description="Keeps deploys in check.")
    await bench.event("UserPromptSubmit", prompt="go")
    with contextlib.chdir(bench.home.state):
        listener = socket.create_server(bench.home.control_socket.name, family=socket.AF_UNIX)
    async with serving(listener, ControlHandler(bench.kernel), Room()):
        yield bench


@pytest.fixture
async def hold(served):
    """Starts a call that the guard asks about, and returns the task that awaits its reply."""
    tasks = []

    def start(command="deploy", **fields):
        tasks.append(asyncio.create_task(served.bash(command, **fields)))
        return tasks[-1]

    yield start
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
