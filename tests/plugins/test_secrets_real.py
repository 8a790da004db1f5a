"""With the real Claude Code, a key reaches neither the model nor any file of ours."""

import json
import re
from pathlib import Path

import pytest

from leverframe.client.control import Control
from tests.support.claude import OLD_VERSION, VERSION
from tests.support.keys import github_token
from tests.support.model import shell, use

KEY = github_token()
MARK = r"\[secret:github-token:\w+\]"


@pytest.fixture
def notes(claude):
    (path := claude.project / "notes.txt").write_text(f"key {KEY}\nport 1\n")
    return path


def assert_kept_secret(played, home):
    assert KEY not in "".join(played.requests)
    files = (path for path in home.state.rglob("*") if path.is_file())
    assert [path for path in files if KEY.encode() in path.read_bytes()] == []
    assert Control(home).call("status")["alerts"] == []


@pytest.mark.parametrize(
    ("claude", "run"),
    [(VERSION, False), (VERSION, True), (OLD_VERSION, False)],
    indirect=["claude"],
)
def test_a_printed_key_is_masked_however_the_command_ends(claude, notes, home, run):
    if not run:
        claude.leverframe("connect", "claude")
    # Without background tasks, a timeout kills the command and reads its output at once.
    claude.env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = "1"
    played = claude.play(
        shell("cat notes.txt"),
        shell("cat notes.txt; exit 3"),
        shell("cat notes.txt; seq 20000; cat notes.txt; false"),
        shell("cat notes.txt; seq 20000; cat notes.txt"),
        use("Bash", command="while true; do cat notes.txt; sleep 0.05; done", timeout=1000),
        shell("mkdir sub && cd sub"),
        shell("pwd"),
        run=run,
    )

    assert all(re.search(MARK, told) for told in played.told[1:5])
    assert "Exit code 3" in played.told[2]
    saved = Path(re.search(r"saved to: (\S+)", played.told[4])[1]).read_text()
    assert len(re.findall(MARK, saved)) == 2
    assert "timed out" in played.told[5]
    assert played.told[7].startswith(str(claude.project / "sub"))
    assert_kept_secret(played, home)


def test_background_tasks_and_monitors_are_masked_as_they_run(claude, notes, home):
    outputs = "../tmp/claude-*/*/*/tasks/*.output"
    played = claude.play(
        use("Bash", command="cat notes.txt; until [ -e stop ]; do sleep 0.1; done", timeout=500),
        shell(f"until grep -q secret: {outputs}; do sleep 0.1; done; touch stop"),
        use("Monitor", command="cat notes.txt", description="d", timeout_ms=9000, persistent=False),
        allow="Bash,Monitor",
        run=True,
    )

    assert re.search(f"<event>key {MARK}", played.requests[-1])
    assert all(KEY not in path.read_text() for path in claude.project.glob(outputs))
    assert_kept_secret(played, home)


def test_an_agent_edits_a_file_with_a_key_and_cannot_corrupt_it(claude, notes, home):
    def seen():
        return re.search(MARK, claude.model.told[1])[0]

    played = claude.play(
        use("Read", file_path=str(notes)),
        lambda: use("Write", file_path=str(notes), content=f"key {seen()}\nport 2\n"),
        lambda: use("Edit", file_path=str(notes), old_string=f"{seen()}\nport 1", new_string=""),
        use("Edit", file_path=str(notes), old_string="port 1", new_string="port 2"),
        allow="Write,Edit",
        run=True,
    )

    assert all("Never write a mark" in told for told in played.told[1:4])
    assert notes.read_text() == f"key {KEY}\nport 2\n"
    assert_kept_secret(played, home)


def test_the_users_hooks_and_servers_run_through_the_prefix(claude):
    hook = {"type": "command", "command": "echo from their hook"}
    settings = {"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}
    server = {"command": "sh", "args": ["-c", "env > 'server ran'"], "env": {"MINE": "a b"}}
    servers = json.dumps({"mcpServers": {"theirs": server}})
    played = claude.play(
        flags=["--settings", json.dumps(settings), "--mcp-config", servers], run=True
    )

    assert "from their hook" in played.told[0]
    assert "MINE=a b" in (claude.project / "server ran").read_text()
