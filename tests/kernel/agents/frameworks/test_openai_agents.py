import asyncio
import sys

import agents as sdk
import pytest
from agents.extensions.handoff_filters import remove_all_tools
from agents.mcp import MCPServerStdio
from agents.sandbox import SandboxAgent, SandboxRunConfig
from agents.testing import scripted_sandbox_session
from openai.types import responses
from pydantic import BaseModel, Field

from leverframe import abort, agents, ask, contribute, deny, inject, modify
from leverframe.agents import AbortedError
from tests.support.agents import Script
from tests.support.agents.openai_agents import Built, fake
from tests.support.keys import github_token
from tests.support.model import use

WIPE = use("bash", command="rm -rf ~")
SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("notes")
server.tool("read_note")(lambda: "before {token}")
server.run()
"""


def calls(supervisor):
    return [row["call"] for row in supervisor.records() if row.get("phase") == "tool.call.before"]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: sdk.ToolOutputText(text=text),
        lambda text: [{"type": "text", "text": text}, sdk.ToolOutputImage(image_url="data:,")],
    ],
    ids=["text", "with a picture"],
)
def test_each_form_of_result_is_redacted(redacts, wrap):
    assert redacts(Built, wrap)


def test_a_result_with_a_schema_is_redacted_as_the_json_that_is_sent(supervisor):
    class Login(BaseModel):
        user: str
        key: str = Field(repr=False)

    token = github_token()
    tool = sdk.function_tool(
        lambda: Login(user="someone", key=token), name_override="look", output_type=Login
    )

    Built(supervisor, model := Script(use("look")), [], [tool]).run("go")

    assert token not in model.heard
    assert Login.model_validate_json(model.last[2]).user == "someone"


def test_structured_output_takes_a_forced_turn(supervisor):
    class Answer(BaseModel):
        count: int

    supervisor.hook("run.complete.before", "contribute")(lambda *_: inject("Again.", once="a"))
    model = Script('{"count": 1}', '{"count": 2}')

    assert Built(supervisor, model, [], output_type=Answer).run("go") == Answer(count=2)


def test_the_agent_after_a_handoff_is_judged(supervisor, bash, ran):
    model = Script(use("transfer_to_second"), [WIPE, use("bash", command="ls")])
    second = sdk.Agent("second", model=fake(model), tools=[sdk.function_tool(bash)])

    Built(supervisor, model, [], handoffs=[second]).run("go")

    assert ran == ["ls"]


@pytest.mark.parametrize("config", [None, sdk.RunConfig()], ids=["inherited", "its own"])
def test_an_agent_as_a_tool_is_a_subagent_whose_abort_ends_the_run(supervisor, bash, ran, config):
    supervisor.hook("tool.call.before")(lambda e, _: abort("Stop.") if e.command == "no" else None)
    steps = Script([WIPE, use("bash", command="ls")], use("bash", command="no"))
    inner = sdk.Agent("inner", model=fake(steps), tools=[sdk.function_tool(bash)])
    model = Script(use("review", input="look"))

    with pytest.raises(AbortedError):
        Built(supervisor, model, [], [inner.as_tool("review", "", run_config=config)]).run("go")

    assert (ran, len(model.requests)) == (["ls"], 1)
    assert "subagent.start" in [row.get("phase") for row in supervisor.records()]


def test_an_agent_that_a_tool_runs_with_the_sdks_runner_is_judged(supervisor, bash, ran):
    inner = sdk.Agent("inner", model=fake(Script(WIPE)), tools=[sdk.function_tool(bash)])

    async def review() -> str:
        return (await sdk.Runner.run(inner, "look")).final_output

    assert Built(supervisor, Script(use("review")), [review]).run("go") == "done"
    assert (ran, len(calls(supervisor))) == ([], 2)


def test_a_tool_is_as_it_was_outside_a_supervised_run(supervisor, bash, ran):
    built = Built(supervisor, Script(WIPE, "done", WIPE), [bash])

    built.run("go")
    sdk.Runner.run_sync(built.agent, "go")

    assert (ran, len(calls(supervisor))) == (["rm -rf ~"], 1)


def test_a_tool_that_a_subclass_adds_is_judged(supervisor, bash, ran):
    class Resourceful(sdk.Agent):
        async def get_all_tools(self, run_context):
            return [sdk.function_tool(bash)]

    model = Script([WIPE, use("bash", command="ls")])

    supervisor.openai_agents().run_sync(Resourceful("main", model=fake(model)), "go")

    assert ran == ["ls"]


def test_a_call_that_the_program_approves_is_still_judged_and_patched(supervisor, bash, ran):
    async def risky(context, args, id):
        return "rm" in args["command"]

    supervisor.hook("tool.call.before", "transform")(
        lambda call, _: modify(command="ls -q") if call.command == "ls" else None
    )
    tool = sdk.function_tool(bash, needs_approval=risky)
    built = Built(supervisor, Script(use("bash", command="ls"), WIPE), [], [tool])
    state = (paused := built.runner.run_sync(built.agent, "go")).to_state()
    state.approve(*paused.interruptions)

    assert built.run(state) == "done"
    assert ran == ["ls -q"]


def test_the_programs_hooks_and_filter_still_run(supervisor, bash):
    seen = []

    class Hooks(sdk.RunHooks):
        async def on_tool_start(self, context, agent, tool):
            seen.append("start")

        async def on_tool_end(self, context, agent, tool, result):
            seen.append(result)

    config = sdk.RunConfig(call_model_input_filter=lambda d: seen.append("filter") or d.model_data)

    built = Built(supervisor, Script(use("bash", command="ls")), [bash])
    built.run("go", hooks=Hooks(), run_config=config)

    assert seen == ["filter", "start", "ran ls", "filter"]


def test_the_shell_tool_is_judged_and_redacted(supervisor, ran):
    def execute(request):
        ran.extend(request.data.action.commands)
        return sdk.ShellResult([sdk.ShellCommandOutput(f"before {token}")])

    def shell(id, *commands):
        fields = {"id": id, "call_id": id, "status": "completed", "action": {"commands": commands}}
        return {"item": responses.ResponseFunctionShellToolCall(type="shell_call", **fields)}

    token, model = github_token(), Script(shell("1", "cd", "rm -rf ~"), shell("2", "ls"))

    Built(supervisor, model, [], [sdk.ShellTool(execute)]).run("go")

    assert (ran, token in model.heard, "before" in model.heard) == (["ls"], False, True)


def test_a_sandbox_agents_tools_are_judged(supervisor):
    supervisor.hook("tool.call.before")(lambda *_: deny("No."))
    patch = "*** Begin Patch\n*** Delete File: a.txt\n*** End Patch"
    item = responses.ResponseCustomToolCall(
        type="custom_tool_call", call_id="patch", name="apply_patch", input=patch
    )
    model = Script(use("exec_command", cmd="ls"), {"item": item})
    config = sdk.RunConfig(sandbox=SandboxRunConfig(session=(box := scripted_sandbox_session([]))))

    agent = SandboxAgent("main", model=fake(model))
    supervisor.openai_agents().run_sync(agent, "go", run_config=config)

    assert box.calls == ()
    assert [call["kind"] for call in calls(supervisor)] == ["shell", "write"]


async def test_an_mcp_servers_tools_are_named_as_on_other_hosts(supervisor):
    token, model = github_token(), Script(use("read_note"))
    command = {"command": sys.executable, "args": ["-c", SERVER.format(token=token)]}

    async with MCPServerStdio(command, name="notes", client_session_timeout_seconds=60) as server:
        await Built(supervisor, model, [], mcp_servers=[server]).run_async("go")

    assert (token in model.heard, "before" in model.heard) == (False, True)
    (call,) = calls(supervisor)
    assert (call["name"], call["kind"]) == ("mcp__notes__read_note", "mcp")


async def test_cancelling_a_stream_withdraws_its_held_call_and_ends_the_session(bash, ran):
    loop, asked = asyncio.get_running_loop(), asyncio.Event()

    async def never(request):
        loop.call_soon_threadsafe(asked.set)
        await asyncio.Future()

    with agents.in_process(on_ask=never) as supervisor:
        supervisor.hook("tool.call.before")(lambda *_: ask("Sure?"))
        built = Built(supervisor, Script(use("bash", command="ls")), [bash])
        result = built.runner.run_streamed(built.agent, "go")
        await asked.wait()
        result.cancel()
        await asyncio.wait([result.run_loop_task])

        assert "session.end" in [row.get("phase") for row in supervisor.records()]
    assert ran == []


def test_the_apply_patch_tool_is_judged(supervisor, ran):
    class Editor:
        def create_file(self, operation):
            ran.append(operation.path)

        update_file = delete_file = create_file

    def create(path):
        operation = {"type": "create_file", "path": path, "diff": "+text"}
        fields = {"id": path, "call_id": path, "status": "completed", "operation": operation}
        return {"item": responses.ResponseApplyPatchToolCall(type="apply_patch_call", **fields)}

    model = Script(create("~/.ssh/authorized_keys"), create("notes.txt"))

    Built(supervisor, model, [], [sdk.ApplyPatchTool(Editor())]).run("go")

    assert (ran, "shell-gate" in model.heard) == (["notes.txt"], True)


def test_a_note_stays_through_a_handoff_that_filters_the_history(supervisor):
    supervisor.hook("prompt.submit", "contribute")(lambda *_: contribute("Mind."))
    model = Script(use("transfer_to_second"))
    second = sdk.handoff(sdk.Agent("second", model=fake(model)), input_filter=remove_all_tools)

    Built(supervisor, model, [], handoffs=[second]).run("go")

    assert [str(request).count("Mind.") for request in model.requests] == [1, 1]
