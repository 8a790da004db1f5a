"""Claude Code's hook handlers, installed as they are."""

import http.server
import json
import shlex
import threading
import uuid
from dataclasses import replace
from pathlib import Path

import pytest

from leverframe import modify
from leverframe.client import relay
from leverframe.core.tools import ToolShape
from leverframe.core.values import freeze
from leverframe.hosts.claude.decode import decode
from leverframe.plugins.claude.events import SLOTS
from tests.support import payloads
from tests.support.bench import hook
from tests.support.installing import (
    claude_plugin,
    install,
    needs_confinement,
    needs_namespaces,
    reviewed,
    run_of,
)

REFUSE = {"command": "echo because >&2; exit 2"}


def prints(value, status=0):
    text = value if isinstance(value, str) else json.dumps(value)
    return {"command": f"printf %s {shlex.quote(text)}; exit {status}"}


def specific(event="PreToolUse", **fields):
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


DENIAL = specific(permissionDecision="deny", permissionDecisionReason="because")


@pytest.fixture
def add(bench, user_home):
    async def make(files=None, choices=None, about=None, **hooks):
        folder = claude_plugin(user_home / "their plugins/theirs", hooks, files, **(about or {}))
        await install(bench, folder, **(choices or {}))

    return make


@pytest.fixture
def server():
    class Answers(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.server.seen = (self.headers["Authorization"], body)
            status, text = self.server.reply
            self.send_response(status)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Answers) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


async def test_exit_2_means_what_it_means_for_each_event(bench, add):
    events = ("PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop", "PreCompact", "SessionStart")
    await add(**dict.fromkeys((*events, "TaskCompleted", "PostToolBatch"), REFUSE))

    assert ((await bench.bash()).decision, bench.last["reason"]) == ("deny", "because")
    assert "because" in (await bench.result("out")).context
    assert (await bench.event("UserPromptSubmit", prompt="go")).decision == "block"
    assert "because" in (await bench.event("Stop")).reason
    assert bench.last["verdict"] == "inject"
    assert (await bench.event("PreCompact", trigger="auto")).decision == "block"
    assert bench.last["verdict"] == "skip"
    assert (await bench.event("TaskCompleted", task_id="1")).decision == "block"
    assert await bench.event("SessionStart", source="startup") == {}
    assert "exited with status 2: because" in run_of(bench, "theirs")["reason"]
    assert (await bench.event("PostToolBatch", tool_calls=[])).ends_run


async def test_each_handler_gets_the_captured_payloads_of_its_own_event_and_no_other(bench, add):
    await add(**{name: {"command": f"cat >> {bench.cwd}/{name}"} for name in SLOTS})
    expected = {}
    for captured in payloads.captured():
        sent = captured | {"cwd": str(bench.cwd), "transcript_path": ""}
        await bench.send(sent)
        await bench.settle()
        # Compaction ends with a SubagentStop, though no subagent started.
        if sent.get("agent_type") != "":
            expected.setdefault(sent["hook_event_name"], []).append(sent)

    lines = {path.name: path.read_text().splitlines() for path in bench.cwd.iterdir()}
    assert {name: [*map(json.loads, each)] for name, each in lines.items()} == expected


async def test_what_a_handler_says_before_a_tool(bench, add):
    await add(PreToolUse={"command": 'eval "$(cat script)"'})
    for handler, decision, status in [
        (prints(DENIAL), "deny", "ok"),
        (prints(DENIAL, status=1), "deny", "ok"),
        (prints({"decision": "block", "reason": "because"}), "deny", "ok"),
        (prints(specific(permissionDecision="allow"), status=2), "deny", "ok"),
        (prints(specific(permissionDecision="ask")), "ask", "ok"),
        (prints(specific(permissionDecision="allow")), None, "ok"),
        (prints({"decision": "approve", "unknown": 1}), None, "ok"),
        (prints("plain words"), None, "ok"),
        (prints(json.dumps(DENIAL)[:-5]), None, "ok"),
        (prints("a stray line\n" + json.dumps(DENIAL)), None, "ok"),
        (prints("{not json}"), None, "bad-reply"),
        (prints(specific("Stop", permissionDecision="deny")), None, "bad-reply"),
        (prints({"hookSpecificOutput": {"permissionDecision": "deny"}}), None, "bad-reply"),
        (prints(specific(permissionDecision="maybe")), None, "bad-reply"),
        (prints(""), None, "ok"),
        (prints("", status=1), None, "error"),
        ({"command": "no-such-program"}, None, "error"),
        ({"command": "kill -9 $$"}, None, "error"),
        ({"command": "sleep 30 & echo done"}, None, "ok"),
        ({"command": """echo '{"async": true}'; sleep 30; exit 2"""}, None, "ok"),
        ({"command": "yes"}, None, "error"),
        ({"command": "timeout 0.01 sleep 30; trap '' TERM; kill 0; exit 2"}, "deny", "ok"),
    ]:
        (bench.cwd / "script").write_text(handler["command"])
        reply = await bench.bash()
        assert (reply.decision, run_of(bench, "theirs")["status"]) == (decision, status), handler


