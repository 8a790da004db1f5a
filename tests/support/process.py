"""The installed command, and a kernel in a process of its own."""

import http.client
import json
import subprocess
import sys
import time
from pathlib import Path

from leverframe.client.control import Control, UnreachableError
from leverframe.client.door import HookDoor
from tests.support.payloads import Reply

LEVERFRAME = str(Path(sys.executable).with_name("leverframe"))


def leverframe(*arguments, status=0, input="", **options):
    """Run the command, and check its exit status unless that is `None`."""
    argv = [LEVERFRAME, *map(str, arguments)]
    done = subprocess.run(argv, input=input, text=True, capture_output=True, timeout=120, **options)
    assert status in (None, done.returncode), f"{done.returncode}\n{done.stdout}{done.stderr}"
    return done


def rows(*arguments):
    return [json.loads(line) for line in leverframe(*arguments, "--json").stdout.splitlines()]


def logged(phase):
    return [row for row in rows("log") if phase in row["phases"]]


def status_of(home):
    return Control(home).call("status")


def post(home, body, event="PreToolUse", **headers):
    """Post to the hook door as Claude Code does. Returns the status and the body."""
    door = HookDoor.of(home)
    connection = http.client.HTTPConnection("127.0.0.1", door.port, timeout=60)
    try:
        headers = {"Authorization": f"Bearer {door.token}", **headers}
        connection.request("POST", f"/leverframe/claude/{event}", body, headers)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def send(home, payload):
    status, body = post(home, json.dumps(payload).encode(), payload["hook_event_name"])
    assert status == 200, body
    return Reply(json.loads(body))


def is_stopped(home):
    try:
        Control(home).call("ping")
    except UnreachableError as error:
        return "not running" in str(error)
    return False


def wait_for(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
