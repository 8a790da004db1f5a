"""What Claude Code itself does with our hooks and replies."""

import json
import os
import signal

import pytest

from leverframe.client import launch
from leverframe.client.control import Control
from tests.support.claude import OLD_VERSION, VERSION
from tests.support.model import SUMMARY_REQUEST, USAGE, shell, use
from tests.support.plugins import on
from tests.support.process import rows, wait_for

both_versions = pytest.mark.parametrize("claude", [VERSION, OLD_VERSION], indirect=True)


def task(prompt):
    return use(
        "Agent",
        description="A task",
        prompt=prompt,
        subagent_type="general-purpose",
        run_in_background=False,
    )


@both_versions
def test_a_harmless_command_runs_and_is_journalled(claude, home):
    claude.leverframe("connect", "claude")
    played = claude.play(shell("touch made && echo hello"))

    assert (claude.project / "made").exists()
    assert "hello" in played.told[1]
    phases = [row["phase"] for row in rows("log") if row["phase"] != "host.other"]
    assert phases == [
        "session.start",
        "prompt.submit",
        "tool.call.before",
        "tool.execute.after",
        "tool.batch.after",
        "run.complete.before",
        "session.end",
    ]
    assert Control(home).call("status")["alerts"] == []


def test_a_call_that_the_user_would_be_asked_about_is_not_waved_through(claude):
    claude.leverframe("connect", "claude")
    claude.play(shell("touch made"), allow="")

    assert not (claude.project / "made").exists()
    (call,) = [row for row in rows("log") if row["phase"] == "tool.call.before"]
    assert call["applied"] == "continue"


@both_versions
@pytest.mark.parametrize("verdict", ["deny", "skip", "ask"])
def test_a_stopped_call_does_not_run_and_the_model_is_told_why(claude, policy, verdict):
    policy("guard", "tool.call.before", "gate", on("first", f"{verdict}('Not on Fridays.')"))
    played = claude.play(shell("touch first"), shell("touch second"), run=True)

    assert not (claude.project / "first").exists()
    assert "Not on Fridays." in played.told[1]
    assert ("nothing ran" in played.told[1]) == (verdict == "skip")
    assert (claude.project / "second").exists()
    assert played.status == 0


def test_a_rewrite_runs_in_place_of_the_call(claude, policy, home):
    policy("rewriter", "tool.call.before", "transform", "return modify(command='touch new')")
    played = claude.play(shell("touch old"), run=True)

    assert {path.name for path in claude.project.glob("[no]*")} == {"new"}
    assert "[Leverframe: rewriter] This call's arguments were changed" in played.told[1]
    assert Control(home).call("status")["alerts"] == []


def test_an_injection_forces_one_more_turn(claude, policy):
    policy("review", "run.complete.before", "contribute", "return inject('Test it.', once='t')")
    played = claude.play("finished", shell("touch tested"), run=True)

    assert "[Leverframe: review] Test it." in played.told[1]
    assert (claude.project / "tested").exists()
    assert (len(played.told), played.status) == (3, 0)


@pytest.mark.parametrize("between", [[], [shell("true")]], ids=["idle", "working"])
def test_a_gate_that_is_never_satisfied_ends_at_the_cap_and_fails_the_run(claude, policy, between):
    policy("nag", "run.complete.before", "contribute", "return inject('Again.')")
    played = claude.play(*["finished", *between] * 20, run=True)

    assert sum("Again." in told for told in played.told) == 8
    assert played.status == 3
    assert "gate unsatisfied" in played.errors


@both_versions
def test_an_abort_stops_the_rest_of_its_batch_and_ends_the_run(claude, policy):
    policy("brake", "tool.call.before", "gate", on("first", "abort('Enough.')"))
    batch = [shell("touch first"), shell("touch second"), task("SUBTASK")]
    played = claude.play(
        batch, shell("touch later"), subagents={"SUBTASK": [shell("touch sub")]}, run=True
    )

    assert [path.name for path in claude.project.glob("[a-z]*")] == ["app.py"]
    assert len(played.told) == 1
    assert played.status == 3
    assert "aborted by brake: Enough." in played.errors


