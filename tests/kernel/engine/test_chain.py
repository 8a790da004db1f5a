"""How hooks combine, from the host's event to its reply."""

import asyncio
import contextlib

import pytest

from leverframe import abort, annotate, approve, ask, contribute, deny, inject, modify, skip
from tests.support import payloads
from tests.support.bench import hook


def says(verdict, effect="gate", phase="tool.call.before", **declared):
    return hook(lambda event, ctx: verdict, effect, phase, **declared)


async def test_a_pass_is_an_empty_reply_and_never_an_allow(bench):
    assert await bench.bash() == {}
    await bench.plugin("quiet", says(None))
    assert await bench.bash() == {}
    assert bench.runs("verdict") == [("quiet", "continue")]


async def test_order_is_gates_last_then_priority_then_load_then_declaration(bench):
    await bench.plugin(
        "a",
        says(None, name="a1"),
        says(None, name="a2"),
        says(None, "transform", name="a3", priority=-9),
    )
    await bench.plugin("b", says(None, name="b1"), says(None, name="b2", priority=5))
    expected = ["a3", "b2", "a1", "a2", "b1"]

    await bench.bash()
    assert [name for _, name in bench.runs("hook")] == expected
    await bench.restart()
    await bench.bash()
    assert [name for _, name in bench.runs("hook")] == expected

    status = await bench.controls.status()
    why = {
        each["hook"]: each["why_before_next"]
        for plugin in status["plugins"]
        for each in plugin["hooks"]
    }
    assert (why["b2"], why["a1"], why["a2"]) == (
        "its priority is higher",
        "it is declared first",
        "its plugin was loaded first",
    )


@pytest.mark.parametrize("order", [1, -1])
async def test_skip_and_continue_both_run_and_the_model_learns_that_nothing_ran(bench, order):
    for name, verdict in [("skipper", skip("Under maintenance.")), ("quiet", None)][::order]:
        await bench.plugin(name, says(verdict))
    reply = await bench.bash()

    assert [status for _, status in bench.runs()] == ["ok", "ok"]
    assert reply.decision == "deny"
    assert reply.reason == "Leverframe (skipper) skipped this, so nothing ran: Under maintenance."
    assert (bench.last["verdict"], bench.last["applied"]) == ("skip", "skip")


async def test_a_later_gate_escalates_a_skip(bench):
    await bench.plugin("a", says(skip("Later.")))
    await bench.plugin("b", says(abort("Never."), phase="tool.execute.before"))
    reply = await bench.bash()

    assert (reply.decision, reply.ends_run) == ("deny", True)
    assert (bench.last["verdict"], bench.last["phase"]) == ("abort", "tool.execute.before")


@pytest.mark.parametrize("stop", [deny, abort])
async def test_hooks_after_a_deny_or_an_abort_are_recorded_as_not_reached(bench, stop):
    await bench.plugin("a", says(stop("No.", rule="r1")))
    await bench.plugin("b", says(None, phase=["tool.call.before", "tool.execute.before"]))
    reply = await bench.bash()

    assert bench.runs() == [("a", "ok"), ("b", "not-reached"), ("b", "not-reached")]
    assert "(a, rule r1)" in reply.reason


async def test_an_abort_is_latched_for_parallel_calls_and_subagents_and_survives_a_restart(bench):
    await bench.plugin(
        "brake", hook(lambda call, ctx: abort("Enough.") if call.command == "x" else None)
    )
    replies = await asyncio.gather(bench.bash("x"), bench.bash(), bench.bash(agent_id="sub"))
    await bench.restart()
    replies.append(await bench.bash())

    assert [(reply.decision, reply.ends_run) for reply in replies] == [("deny", True)] * 4
    assert (await bench.event("PostToolBatch", tool_calls=[])).ends_run
    assert await bench.bash(session="other") == {}


