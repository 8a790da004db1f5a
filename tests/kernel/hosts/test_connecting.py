"""Connecting the hosts that use command hooks alone, and what their entries do when run."""

import json
import subprocess

import pytest

from leverframe.client import hook, launch
from leverframe.core.errors import LeverframeError
from leverframe.hosts import jsontext
from leverframe.hosts.known import CONNECTORS
from tests.support.dialects import DIALECTS

THEIRS = {"matcher": "x", "hooks": [{"type": "command", "command": "audit 'é' // leverframe"}]}
BUSY = {"description": "é }", "hooks": {"SessionStart": [THEIRS], "SessionEnd": []}}
FILES = {
    "two spaces": json.dumps(BUSY, indent=2) + "\n",
    "tabs, unescaped": json.dumps(BUSY, indent="\t", ensure_ascii=False),
    "one line": json.dumps(BUSY, separators=(",", ":")),
    "CRLF": json.dumps(BUSY, indent=4).replace("\n", "\r\n"),
    "empty hooks": '{\n  "hooks": {\n  }\n}',
    "blank": "\n",
}
COMMENTED = (
    '// Mine.\n{\n  "ui": {"url": "http://x"} // "}"\n}\n',
    '{\r\n  /* none\r\n yet */\r\n  "hooks": { // later\r\n  }\r\n}',
    '{"hooks": {"BeforeTool": [\n  // {"hooks": []}\n]}}',
    "{\n  // nothing\n}\n",
)


@pytest.fixture(params=["codex", "gemini"])
def host(request):
    connector = CONNECTORS[request.param]
    connector.hook_file().path.parent.mkdir()
    return connector


def connect(host, home):
    return " ".join(finding.text for finding in host.connect(home))


def run_entry(host, home, name, body):
    argv = [host.shell(), "-c", host.handlers(home)[name]["command"]]
    return subprocess.run(argv, input=body, env={}, capture_output=True, timeout=60)


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_connect_keeps_the_rest_can_be_repeated_and_is_undone_exactly(host, home, text):
    (file := host.hook_file().path).write_bytes(text.encode())
    connect(host, home)
    connected = file.read_bytes()
    assert "Already connected" in connect(host, home)
    assert file.read_bytes() == connected
    hooks = json.loads(connected)["hooks"]
    assert set(hooks) == set(host.events)
    assert hooks["SessionStart"][:-1] == [THEIRS] * ("audit" in text)

    host.disconnect(home)
    assert file.read_bytes() == text.encode()


def test_entries_that_are_out_of_date_are_replaced_where_they_stand(host, home):
    connect(host, home)
    settings, file = host.hook_file().settings(), host.hook_file().path
    settings["hooks"]["SessionStart"].append(THEIRS)
    current = json.dumps(settings, indent=2)
    settings["hooks"]["SessionStart"][0]["hooks"][0]["timeout"] = 1
    settings["hooks"]["SessionEnd"] *= 2
    settings["hooks"]["Retired"] = settings["hooks"]["SessionEnd"]
    file.write_text(json.dumps(settings, indent=2))
    connect(host, home)

    assert file.read_text() == current


@pytest.mark.parametrize("text", COMMENTED)
def test_gemini_keeps_comments(home, text):
    gemini = CONNECTORS["gemini"]
    (file := gemini.hook_file().path).parent.mkdir()
    file.write_bytes(text.encode())
    connect(gemini, home)
    assert set(json.loads(jsontext.without_comments(file.read_text()))["hooks"]) == set(
        gemini.events
    )

    gemini.disconnect(home)
    assert file.read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"a": 1,}', "trailing commas"),
        ("{}".encode("utf-8-sig"), "byte-order mark"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_refused_and_left_alone(host, home, content, cause):
    host.hook_file().path.write_bytes(content)
    with pytest.raises(LeverframeError, match=cause):
        connect(host, home)

    assert host.hook_file().path.read_bytes() == content


def test_disconnect_warns_that_codex_will_distrust_the_hooks_that_move_up(home):
    codex = CONNECTORS["codex"]
    connect(codex, home)
    settings = codex.hook_file().settings()
    settings["hooks"]["Stop"].append(THEIRS)
    codex.hook_file().path.write_text(json.dumps(settings))

    assert "/hooks" in codex.disconnect(home).text
    assert codex.hook_file().settings() == {"hooks": {"Stop": [THEIRS]}}


def test_with_no_kernel_an_entry_blocks_only_where_that_is_declared(host, home):
    launch.write_launcher(home)
    for name, event in host.events.items():
        if not event.starts_kernel:
            done = run_entry(host, home, name, b"{}")

            assert (done.returncode, done.stdout) == (2 if event.missed == "blocks" else 1, b"")
            assert b"leverframe doctor" in done.stderr


def test_a_slow_kernel_cannot_outlast_a_host_into_consent(home):
    for name, entry in CONNECTORS["codex"].handlers(home).items():
        assert ("onFailure" in entry) == (CONNECTORS["codex"].events[name].missed == "blocks")
    # The client waits once more after it has started a kernel.
    longest_s = 2 * hook.TIMEOUT_S + 2 * launch.PATIENCE_S
    for name, entry in CONNECTORS["gemini"].handlers(home).items():
        if CONNECTORS["gemini"].events[name].missed == "blocks":
            assert entry["timeout"] / 1000 > longest_s


def test_an_entry_refuses_a_call_from_a_host_that_imported_it(host, home, project):
    launch.start(home)
    dialect = DIALECTS[host.name]("s1", project)
    payload = json.loads(dialect.call(*dialect.shell("ls")))
    payload["transcript_path"] = f"/home/dev/.claude/projects/app/{'0' * 36}.jsonl"
    done = run_entry(host, home, dialect.events[0], json.dumps(payload).encode())

    assert done.returncode == 2
    assert b"leverframe connect claude" in done.stderr


@pytest.mark.parametrize(
    ("file", "text", "variable", "cause"),
    [
        (".gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "", "hooksConfig.enabled"),
        (".gemini/settings.json", '{"hooksConfig": {"disabled": ["leverframe"]}}', "", "disabled"),
        ("../.gemini/trustedFolders.json", '{"/": "DO_NOT_TRUST"}', "", "does not trust"),
        ("../folders.json", '{"/": "DO_NOT_TRUST"}', "GEMINI_CLI_TRUSTED_FOLDERS_PATH={}", "trust"),
        ("notes", "", "GEMINI_RESTRICTED_MODE=true", "does not trust"),
    ],
)
def test_run_refuses_where_gemini_would_skip_the_hooks(
    home, project, monkeypatch, file, text, variable, cause
):
    gemini = CONNECTORS["gemini"]
    monkeypatch.chdir(project)
    connect(gemini, home)
    assert gemini.command_line(home, ["-p", "go"], project)[1:] == ["-p", "go"]

    (project / file).parent.mkdir(exist_ok=True)
    (project / file).write_text(text)
    if variable:
        monkeypatch.setenv(*variable.format(project / file).split("="))
    with pytest.raises(LeverframeError, match=cause):
        gemini.command_line(home, [], project)
