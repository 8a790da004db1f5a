"""What an earlier version wrote still opens whole. Add a folder for a new format; edit none."""

import json
import shutil
from pathlib import Path

import pytest

from leverframe.client import launch
from leverframe.client.control import Control
from leverframe.journal.reader import Reader
from tests.faults.rig import alerts, guards
from tests.support import payloads
from tests.support.installing import needs_confinement
from tests.support.process import leverframe, rows, send

FORMATS = sorted((Path(__file__).parents[1] / "data/formats").iterdir())
PROJECT = "/home/user/project"


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def written(request, home):
    """Puts the files in place, and returns the records as that version printed them."""
    shutil.copytree(request.param / "state", home.state)
    shutil.copytree(request.param / "config", home.config.parent)
    return list(map(json.loads, (request.param / "records.jsonl").read_bytes().splitlines()))


def test_the_journal_reads_the_same_without_a_kernel(home, written):
    leverframe("verify")
    read = rows("log", "--all")
    assert [now | then for now, then in zip(read, written, strict=True)] == read
    with Reader.opened(home) as journal:
        details = [journal.detail(row["id"]) for row in read if row["kind"] == "decision"]
    assert json.dumps(details).count("A line of text.") == 2100
    assert [mark["note"] for mark in rows("marks")] == ["It is ours."]
    assert "lock-files" in leverframe("stats").stdout
    assert "rm -rf ~" in leverframe("whatif", "--without", "shell-gate").stdout


@needs_confinement
def test_a_kernel_goes_on_from_the_settings_the_state_and_the_plugin(home, written):
    def reply(call):
        return send(home, call | {"cwd": PROJECT})

    launch.start(home)
    status = Control(home).call("status")
    lock_file = payloads.tool_event("PreToolUse", "Write", {"file_path": "go.sum", "content": ""})

    assert alerts(home) == ""
    modes = {plugin["name"]: plugin["mode"] for plugin in status["plugins"]}
    assert (modes["rules"], modes["guards"], len(status["switches"])) == ("on", "shadow", 4)
    assert {"s1", "stopped"} <= {session["id"] for session in status["sessions"]}
    assert "Run the tests first." in reply(payloads.bash("ls")).context
    assert "(refusal 2)" in reply(lock_file).reason
    assert reply(payloads.bash("pip install rich")).decision is None
    assert "install packages?" in reply(payloads.bash("npm install left-pad")).reason
    assert reply(payloads.bash("ls", session="stopped")).ends_run
    assert "policy locks" in leverframe("disable", "--plugin", "secrets", "--yes", status=1).stderr
    assert guards(home)
    leverframe("verify")
