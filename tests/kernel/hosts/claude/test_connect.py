import json
import shutil
import subprocess

import pytest

from leverframe.core.errors import LeverframeError
from leverframe.hosts.claude.blockers import blockers
from leverframe.hosts.claude.connect import connect, connected_handlers, disconnect
from leverframe.hosts.claude.run import command_line
from tests.support import payloads
from tests.support.process import leverframe, rows

NEW, OLD = (2, 1, 358), (2, 1, 294)
THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "audit leverframe"}]}
BUSY = {"model": "é", "n": 1.50, "hooks": {"PreToolUse": [THEIRS], "Stop": []}, "env": {"A": "}"}}
FILES = {
    "two spaces": json.dumps(BUSY, indent=2) + "\n",
    "tabs, unescaped": json.dumps(BUSY, indent="\t", ensure_ascii=False),
    "one line": json.dumps(BUSY, separators=(",", ":")),
    "mark and CRLF": "\ufeff" + json.dumps(BUSY, indent=4).replace("\n", "\r\n"),
    "empty object": "{ }\n",
    "empty hooks": '{\n  "hooks": {\n  },\n  "n": 1.50\n}',
    "blank": "\n",
}


@pytest.fixture
def settings(user_home):
    (user_home / ".claude").mkdir()
    return user_home / ".claude/settings.json"


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_connect_keeps_the_rest_can_be_repeated_and_is_undone_exactly(home, settings, text):
    settings.write_bytes(text.encode())
    assert connect(home, OLD)
    assert connect(home, NEW)
    connected = settings.read_bytes()
    assert not connect(home, NEW)
    assert settings.read_bytes() == connected
    if "audit" in text:
        after = json.loads(connected)
        assert (after["hooks"]["PreToolUse"][0], after["model"], after["env"]["A"]) == (
            THEIRS,
            "é",
            "}",
        )
        assert len(after["hooks"]["PreToolUse"]) == 2

    assert disconnect(home)
    assert settings.read_bytes() == text.encode()
    assert not disconnect(home)


def test_disconnect_removes_the_file_and_folder_that_connect_made(home, user_home):
    connect(home, NEW)
    disconnect(home)

    assert not (user_home / ".claude").exists()


def test_disconnect_keeps_what_was_added_since_and_needs_no_state_folder(home, settings):
    connect(home, NEW)
    edited = json.loads(settings.read_text()) | {"theme": "dark"}
    edited["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]
    edited["hooks"]["PreToolUse"].append(THEIRS)
    settings.write_text(json.dumps(edited))
    shutil.rmtree(home.state)
    disconnect(home)

    hooks = {"PreToolUse": [THEIRS], "Stop": [{"hooks": THEIRS["hooks"]}]}
    assert json.loads(settings.read_text()) == {"hooks": hooks, "theme": "dark"}


def test_a_symlinked_file_stays_a_link_and_keeps_its_mode(home, settings, user_home):
    (real := user_home / "dotfiles.json").write_text("{}")
    real.chmod(0o640)
    settings.symlink_to(real)
    connect(home, NEW)

    assert settings.is_symlink()
    assert "hooks" in json.loads(real.read_text())
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  "a": 1,\n}', "line [23]"),
        (b"{// note\n}", "no comments"),
        (b"[]", "not a JSON object"),
        (b'{"hooks": []}', "`hooks` is not an object"),
        (b'{"hooks": {"Stop": {}}}', "`hooks.Stop` is not a list"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_refused_and_left_alone(home, settings, content, cause):
    settings.write_bytes(content)
    with pytest.raises(LeverframeError, match=cause):
        connect(home, NEW)

    assert settings.read_bytes() == content


@pytest.mark.parametrize(
    ("version", "transport"), [(NEW, "http"), (OLD, "command"), (None, "command")]
)
def test_gates_fail_closed_on_any_version(home, settings, version, transport):
    connect(home, version)
    entries = connected_handlers(settings)

    for name in ("PreToolUse", "PreSkillShellCommand"):
        assert (entries[name]["type"], entries[name]["onFailure"]) == (transport, "block")
    assert {entries[name]["type"] for name in ("SessionStart", "Setup", "UserPromptSubmit")} == {
        "command"
    }
    assert "onFailure" not in entries["Stop"]
    assert "WorktreeCreate" not in entries


def test_an_entry_finds_its_kernel_whatever_the_hosts_environment(settings, user_home, monkeypatch):
    monkeypatch.setenv("LEVERFRAME_HOME", str(user_home / ("it's a $deep földer " * 8)))
    try:
        leverframe("connect", "claude")
        leverframe("stop")
        command = connected_handlers(settings)["UserPromptSubmit"]["command"]
        prompt = json.dumps(payloads.event("UserPromptSubmit", prompt="go"))
        done = subprocess.run(
            ["/bin/sh", "-c", command], input=prompt, env={}, text=True, capture_output=True
        )

        assert (done.returncode, done.stdout, done.stderr) == (0, "{}", "")
        assert [row["subject"] for row in rows("log")] == ["go"]
    finally:
        leverframe("stop")


def test_doctor_finds_what_silences_or_breaks_the_hooks(settings, project):
    def failures():
        done = leverframe("doctor", "--json", status=None, cwd=project)
        found = [
            each["text"]
            for each in map(json.loads, done.stdout.splitlines())
            if each["result"] == "fail"
        ]
        assert done.returncode == bool(found)
        return " ".join(found)

    assert "leverframe connect claude" in failures()
    leverframe("connect", "claude")
    assert failures() == ""

    (project / ".claude").mkdir()
    (project / ".claude/settings.local.json").write_text('{"disableAllHooks": true}')
    settings.write_text(settings.read_text().replace("Bearer ", "Bearer x"))
    assert "sets disableAllHooks" in (found := failures())
    assert "Wrong token" in found


async def test_disabling_hooks_mid_session_raises_an_alert(bench, settings):
    settings.write_text('{"disableAllHooks": true}')
    await bench.event("ConfigChange", file_path=str(settings), source="user_settings")

    assert "runs unsupervised" in bench.alerts[0]


@pytest.mark.parametrize("variable", ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"])
@pytest.mark.parametrize("where", ["environment", "settings.json", "--settings"])
def test_run_refuses_a_mode_without_hooks_and_doctor_finds_it(
    home, settings, monkeypatch, variable, where
):
    text, given = json.dumps({"env": {variable: "1"}}), []
    if where == "environment":
        monkeypatch.setenv(variable, "true")
    elif where == "settings.json":
        settings.write_text(text)
    else:
        given = ["--settings", text]

    with pytest.raises(LeverframeError, match=f"{where} sets {variable}"):
        command_line(home, given, settings.parent)
    assert given or variable in blockers(settings.parent)[0]
