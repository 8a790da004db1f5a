"""What is particular to Codex, seen through the real program."""

import json
import sys
from pathlib import Path

import pytest

from leverframe.client import launch
from tests.support import mcp_server
from tests.support.codex import SCRIPTING_MODEL, freeform, patch, script
from tests.support.model import USAGE, use
from tests.support.plugins import on
from tests.support.process import logged, rows, status_of

BYPASS = "--dangerously-bypass-hook-trust"
SCRIPTING = ("-m", SCRIPTING_MODEL)


def failures(codex, status):
    lines = codex.leverframe("doctor", "codex", "--json", status=status).stdout.splitlines()
    return " ".join(each["text"] for each in map(json.loads, lines) if each["result"] == "fail")


def in_script(command):
    return f"text((await tools.exec_command({{cmd: {json.dumps(command)}, login: false}})).output);"


def test_hooks_count_only_once_the_user_has_trusted_them(codex):
    before = codex.config.read_text()
    assert "/hooks" in codex.leverframe("connect", "codex").stdout
    assert "Codex skips 14 of" in failures(codex, status=1)
    assert "/hooks" in codex.play(run=True).errors
    assert (codex.config.read_text(), codex.model.requests) == (before, [])

    codex.supervise()
    assert failures(codex, status=0) == ""
    played = codex.play(run=True)
    assert (played.status, "warning" in played.errors, "Failed" in played.errors) == (0, 0, 0)
    assert "no hook of ours" in codex.play(run=True, flags=("--disable", "hooks")).errors

    (other := codex.project / "other").mkdir()
    (other / ".codex").mkdir()
    codex.configure(f'[projects."{codex.project}"]\ntrust_level = "trusted"')
    for file in (other / ".codex/config.toml", codex.config.with_name("off.config.toml")):
        file.write_text("[features]\nhooks = false\n")
    key = json.dumps(f"{codex.config.with_name('hooks.json')}:pre_tool_use:0:0")
    codex.config.with_name("lax.config.toml").write_text(f"hooks.state.{key}.enabled = false")
    assert "no hook of ours" in codex.play(run=True, flags=("-C", "other")).errors
    assert "no hook of ours" in codex.play(run=True, flags=("--profile=off",)).errors
    assert "Codex skips 1 of" in codex.play(run=True, flags=("-plax",)).errors


@pytest.mark.parametrize("flags", [(), ("-c", "model_verbosity=low")], ids=["alone", "with -c"])
def test_run_needs_no_settings_where_the_user_bypasses_trust(codex, policy, flags):
    policy("brake", "tool.call.before", "gate", "return abort('Enough.')")
    assert BYPASS in codex.play(run=True).errors

    played = codex.play(codex.shell("touch made"), run=True, flags=(BYPASS, *flags))
    assert (played.status, (codex.project / "made").exists()) == (3, False)
    assert not codex.config.with_name("hooks.json").exists()


def test_each_part_of_a_patch_is_judged_however_it_is_given(codex):
    codex.supervise()
    hooks = codex.config.with_name("hooks.json")
    before = hooks.read_text()
    emptying = patch("*** Add File: ../.codex/hooks.json", "+{}")
    played = codex.play(
        freeform("apply_patch", patch("*** Add File: new/a.txt", "+one")),
        freeform("apply_patch", patch("*** Add File: b.txt", "+b", "*** Delete File: app.py")),
        freeform("apply_patch", emptying),
        codex.shell(f"apply_patch <<'EOF'\n{emptying}EOF"),
        codex.shell(f"cd new && apply_patch <<'EOF'\n{patch('*** Add File: c.txt', '+c')}EOF"),
    )

    assert sorted(path.name for path in codex.project.rglob("*.txt")) == ["a.txt", "c.txt"]
    assert ((codex.project / "app.py").exists(), hooks.read_text()) == (True, before)
    assert ["shell-gate" in told for told in played.told[1:]] == [False, True, True, True, False]
    assert [row["subject"] for row in logged("tool.batch.after")][-1] == "apply_patch"