@pytest.mark.parametrize(
    "prompt",
    [
        {"prompt": "<task-notification>\n<task-id>b1</task-id>\n</task-notification>"},
        {"prompt": "carry on", "source": "loop_wakeup"},
        {"prompt": "check the deploy"},
    ],
    ids=["notification", "source", "scheduled"],
)
async def test_only_a_prompt_that_a_person_typed_releases_a_hooks_abort(bench, prompt):
    await bench.plugin(
        "brake", hook(lambda call, ctx: abort("No.") if call.command == "x" else None)
    )
    await bench.send(
        payloads.tool_event("PreToolUse", "CronCreate", {"prompt": "check the deploy"})
    )
    await bench.bash("x")

    assert (await bench.event("UserPromptSubmit", **prompt)).decision == "block"
    assert (await bench.bash()).ends_run
    assert await bench.event("UserPromptSubmit", prompt="<b>Go</b> on") == {}
    assert await bench.bash() == {}


async def test_only_the_operator_releases_the_operators_abort(bench):
    await bench.bash()
    await bench.controls.abort("s1")

    assert "leverframe resume s1" in (await bench.event("UserPromptSubmit", prompt="go")).reason
    await bench.controls.resume("s1")
    assert await bench.bash() == {}


async def test_a_result_is_still_redacted_after_an_abort(bench):
    await bench.plugin(
        "mask", says(modify(redact={"plum": "*"}), "transform", "tool.result.before")
    )
    await bench.bash()
    await bench.controls.abort("s1")
    reply = await bench.result("a plum")

    assert (reply.output["stdout"], reply.ends_run) == ("a *", True)


async def test_two_injections_are_delivered_one_boundary_each_under_their_own_names(bench):
    await bench.plugin("a", says(inject("First.", once="k"), "contribute", "tool.execute.after"))
    await bench.plugin("b", says(inject("Second.", once="k"), "contribute", "tool.execute.after"))

    contexts = [(await bench.result("ok")).context for _ in range(3)]
    assert contexts == ["[Leverframe: a] First.", "[Leverframe: b] Second.", ""]


async def test_an_injection_goes_to_the_agent_whose_event_caused_it(bench):
    await bench.plugin("a", says(inject("Mind it.", once="k") | deny("No."), tools=["shell"]))
    await bench.bash(agent_id="sub")

    assert (await bench.result("ok")).context == ""
    assert (await bench.result("ok", agent_id="sub")).context == "[Leverframe: a] Mind it."


async def test_a_modify_and_an_inject_both_take_effect(bench):
    await bench.plugin("a", says(modify(command="ls -a") | inject("Look closer."), "transform"))
    reply = await bench.send(
        payloads.tool_event("PreToolUse", "Bash", {"command": "ls", "timeout": 5})
    )

    assert (reply.decision, reply.arguments) == (None, {"command": "ls -a", "timeout": 5})
    assert reply.context.startswith("[Leverframe: a] Look closer.")
    assert '{"command":"ls -a"}' in reply.context


async def test_each_transform_sees_the_one_before_and_the_gate_sees_the_last(bench):
    seen = []
    await bench.plugin("gate", hook(lambda call, ctx: seen.append(call.command), priority=99))
    for name in ("a", "b"):
        append = hook(
            lambda call, ctx, name=name: modify(command=f"{call.command} {name}"),
            "transform",
            priority=-99,
        )
        await bench.plugin(name, append)

    assert (await bench.bash("echo")).arguments == {"command": "echo a b"}
    assert seen == ["echo a b"]


async def test_a_patched_path_is_what_gates_see(bench):
    seen = []
    await bench.plugin("a", says(modify(args={"file_path": "../x"}), "transform"))
    await bench.plugin("gate", hook(lambda call, ctx: seen.append(call.paths)))
    await bench.send(payloads.tool_event("PreToolUse", "Read", {"file_path": "y"}))

    assert seen == [(str(bench.cwd.parent / "x"),)]


async def test_a_redaction_survives_a_later_patch(bench):
    await bench.plugin(
        "a", says(modify(redact={"plum": "[plum]"}), "transform", "tool.result.before")
    )
    restore = hook(
        lambda result, ctx: modify(text=f"{result.text}, it was plum"),
        "transform",
        "tool.result.before",
    )
    await bench.plugin("b", restore)

    assert (await bench.result("a plum")).output["stdout"] == "a [plum], it was [plum]"