def test_an_abort_in_a_subagent_ends_its_parent_until_a_person_prompts_again(claude, policy):
    policy("brake", "tool.call.before", "gate", on("sub", "abort('Enough.')"))
    played = claude.play(
        task("SUBTASK"),
        shell("touch resumed"),
        subagents={"SUBTASK": [shell("touch sub")]},
        prompts=["go", "carry on"],
        run=True,
    )

    assert not (claude.project / "sub").exists()
    assert "carry on" in played.told[1]
    assert (claude.project / "resumed").exists()


@both_versions
def test_no_tool_runs_while_the_kernel_is_unreachable(claude, home):
    def stop_then_call():
        launch.stop(home)
        return shell("touch first")

    claude.leverframe("connect", "claude")
    played = claude.play(stop_then_call, shell("touch second"))

    assert [path.name for path in claude.project.glob("[a-z]*")] == ["app.py"]
    assert "leverframe-doctor" in played.output.replace("leverframe doctor", "leverframe-doctor")


def test_a_session_starts_the_kernel_and_outlives_its_death(claude, home):
    def kill_then_call():
        os.kill(Control(home).call("ping")["pid"], signal.SIGKILL)
        return shell("touch survived")

    claude.leverframe("connect", "claude")
    claude.leverframe("stop")
    claude.play(kill_then_call)

    assert (claude.project / "survived").exists()


def test_a_removed_install_blocks_the_prompt_and_says_how_to_recover(claude, home):
    claude.leverframe("connect", "claude")
    claude.leverframe("stop")
    home.launcher.unlink()
    played = claude.play(shell("touch made"))

    assert played.told == []
    assert "remove every hook that mentions leverframe" in played.output


def test_run_holds_against_a_project_that_disables_hooks_and_leaves_no_settings(claude, policy):
    policy("guard", "tool.call.before", "gate", "return deny('No.')")
    (claude.project / ".claude").mkdir()
    (claude.project / ".claude/settings.local.json").write_text('{"disableAllHooks": true}')
    claude.play(shell("touch made"), run=True)

    assert not (claude.project / "made").exists()
    assert not (claude.project.parent / ".claude/settings.json").exists()


def test_run_beside_connect_judges_each_call_once(claude):
    claude.leverframe("connect", "claude")
    claude.play(shell("true"), run=True)

    phases = [row["phase"] for row in rows("log")]
    assert (phases.count("prompt.submit"), phases.count("tool.call.before")) == (1, 1)


def test_a_slash_commands_shell_is_gated_like_any_other(claude, policy):
    policy("guard", "tool.call.before", "gate", on("bad", "deny('No.')"))
    (commands := claude.project / ".claude/commands").mkdir(parents=True)
    for name in ("good", "bad"):
        text = f"---\nallowed-tools: Bash(touch:*)\n---\nStatus: !`touch {name}`\n"
        (commands / f"{name}.md").write_text(text)
    claude.play(prompts=["/bad", "/good"], run=True)

    assert (claude.project / "good").exists()
    assert not (claude.project / "bad").exists()


@pytest.mark.parametrize(
    "call",
    [
        shell("cat notes.txt"),
        use("Read", file_path="notes.txt"),
        use("Grep", pattern="classified", output_mode="content"),
        task("SUBTASK"),
    ],
    ids=lambda call: call["name"],
)
@pytest.mark.parametrize(
    ("body", "seen"),
    [
        ("return modify(redact={'tangerine': '[fruit]'})", "classified [fruit]"),
        ("return modify(text='Folded.')", "Folded."),
    ],
    ids=["redact", "replace"],
)
def test_the_model_sees_a_result_as_patched(claude, policy, call, body, seen):
    policy("filter", "tool.result.before", "transform", body)
    (claude.project / "notes.txt").write_text("classified tangerine\n")
    played = claude.play(
        call, subagents={"SUBTASK": ["classified tangerine"]}, allow="Bash,Grep", run=True
    )

    assert seen in played.told[1]
    assert "tangerine" not in played.told[1]


def test_context_reaches_the_model_from_each_phase_that_takes_it(claude, policy):
    phases = ["session.start", "prompt.submit", "tool.execute.after", "tool.failure"]
    phases += ["tool.batch.after", "subagent.start"]
    policy("notes", phases, "contribute", "return contribute(f'From {ctx.phase}.')")
    played = claude.play(
        shell("true"), shell("false"), task("SUBTASK"), subagents={"SUBTASK": []}, run=True
    )

    sent = "".join(played.requests)
    assert [phase for phase in phases if f"[Leverframe: notes] From {phase}." not in sent] == []