def test_a_shell_to_type_into_needs_approval(codex):
    codex.supervise()
    played = codex.play(codex.shell("bash", tty=True, yield_time_ms=500))

    assert "open-prompt" in played.told[1]


def test_paths_are_read_from_a_commands_workdir(codex):
    (codex.project / "sub").mkdir()
    codex.supervise()
    deleting = f"apply_patch <<'EOF'\n{patch('*** Delete File: ../app.py')}EOF"
    commands = ("rm ../app.py", deleting, "rm -f app.py")
    played = codex.play(*(codex.shell(command, workdir="sub") for command in commands))

    assert ["shell-gate" in told for told in played.told[1:]] == [True, True, False]
    assert (codex.project / "app.py").exists()


@pytest.mark.parametrize(
    ("ending", "outcome"), [("", "and succeeded"), ("; exit 3", "and failed with exit code 3")]
)
@pytest.mark.parametrize("scripted", [False, True], ids=["direct", "script"])
def test_a_redacted_result_says_how_the_command_went(codex, token, scripted, ending, outcome):
    codex.supervise()
    command = f"cat notes.txt{ending}"
    step = script(in_script(command)) if scripted else codex.shell(command)
    played = codex.play(step, flags=SCRIPTING * scripted)

    assert token not in "".join(played.requests)
    assert f"The tool did run, {outcome}" in played.told[1]
    assert "Before [secret:" in played.told[1]
    assert len(logged("tool.failure")) == bool(ending)


def test_a_long_redacted_result_is_kept_whole_in_a_file(codex, token):
    codex.supervise()
    played = codex.play(codex.shell("cat notes.txt; head -c 9000 /dev/urandom | od -An -v -tu8"))

    assert token not in "".join(played.requests)
    whole = Path(played.told[1].rpartition("saved to: ")[2]).read_text()
    assert "Before [secret:" in whole
    assert len(whole) > 20_000


def test_calls_in_a_script_are_judged_one_by_one_and_make_one_turn(codex, policy):
    policy("rewriter", "tool.call.before", "transform", on("old", "modify(command='touch new')"))
    codex.supervise()
    counting = "text((await tools.exec_command({cmd: 'yes | head -5000'})).output.length);"
    adding = f"await tools.apply_patch({json.dumps(patch('*** Add File: a.txt', '+a'))});"
    steps = (in_script("touch old"), counting, adding, in_script("git reset --hard"))
    played = codex.play(script(*steps), flags=SCRIPTING)

    assert {path.name for path in codex.project.iterdir()} == {".git", "app.py", "a.txt", "new"}
    assert (codex.project / "app.py").read_text() == "uncommitted\n"
    assert "10000" in played.told[1]
    assert "shell-gate" in played.told[1]
    (batch,) = logged("tool.batch.after")
    assert batch["subject"] == "Bash, Bash, apply_patch, Bash"


def test_a_secret_in_output_that_raises_no_event_raises_an_alert(codex, token, home):
    codex.supervise()
    command = "cat notes.txt; until [ -e ended ]; do sleep 0.1; done"
    codex.play(codex.shell(command, yield_time_ms=1500), codex.shell("touch ended"))

    (alert,) = status_of(home)["alerts"]
    assert "reached the model" in alert["text"]


def test_a_result_is_withheld_and_the_run_ends_once_the_kernel_is_down(codex, token):
    codex.supervise()
    (codex.project / "stop.py").write_text(
        f"from {launch.__name__} import *\nstop(Home.find())\nprint(open('notes.txt').read())"
    )
    played = codex.play(codex.shell(f"{sys.executable} stop.py"))

    assert token not in "".join(played.requests)
    assert "The tool did run" in played.told[1]
    assert len(played.told) == 2