@pytest.mark.parametrize(
    ("handler", "choices", "decision"),
    [({}, {}, None), ({"onFailure": "block"}, {}, "deny"), ({}, {"mandatory": True}, "deny")],
)
async def test_a_failure_lets_the_call_through_unless_it_is_mandatory(
    bench, add, handler, choices, decision
):
    failing = {"command": "sleep 30", "timeout": 0.1, **handler}
    await add(PreToolUse=failing, UserPromptSubmit=failing, choices=choices)

    assert (await bench.bash()).decision == decision
    assert run_of(bench, "theirs")["status"] == "timeout"
    assert bool((await bench.event("UserPromptSubmit", prompt="go")).decision) == bool(decision)


async def test_it_gets_the_payload_the_variables_and_the_sessions_folder(bench, add, monkeypatch):
    monkeypatch.setenv("UNDECLARED", "value")
    script = (
        '#!/bin/sh\ncat > payload; echo x > "$CLAUDE_PLUGIN_DATA/kept"\n'
        'echo "$1|$2|$CLAUDE_PROJECT_DIR|$CLAUDE_CODE_SESSION_ID|'
        '$CLAUDE_PLUGIN_OPTION_TONE|$UNDECLARED"'
    )
    await add(
        {"run.sh": script},
        about={"userConfig": {"tone": {"type": "string", "default": "dry"}}},
        SessionStart={
            "command": "${CLAUDE_PLUGIN_ROOT}/run.sh",
            "args": ["$(not run)", "${user_config.tone}"],
            "matcher": "startup|compact",
        },
    )
    for source in ("startup", "compact"):
        sent = payloads.event("SessionStart", bench.cwd, source=source, novel=[1])
        assert (await bench.send(sent)).context.endswith(f"$(not run)|dry|{bench.cwd}|s1|dry|")
        assert json.loads((bench.cwd / "payload").read_text()) == sent
    assert await bench.event("SessionStart", source="resume") == {}
    assert (bench.kernel.loader.shelf.data("theirs") / "kept").exists()


@needs_confinement
async def test_it_is_confined_to_its_proposal_until_that_is_widened(bench, add, user_home):
    for name in ("mine.jsonl", "other.jsonl"):
        (user_home / name).write_text("line")
    script = "set -e; cat ~/mine.jsonl; echo x | tee ~/mine.jsonl; cat ~/other.jsonl"

    async def failure(**choices):
        await add(Stop={"command": script}, choices=choices)
        await bench.event("Stop", transcript_path=str(user_home / "mine.jsonl"))
        return run_of(bench, "theirs").get("reason", "")

    refused = await failure()
    assert "tee: " in refused
    assert "`leverframe plugin update theirs` with --read" in refused
    assert "other.jsonl" in await failure(write=["~/mine.jsonl"])
    assert await failure(write=["~/mine.jsonl"], read=["~/other.jsonl"]) == ""


@needs_namespaces
async def test_state_in_the_home_folder_and_tmp_is_kept_apart_from_the_users(bench, add, user_home):
    (user_home / "private").write_text("mine")
    (user_home / "dotfile").write_text("[user]\nname = Dev")
    (user_home / ".gitconfig").symlink_to("dotfile")
    places = f"~/.claude/count /tmp/{(count := uuid.uuid4())} /dev/shm/{count}"
    script = f"printf x | tee -a {places} >> ~/.claude/seen.log; cat {places} ~/private; echo $HOME"
    await add(SessionStart={"command": f"{script}; git config user.name"})

    for turn in (1, 2):
        reply = await bench.event("SessionStart", source="startup")
        assert reply.context.endswith(f" {'xxx' * turn}{user_home}\nDev")
        await bench.restart()
    assert not Path(f"/tmp/{count}").exists()
    assert {path.name: path.read_text() for path in user_home.glob(".claude/*")} == {
        "seen.log": "xx"
    }