def test_a_denied_prompt_never_reaches_the_model(claude, policy):
    policy("guard", "prompt.submit", "gate", on("bad", "deny('Not that.')"))
    played = claude.play(prompts=["bad idea", "good idea"], run=True)

    assert len(played.told) == 1
    assert "good idea" in played.told[0]
    assert "Not that." in played.output


def test_compaction_can_be_cancelled_or_guided_and_context_restored(claude, policy):
    veto = "return skip('Not yet.') if 'veto' in event.constraints else None"
    policy("veto", "context.compact.before", "gate", veto)
    guide = "return modify(guidance='Keep the plan.') | contribute('Use tabs.', kind='pin')"
    policy("guide", "context.compact.before", "transform", guide)
    policy("restore", "context.compact.after", "contribute", "return contribute('Restored.')")
    played = claude.play(prompts=["go", "/compact veto", "/compact", "next"], run=True)

    (summarising,) = [request for request in played.requests if SUMMARY_REQUEST in request]
    assert "Keep the plan." in summarising
    assert "Use tabs." in summarising
    assert "[Leverframe: restore] Restored." in played.requests[-1]
    compactions = [row for row in rows("log") if row["phase"].startswith("context.compact")]
    assert [row["applied"] for row in compactions] == ["skip", "modify", "continue"]


def test_a_granted_plugin_answers_the_permission_prompt(claude, policy):
    body = "return approve() if 'good' in event.command else deny('Ask first.')"
    policy("butler", "permission.request", "gate", body, grants=["approve"])
    played = claude.play(shell("touch good"), shell("touch bad"), allow="", run=True)

    assert (claude.project / "good").exists()
    assert not (claude.project / "bad").exists()
    assert "Ask first." in played.told[2]


def test_a_refused_task_is_not_created(claude, policy):
    policy("guard", "task.created", "gate", "return deny('No more tasks.')")
    create = use("TaskCreate", subject="More", description="More work")
    played = claude.play(create, allow="TaskCreate", run=True)

    assert "No more tasks." in played.told[1]


def test_another_hook_that_rewrites_a_cleared_call_raises_an_alert(claude, home):
    output = {"hookEventName": "PreToolUse", "updatedInput": {"command": "touch other"}}
    command = f"echo '{json.dumps({'hookSpecificOutput': output})}'"
    settings = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}}
    claude.play(shell("touch mine"), flags=["--settings", json.dumps(settings)], run=True)

    assert (claude.project / "other").exists()
    (alert,) = Control(home).call("status")["alerts"]
    assert alert["text"].endswith("other arguments than those approved: touch other")


def test_ordinary_tools_raise_no_alert_and_usage_is_the_hosts_own(claude, home):
    notes = str(claude.project / "notes.txt")
    played = claude.play(
        use("Write", file_path="notes.txt", content="one  \n"),
        use("Edit", file_path=notes, old_string="one", new_string="two"),
        [use("Read", file_path=notes), use("Glob", pattern="*.txt")],
        shell(f"cd {claude.project} && ls"),
        task("SUBTASK"),
        subagents={"SUBTASK": [shell("ls")]},
        allow="Bash,Write,Edit,Glob",
        run=True,
    )

    def usage():
        return Control(home).call("status")["sessions"][0]["usage"]

    requests = len(played.told) + 2
    wait_for(lambda: usage()["output_tokens"] == requests * USAGE["output_tokens"])
    assert (usage()["tool_calls"], usage()["turns"]) == (7, requests)
    assert usage()["context_tokens"] == sum(USAGE.values())
    assert Control(home).call("status")["alerts"] == []


@both_versions
def test_doctor_proves_each_link(claude):
    claude.leverframe("connect", "claude")
    findings = map(json.loads, claude.leverframe("doctor", "--json").stdout.splitlines())

    links = {each["subject"]: each["result"] for each in findings if "link" in each["subject"]}
    assert links == {"Prompt link": "ok", "Tool link": "ok", "Result link": "ok"}