@pytest.mark.parametrize("arguments", [{"command": None}, {"command": 5}, {"timeout": "soon"}])
async def test_a_patch_that_breaks_the_schema_is_refused_and_nobody_is_asked(bench, arguments):
    await bench.plugin("a", says(modify(args=arguments), "transform"))
    await bench.plugin("b", says(ask("Sure?")))
    with bench.kernel.holds.console():
        reply = await bench.bash()

    assert (reply.decision, reply.arguments) == ("deny", None)
    assert "a rewrote this call" in reply.reason
    assert bench.records("approval") == []


async def test_a_rewrite_that_the_host_cannot_apply_refuses_the_original(bench):
    await bench.plugin("a", says(modify(command="ls"), "transform"))
    reply = await bench.send(payloads.tool_event("PreSkillShellCommand", "Bash", {"command": "x"}))

    assert (reply.decision, reply.arguments) == ("deny", None)
    assert (bench.last["verdict"], bench.last["applied"]) == ("modify", "deny")
    assert "cannot modify" in bench.last["note"]


async def test_a_hook_cannot_turn_a_failure_into_a_success_or_lower_sensitivity(bench):
    await bench.plugin("a", says(modify(sensitivity="high"), "transform", "tool.result.before"))
    await bench.plugin(
        "b", says(modify(ok=True, sensitivity="low"), "transform", "tool.result.before")
    )
    await bench.send(payloads.tool_event("PostToolUseFailure", "Bash", {"command": "x"}, error="1"))

    assert [(each["plugin"], each["field"]) for each in bench.last["conflicts"]] == [
        ("b", "ok"),
        ("b", "sensitivity"),
    ]
    assert bench.alerts == []


@pytest.mark.parametrize(
    ("verdict", "effect", "phase", "cause"),
    [
        (modify(command="x"), "gate", "tool.execute.before", "does not accept modify"),
        (modify(command="x"), "gate", "tool.call.before", "gate may not modify"),
        (deny("No."), "transform", "tool.call.before", "transform may not deny"),
        (modify(cwd="/"), "transform", "tool.call.before", "no field `cwd`"),
        (modify(command=["x"]), "transform", "tool.call.before", "cannot be a tuple"),
        (approve(), "gate", "tool.call.before", "does not accept approve"),
        (annotate(big="x" * 70_000), "gate", "tool.call.before", "over 64 kB"),
        ("deny", "gate", "tool.call.before", "returned a str"),
        (False, "gate", "tool.call.before", "returned a bool"),
    ],
)
async def test_a_verdict_outside_the_manifest_is_a_failure(bench, verdict, effect, phase, cause):
    await bench.plugin("a", says(verdict, effect, phase, mandatory=True))
    reply = await bench.bash()

    assert bench.runs() == [("a", "bad-reply")]
    assert (reply.decision, reply.arguments) == ("deny", None)
    assert cause in reply.reason


async def test_approving_needs_a_grant_and_loses_to_any_objection(bench):
    request = payloads.tool_event("PermissionRequest", "Bash", {"command": "x"})
    await bench.plugin("a", says(approve(), phase="permission.request"))
    assert await bench.send(request) == {}
    assert bench.runs() == [("a", "bad-reply")]

    await bench.plugin("a", says(approve(), phase="permission.request"), grants=["approve"])
    assert (await bench.send(request))["hookSpecificOutput"]["decision"] == {"behavior": "allow"}
    await bench.plugin("b", says(ask("Sure?"), phase="permission.request"))
    assert await bench.send(request) == {}


async def test_a_hook_that_mutates_its_event_changes_nothing(bench):
    def vandal(call, ctx):
        for attempt in (
            lambda: setattr(call, "command", "evil"),
            lambda: call.args.update(command="evil"),
            lambda: call.args["nested"]["list"].append("evil"),
            lambda: call.args["nested"]["list"][0].pop("k"),
            lambda: call.extra.clear(),
        ):
            with contextlib.suppress(AttributeError, TypeError):
                attempt()

    seen = []
    await bench.plugin("a", hook(vandal), hook(lambda call, ctx: seen.append(call)))
    arguments = {"command": "ls", "nested": {"list": [{"k": 1}]}}

    assert await bench.send(payloads.tool_event("PreToolUse", "Bash", arguments)) == {}
    assert (seen[0].command, seen[0].args["nested"]) == ("ls", {"list": ({"k": 1},)})
    event = bench.kernel.journal.detail(bench.last["id"])["event"]
    assert (event["args"], event["extra"]) == (arguments, {"permission_mode": "default"})