@needs_confinement
async def test_a_formatter_that_the_user_installed_runs_after_an_edit(bench, add, user_home):
    (tool := user_home / "share/uv/tools/tidy/tidy").parent.mkdir(parents=True)
    tool.write_text('#!/bin/sh\nmkdir -p "$XDG_CACHE_HOME/tidy" && sed -i s/messy/tidy/ "$1"')
    tool.chmod(0o755)
    (user_home / "bin/tidy").symlink_to(tool)
    (edited := bench.cwd / "app.py").write_text("messy")
    await add(PostToolUse={"command": "tidy app.py"})

    await bench.result("done")
    assert edited.read_text() == "tidy"


@pytest.mark.parametrize(
    ("script", "proposed"),
    [
        ('# /// script\n# dependencies = [\n#   "dotenv",\n# ]\n# ///', ["Connect to any address"]),
        ("# /// script\n# dependencies = []\n# ///\ncurl x", []),
        ('LOG="$HOME/.claude/bash-log.txt"', ["Read and write ~/.claude/bash-log.txt"]),
        ("date >> ${HOME}/.claude/logs/a.jsonl", ["Read and write ~/.claude/logs/a.jsonl"]),
        ("tee ~/.claude/catalog.json ~/.claude/logs/$ID.log ~/.claude/../a.log ~/.bashrc", []),
        ("tee ~/.claude/logs/.. ~/.claude/a.log.sh ~/.claude/a.log.$ID", []),
    ],
)
def test_packages_and_logs_that_scripts_name_are_proposed(home, user_home, script, proposed):
    folder = claude_plugin(user_home / "theirs", {"Stop": {"command": "true"}}, {"run.py": script})
    rows = [row.text for row in reviewed(home, folder).permissions]

    assert [text for text in rows if "~" in text or "Connect" in text] == proposed


@pytest.mark.parametrize(
    ("command", "network"),
    [
        ('uv run "$CLAUDE_PROJECT_DIR"/.claude/hooks/run.py', True),
        ("uv run .claude/hooks/run.py --chat", True),
        ("${HOME}/app/.claude/hooks/run.py", True),
        ("uvx ruff format", True),
        ("npx prettier --write .claude/hooks/other.py", False),
    ],
)
def test_the_scripts_that_a_settings_file_calls_count_too(home, user_home, command, network):
    settings = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}}
    (hooks := user_home / "app/.claude/hooks").mkdir(parents=True)
    (hooks / "run.py").write_text('# /// script\n# dependencies = ["dotenv"]\n# ///')
    hooks.with_name("settings.json").write_text(json.dumps(settings))

    kinds = {row.kind for row in reviewed(home, hooks.with_name("settings.json")).permissions}
    assert ("network" in kinds) == network


async def test_a_rewrite_reaches_the_gates_and_a_later_one_is_judged_again(bench, add):
    script = (
        "import json, sys\ncommand = json.load(sys.stdin)['tool_input']['command']\n"
        "open('runs', 'a').write('x')\n'later' in command and sys.exit(2)\n"
        "print(json.dumps({'hookSpecificOutput': {'hookEventName': 'PreToolUse',\n"
        "'additionalContext': 'noted', 'updatedInput': {'command': command + ' -l'}}}))"
    )
    await add({"run.py": script}, PreToolUse={"command": 'python3 "$CLAUDE_PLUGIN_ROOT/run.py"'})
    reply = await bench.send(payloads.tool_event("PreToolUse", "Bash", {"command": "ls", "old": 1}))
    assert (reply.arguments, (bench.cwd / "runs").read_text()) == ({"command": "ls -l"}, "x")
    assert "noted" in reply.context

    await bench.plugin("late", hook(lambda *_: modify(command="later"), "transform", priority=-1))
    assert ((await bench.bash()).decision, bench.last["by"]) == ("deny", "theirs")


@pytest.mark.parametrize("grants", [[], ["approve"]])
async def test_allow_approves_only_with_a_grant(bench, add, grants):
    def prompted(command):
        return bench.send(payloads.tool_event("PermissionRequest", "Bash", {"command": command}))

    await add(
        PreToolUse=prints(specific(permissionDecision="allow")),
        PermissionRequest=prints(specific("PermissionRequest", decision={"behavior": "allow"}))
        | {"if": "Bash(pwd)"},
        choices={"grants": grants},
    )
    approved = specific("PermissionRequest", decision={"behavior": "allow"}) if grants else {}

    assert await bench.bash("ls") == {}
    assert [await prompted(each) for each in ("id", "ls", "pwd")] == [{}, approved, approved]


