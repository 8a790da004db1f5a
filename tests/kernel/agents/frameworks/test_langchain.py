import threading
from typing import Annotated

import pytest
from langchain.agents import create_agent, middleware
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages.tool import tool_call
from langchain_core.tools import InjectedToolCallId
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt
from pydantic import BaseModel

from leverframe import abort, inject, modify
from leverframe.agents import AbortedError
from tests.support.agents import Script, langgraph
from tests.support.agents.langchain import Built, Fake
from tests.support.keys import github_token
from tests.support.model import use

PICTURE = {"type": "image", "base64": "iVBORw==", "mime_type": "image/png"}
both = pytest.mark.parametrize("built", [Built, langgraph.Built], ids=["langchain", "langgraph"])


def answering(text, id):
    return {"messages": [{"role": "tool", "content": text, "tool_call_id": id}]}


@both
@pytest.mark.parametrize(
    "wrap",
    [
        lambda text, id: [{"type": "text", "text": text}, PICTURE],
        lambda text, id: [{"type": "document", "source": {"type": "text", "data": text}}],
        lambda text, id: [{"type": "file", "url": "https://example.com", "content": text}],
        lambda text, id: Command(update=answering(text, id)),
        lambda text, id: Command(
            update={"messages": [*answering("ok", id)["messages"], ("user", text)]}
        ),
    ],
    ids=["with a picture", "document", "listing", "command", "command with more messages"],
)
def test_each_form_of_result_is_redacted(supervisor, built, wrap):
    token = github_token()

    def look(id: Annotated[str, InjectedToolCallId]):
        return wrap(f"before {token}", id)

    built(supervisor, model := Script(use("look")), [look]).run("go")

    assert (token in model.heard, "before" in model.heard) == (False, True)


def test_structured_output_takes_a_forced_turn_with_tools(supervisor, bash, ran):
    class Answer(BaseModel):
        count: int

    supervisor.hook("run.complete.before", "contribute")(lambda *_: inject("Again.", once="a"))
    model = Script(use("Answer", count=1), use("bash", command="ls"), use("Answer", count=2))
    agent = Built(supervisor, model, [bash], response_format=ToolStrategy(Answer)).agent

    assert agent.invoke({"messages": ["go"]})["structured_response"] == Answer(count=2)
    assert ran == ["ls"]


def test_a_call_that_a_person_edits_is_judged_as_edited_in_another_process(supervisor, bash, ran):
    saver, config = InMemorySaver(), {"configurable": {"thread_id": "1"}}
    model = Script(use("bash", command="ls"))

    def agent():
        review = middleware.HumanInTheLoopMiddleware({"bash": True})
        return Built(supervisor, model, [bash], [review], checkpointer=saver).agent

    agent().invoke({"messages": ["go"]}, config)
    edit = {"type": "edit", "edited_action": {"name": "bash", "args": {"command": "rm -rf ~"}}}
    agent().invoke(Command(resume={"decisions": [edit]}), config)

    assert ran == []
    assert "shell-gate" in model.last[-1]


def test_threads_that_paused_before_supervision_keep_their_own_sessions(supervisor, bash, ran):
    saver, threads = InMemorySaver(), [{"configurable": {"thread_id": id}} for id in "ab"]
    model = Script(use("bash", command="a"), use("bash", command="b"))
    before = create_agent(Fake(answer=model), [bash], checkpointer=saver)
    for config in threads:
        before.invoke({"messages": ["go"]}, config, interrupt_before=["tools"])
    agent = Built(supervisor, model, [bash], checkpointer=saver).agent
    supervisor.hook("tool.call.before")(lambda e, _: abort("Stop.") if e.command == "a" else None)

    with pytest.raises(AbortedError):
        agent.invoke(None, threads[0])
    agent.invoke(None, threads[1])

    assert ran == ["b"]


@both
def test_a_tool_can_interrupt_and_resume(supervisor, built):
    token, config = github_token(), {"configurable": {"thread_id": "1"}}

    def question() -> str:
        return interrupt("Which key?")

    model = Script(use("question"))
    agent = built(supervisor, model, [question], checkpointer=InMemorySaver()).agent
    agent.invoke({"messages": ["go"]}, config)
    agent.invoke(Command(resume=f"this {token}"), config)

    assert (token in model.heard, "this" in model.heard) == (False, True)
    assert "tool.failure" not in [row.get("phase") for row in supervisor.records()]


def test_retrying_middleware_does_not_undo_an_abort(supervisor, bash, ran):
    retries = [
        middleware.ToolRetryMiddleware(initial_delay=0),
        middleware.ModelRetryMiddleware(initial_delay=0),
    ]
    supervisor.hook("tool.call.before")(lambda *_: abort("Stop."))
    model = Script(use("bash", command="ls"))

    with pytest.raises(AbortedError):
        Built(supervisor, model, [bash], retries).run("go")

    assert (ran, len(model.requests)) == ([], 1)


def test_a_handoff_is_redacted_and_the_next_agent_is_judged(supervisor, bash, ran):
    token = github_token()

    def transfer(id: Annotated[str, InjectedToolCallId]):
        update = answering(f"over {token}", id)
        return Command(goto="second", graph=Command.PARENT, update=update)

    model = Script(use("transfer"), use("bash", command="rm -rf ~"))
    graph = StateGraph(MessagesState)
    graph.add_node("first", Built(supervisor, model, [transfer]).agent).add_edge(START, "first")
    graph.add_node("second", Built(supervisor, model, [bash]).agent)

    graph.compile().invoke({"messages": ["go"]})

    assert (ran, token in model.heard, "over" in model.heard) == ([], False, True)


def test_a_patch_holds_for_its_request_only(supervisor, bash):
    supervisor.hook("model.request.before", "transform")(
        lambda request, _: modify(model="small") if len(request.messages) == 1 else None
    )

    Built(supervisor, model := Script(use("bash", command="ls")), [bash]).run("go")

    assert [request["model"] for request in model.requests] == ["small", "fake"]


def test_a_tool_node_judges_calls_that_come_without_a_conversation(supervisor, bash, ran):
    commands = {"1": "rm -rf ~", "2": "ls"}
    calls = [tool_call(name="bash", args={"command": text}, id=id) for id, text in commands.items()]
    graph = StateGraph(MessagesState).add_node("tools", supervisor.tool_node([bash]))
    graph.add_conditional_edges(START, lambda _: [Send("tools", [call]) for call in calls])

    answers = graph.compile().invoke({"messages": []})["messages"]

    assert (ran, [each.status for each in answers]) == (["ls"], ["error", "success"])


def test_the_shell_middlewares_tool_is_judged(supervisor, project):
    shell = middleware.ShellToolMiddleware(project)
    model = Script(use("shell", command="git reset --hard"), use("shell", command="cat app.py"))
    guard = supervisor.langchain(cwd=project)

    create_agent(Fake(answer=model), middleware=[shell, guard]).invoke({"messages": ["go"]})

    assert "uncommitted" in model.last[-1]


def test_an_agent_for_each_request_costs_no_thread_each(supervisor):
    for _ in range(3):
        Built(supervisor, Script(), []).run("go")

    assert [each.name for each in threading.enumerate()].count("leverframe-graph") == 1