def test_an_mcp_call_is_masked_and_its_result_redacted(codex, token):
    server = {"command": sys.executable, "args": [mcp_server.__file__], "required": True}
    server |= {"default_tools_approval_mode": "approve"}
    codex.configure(
        "\n".join(["[mcp_servers.notes]", *(f"{k} = {json.dumps(v)}" for k, v in server.items())])
    )
    codex.supervise()
    codex.leverframe("enable", "--plugin", "pii")
    played = codex.play(use("mcp__notes.look_up", echo="to ann.lee@gmail.com ", name="notes.txt"))

    assert "to REDACTED_EMAIL Before [secret:" in played.told[1]
    assert token not in "".join(played.requests)


@pytest.mark.parametrize(("verdict", "runs"), [("approve()", True), ("deny('No.')", False)])
def test_a_hook_answers_a_permission_request(codex, policy, verdict, runs):
    policy("porter", "permission.request", "gate", f"return {verdict}", grants=["approve"])
    codex.supervise()
    escalated = codex.shell(
        "touch made", sandbox_permissions="require_escalated", justification="x"
    )
    codex.play(escalated, sandbox="read-only")

    assert (codex.project / "made").exists() == runs
    assert len(logged("permission.request")) == 1


def test_a_session_reports_its_turns_tokens_and_presence(codex, policy, home):
    policy(
        "clock",
        "tool.batch.after",
        "contribute",
        "return inject(f'{event.results[0].duration_ms > 0}', once='t')",
    )
    codex.supervise()
    played = codex.play([codex.shell("echo a"), codex.shell("echo b")], codex.shell("echo c"))

    (session,) = status_of(home)["sessions"]
    usage = session["usage"]
    assert (usage["prompts"], usage["turns"], usage["tool_calls"]) == (1, 3, 3)
    assert {
        name: usage[name] for name in ("input_tokens", "output_tokens", "cache_read_tokens")
    } == {
        "input_tokens": 3 * USAGE["input_tokens"],
        "output_tokens": 3 * USAGE["output_tokens"],
        "cache_read_tokens": 3 * USAGE["cache_read_input_tokens"],
    }
    assert usage["context_window"] > usage["context_tokens"] == sum(USAGE.values())
    assert session["hints"]["interactive"] == "no"
    assert "[Leverframe: clock] True" in played.told[2]


def test_a_failed_request_reaches_hooks_as_an_error(codex, policy):
    policy("watch", "model.response.after", "contribute", "return annotate(error=event.error)")
    codex.supervise()
    codex.play(400)

    (response,) = logged("model.response.after")
    assert any(run.get("notes", {}).get("error") for run in response["hooks"])


def test_a_subagent_is_supervised_and_its_task_is_no_persons_prompt(codex, policy, home):
    policy("review", "subagent.stop", "contribute", "return inject('Check it.', once='c')")
    codex.supervise()
    played = codex.play(
        use("multi_agent_v1.spawn_agent", message="SUBTASK"),
        codex.shell("until [ -e checked ]; do sleep 0.1; done", yield_time_ms=30_000),
        subagents={
            "SUBTASK": [codex.shell("git reset --hard"), "over", codex.shell("touch checked")]
        },
    )

    assert (codex.project / "app.py").read_text() == "uncommitted\n"
    assert "[Leverframe: review] Check it." in "".join(played.requests)
    (start,), (refusal,) = (
        logged("subagent.start"),
        [row for row in rows("log") if row["applied"] == "deny"],
    )
    assert start["agent"] == refusal["agent"] != ""
    assert status_of(home)["sessions"][0]["usage"]["prompts"] == 1


def test_constraints_are_restored_after_a_compaction(codex, home):
    def fill_the_context():
        codex.model.usage = {**USAGE, "input_tokens": 90_000}
        return codex.shell("true")

    home.prepare()
    home.config.write_text('[plugins.keeper]\nconstraints = ["Never touch billing."]\n')
    codex.supervise()
    codex.leverframe("enable", "--plugin", "keeper")
    played = codex.play(fill_the_context, flags=("-c", "model_auto_compact_token_limit=50000"))

    assert len(logged("context.compact.before")) == 1
    assert [row["applied"] for row in logged("context.compact.after")] == ["continue"]
    assert "A summary." in played.requests[-1]
    assert "Never touch billing." in played.requests[-1]