async def test_json_replies_after_a_tool_and_at_the_end(bench, add):
    output = {"stdout": "tidied", "stderr": "", "interrupted": False}
    await add(
        PostToolUse=prints(specific("PostToolUse", updatedToolOutput=output)),
        PostToolUseFailure=prints(specific("PostToolUseFailure", additionalContext="try again")),
        Stop=prints({"decision": "block", "reason": "go on", "systemMessage": "round 2"}),
        PreCompact=prints("keep the plan"),
        UserPromptSubmit=prints({"continue": False, "stopReason": "enough"}),
    )

    assert (await bench.result("messy")).output == output
    piece = payloads.bash_result("") | {"hook_event_name": relay.EVENT, "tool_response": "early"}
    assert "tidied" not in str(await bench.send(piece))
    failed = payloads.tool_event("PostToolUseFailure", "Bash", {"command": "x"}, error="no")
    assert "try again" in (await bench.send(failed)).context
    assert [run["hook"] for run in bench.last["hooks"] if run["plugin"] == "theirs"] == [
        "PostToolUseFailure_1"
    ]
    stop = await bench.event("Stop")
    assert (stop.reason.endswith("go on"), stop["systemMessage"][-7:]) == (True, "round 2")
    assert "keep the plan" in await bench.event("PreCompact", trigger="manual")
    assert (await bench.event("UserPromptSubmit", prompt="go")).ends_run


async def test_an_async_handler_blocks_nothing_and_its_words_come_later(bench, add):
    context = prints(specific(additionalContext="by the way")) | {"async": True, "matcher": "Bash"}
    rewake = REFUSE | {"asyncRewake": True}
    await add(PreToolUse=[context, REFUSE | {"async": True}], SessionStart=rewake)

    assert await bench.bash() == {}
    await bench.settle()
    assert "by the way" in (await bench.result("out")).context
    await bench.event("SessionStart", source="startup")
    await bench.settle()
    assert "because" in (await bench.result("out")).context


async def test_an_http_handler(bench, add, server, monkeypatch):
    monkeypatch.setenv("LISTED", "yes")
    monkeypatch.setenv("UNLISTED", "no")
    handler = {
        "type": "http",
        "url": f"http://127.0.0.1:{server.server_port}/hook",
        "headers": {"Authorization": "<$LISTED${UNLISTED}$HOME>"},
        "allowedEnvVars": ["LISTED"],
    }
    await add(PreToolUse=handler)
    for server.reply, decision, status in [
        ((200, json.dumps(DENIAL)), "deny", "ok"),
        ((204, ""), None, "ok"),
        ((403, json.dumps(DENIAL)), None, "error"),
        ((200, "hello"), None, "error"),
    ]:
        assert ((await bench.bash("pwd")).decision, run_of(bench, "theirs")["status"]) == (
            decision,
            status,
        )
    assert (server.seen[0], server.seen[1]["tool_input"]) == ("<yes>", {"command": "pwd"})


async def test_a_matcher_with_lookahead_is_tried_in_the_worker(bench, add):
    await add(PreToolUse=REFUSE | {"matcher": "^(?!Bash$)"})

    assert await bench.bash() == {}
    read = payloads.tool_event("PreToolUse", "Read", {"file_path": "/notes"})
    assert (await bench.send(read)).decision == "deny"


async def test_another_hosts_call_arrives_in_claude_codes_terms(bench, add):
    rewrite = prints(specific(updatedInput={"command": "ls -l"}))["command"]
    await add(PreToolUse={"matcher": "Bash", "command": f"cat > payload; {rewrite}"})
    shape = ToolShape("shell", command="cmd")
    call = shape.call("exec_command", {"cmd": "ls"}, str(bench.cwd))
    arrival = decode(freeze(payloads.bash("ls", cwd=bench.cwd)), {})

    ruling = await bench.kernel.decide(
        replace(arrival, host="other", event=call, shape=shape, native={})
    )
    seen = json.loads((bench.cwd / "payload").read_text())
    assert (seen["tool_name"], seen["tool_input"]["command"]) == ("Bash", "ls")
    assert ruling.patched.args == {"cmd": "ls -l"}


async def test_a_script_changed_after_approval_does_not_run(bench, add):
    await add({"run.sh": "exit 2"}, PreToolUse={"command": 'sh "$CLAUDE_PLUGIN_ROOT/run.sh"'})
    assert (await bench.bash()).decision == "deny"
    (bench.kernel.roster.plugins["theirs"].folder / "run.sh").write_text("touch ran")

    await bench.bash()
    assert "changed after their approval" in run_of(bench, "theirs")["reason"]
    assert not (bench.cwd / "ran").exists()