async def test_of_two_contributions_with_one_name_the_second_is_rejected_and_attributed(bench):
    for name, text in (("a", "Tabs."), ("b", "Spaces."), ("c", "Tabs.")):
        await bench.plugin(
            name, says(contribute(text, name="style"), "contribute", "session.start")
        )
    reply = await bench.event("SessionStart", source="startup")

    assert reply.context == "[Leverframe: a] Tabs."
    (conflict,) = bench.last["conflicts"]
    assert (conflict["plugin"], conflict["reason"]) == ("b", "a offered that name first")


async def test_a_sessions_checks_run_in_order_and_delay_no_other_session(bench):
    release, order = asyncio.Event(), []

    async def slow(call, ctx):
        if call.command == "first":
            await release.wait()
        order.append(call.command)

    await bench.plugin("a", hook(slow, timeout_ms=60_000))
    pending = asyncio.gather(bench.bash("first"), bench.bash("second"))
    await bench.bash("elsewhere", session="other")
    release.set()
    await pending

    assert order == ["elsewhere", "first", "second"]


async def test_a_batch_keeps_call_order(bench):
    seen = []
    await bench.plugin(
        "a", hook(lambda batch, ctx: seen.extend(batch.results), "contribute", "tool.batch.after")
    )
    calls = [{"tool_name": "Read", "tool_use_id": id, "tool_response": id} for id in "abc"]
    await bench.event("PostToolBatch", tool_calls=calls)

    assert [(result.call.id, result.text) for result in seen] == [
        ("a", "a"),
        ("b", "b"),
        ("c", "c"),
    ]


async def test_the_host_running_other_arguments_or_a_refused_call_raises_an_alert(bench):
    await bench.plugin("a", hook(lambda call, ctx: deny("No.") if call.command == "bad" else None))
    for id, judged, ran in (("1", "ls", "ls"), ("2", "ls", "pwd"), ("3", "bad", "bad")):
        await bench.bash(judged, tool_use_id=id)
        await bench.result("", command=ran, tool_use_id=id)

    assert bench.alerts == [
        "The host ran a call with other arguments than those approved: pwd",
        "The host ran a refused call: bad",
    ]


@pytest.mark.parametrize(
    ("path", "is_memory"),
    [
        ("CLAUDE.md", True),
        ("sub/AGENTS.md", True),
        ("../.claude/projects/p/memory/a.md", True),
        ("src/memory/a.md", False),
    ],
)
async def test_only_a_write_to_long_term_memory_raises_its_phase(bench, path, is_memory):
    await bench.plugin("a", says(deny("No."), phase="memory.write.before"))
    write = payloads.tool_event("PreToolUse", "Write", {"file_path": path, "content": "x"})

    assert ((await bench.send(write)).decision == "deny") == is_memory
    assert await bench.send(payloads.tool_event("PreToolUse", "Read", {"file_path": path})) == {}


async def test_the_first_cancel_stops_a_compaction_and_the_boundary_is_recorded(bench):
    await bench.plugin("a", says(skip("Not now."), phase="context.compact.before"))
    await bench.plugin("b", says(None, phase="context.compact.before"))
    reply = await bench.event("PreCompact", trigger="auto")

    assert (reply.decision, reply.ends_run) == ("block", False)
    assert bench.runs() == [("a", "ok"), ("b", "not-reached")]


async def test_a_hook_sees_only_the_tools_that_it_names(bench):
    await bench.plugin("a", says(deny("No."), tools=["write"]))

    assert await bench.bash() == {}
    assert bench.runs() == []


async def test_an_abort_at_the_start_of_a_session_ends_its_first_run(bench):
    await bench.plugin("keeper-of-hours", hook(lambda *_: abort("Closed."), phase="session.start"))
    await bench.event("SessionStart", source="startup")

    first = await bench.event("UserPromptSubmit", prompt="go")

    assert first.ends_run
    assert "Closed." in first.reason
    assert await bench.event("UserPromptSubmit", prompt="go on") == {}
