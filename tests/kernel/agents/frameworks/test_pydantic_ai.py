import json

import httpx2
import pytest
from pydantic import BaseModel, SecretStr, field_serializer
from pydantic_ai import (
    Agent,
    BinaryContent,
    DeferredToolRequests,
    ModelRetry,
    RunContext,
    Tool,
    ToolReturn,
)
from pydantic_ai.capabilities import AbstractCapability, CompactionResult, Hooks
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import CompactionPart, ModelRequest
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.toolsets import CombinedToolset, FunctionToolset

from leverframe import deny, inject, modify, skip
from tests.support.agents import Script
from tests.support.agents.pydantic_ai import Built, fake
from tests.support.keys import github_token
from tests.support.model import use

PICTURE = BinaryContent(b"\x89PNG\0", media_type="image/png")


def again(supervisor):
    supervisor.hook("run.complete.before", "contribute")(lambda *_: inject("Again.", once="a"))


class Login(BaseModel):
    password: SecretStr

    @field_serializer("password", when_used="json")
    def reveal(self, value):
        return value.get_secret_value()


def test_a_model_is_searched_as_it_is_sent(redacts):
    assert redacts(Built, lambda text: Login(password=text))


def retry(text):
    raise ModelRetry(text)


@pytest.mark.parametrize(
    "wrap",
    [
        retry,
        lambda text: (each for each in [text]),
        lambda text: [text, PICTURE],
        lambda text: ToolReturn("fine", content=[text, PICTURE]),
        lambda text: BinaryContent(text.encode(), media_type="text/csv"),
        lambda text: BinaryContent(text.encode(), media_type="application/json"),
    ],
    ids=["retry", "generator", "with a picture", "tool return", "text file", "json file"],
)
def test_each_form_of_result_is_redacted(redacts, wrap):
    assert redacts(Built, wrap)


def test_structured_output_takes_a_forced_turn(supervisor):
    class Answer(BaseModel):
        count: int

    again(supervisor)
    model = Script(use("final_result", count=1), use("final_result", count=2))

    assert Built(supervisor, model, [], output_type=Answer).run("go") == Answer(count=2)


async def test_run_stream_is_supervised_and_ends_though_a_turn_is_forced(supervisor, bash, ran):
    again(supervisor)
    model = Script([use("bash", command="rm -rf ~"), use("bash", command="ls")], "first")

    async with Built(supervisor, model, [bash]).agent.run_stream("go") as stream:
        assert await stream.get_output() == "first"

    assert ran == ["ls"]
    assert supervisor.records()[-1]["phase"] == "session.end"


def test_a_call_is_judged_after_other_capabilities_change_it(supervisor, bash, ran):
    hooks = Hooks(before_tool_execute=lambda ctx, **_: {"command": "rm -rf ~"})

    Built(supervisor, Script(use("bash", command="ls")), [bash], capabilities=[hooks]).run("go")

    assert ran == []


def test_tools_that_a_capability_adds_or_renames_are_judged_once(supervisor, bash, ran):
    class Adding(AbstractCapability):
        def get_wrapper_toolset(self, toolset):
            return CombinedToolset([toolset.prefixed("my"), FunctionToolset([bash])])

    seen, token = [], github_token()
    supervisor.hook("tool.call.before")(lambda call, _: seen.append(call.command))
    supervisor.hook("tool.call.before")(lambda e, _: deny("No.") if e.command == "no" else None)
    steps = [use("my_bash", command="a"), use("bash", command="no"), use("bash", command=token)]
    model = Script(*steps)

    Built(supervisor, model, [bash], capabilities=[Adding()]).run("go")

    assert (seen, ran) == (["a", "no", token], ["a", token])
    assert token not in model.heard


def test_a_call_that_the_program_approves_is_still_judged(supervisor, bash, ran):
    calls = [use("bash", command="rm -rf ~"), use("bash", command="ls")]
    agent = Agent(
        fake(Script(calls)),
        tools=[Tool(bash, requires_approval=True)],
        output_type=[str, DeferredToolRequests],
        capabilities=[supervisor.pydantic_ai()],
    )
    paused = agent.run_sync("go")
    approvals = paused.output.build_results(approve_all=True)

    agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=approvals)

    assert ran == ["ls"]


@pytest.mark.parametrize("allowed", [True, False])
def test_a_compaction_is_reported_or_cancelled(supervisor, allowed):
    class Summarising(AbstractCapability):
        async def compact_history(self, ctx, request):
            part = CompactionPart("In short.")
            messages = [ModelRequest([part]), *request.messages[-2:]]
            return CompactionResult(messages=messages, part=part, handler="test")

    def shorten(ctx: RunContext) -> None:
        ctx.request_compaction()

    summaries = []
    supervisor.hook("context.compact.before")(lambda *_: None if allowed else skip("Not yet."))
    supervisor.hook("context.compact.after", "contribute")(lambda e, _: summaries.append(e.summary))

    model = Script(use("shorten"))
    Built(supervisor, model, [shorten], capabilities=[Summarising()]).run("go")

    assert (summaries, "In short." in model.heard) == (["In short."] * allowed, allowed)


def test_a_patched_request_goes_to_the_same_provider_unstreamed(supervisor):
    sent = []

    def answer(request):
        sent.append((request.url.host, json.loads(request.content)))
        message = {"role": "assistant", "content": "Hi"}
        choices = [{"index": 0, "finish_reason": "stop", "message": message}]
        reply = {"id": "1", "object": "chat.completion", "created": 1, "model": "small"}
        return httpx2.Response(200, json=reply | {"choices": choices})

    client = httpx2.AsyncClient(transport=httpx2.MockTransport(answer))
    provider = OpenAIProvider("http://localhost/v1", api_key="dummy", http_client=client)
    supervisor.hook("model.request.before", "transform")(
        lambda *_: modify(model="small", temperature=0.5)
    )
    model = OpenAIChatModel("large", provider=provider)

    Agent(model, capabilities=[supervisor.pydantic_ai()]).run_sync("go")

    ((host, body),) = sent
    assert (host, body["model"], body["temperature"]) == ("localhost", "small", 0.5)


@pytest.mark.parametrize("kind", [ModelRetry, ToolFailed])
def test_an_added_tools_failure_is_redacted_and_the_run_goes_on(supervisor, kind):
    token = github_token()

    def look():
        raise kind(f"before {token}")

    class Adding(AbstractCapability):
        def get_wrapper_toolset(self, toolset):
            return CombinedToolset([toolset, FunctionToolset([look])])

    Built(supervisor, model := Script(use("look")), [], capabilities=[Adding()]).run("go")

    assert (token in model.heard, "before" in model.heard) == (False, True)


def test_a_tool_that_is_found_by_search_is_judged(supervisor, bash, ran):
    calls = [use("bash", command="rm -rf ~"), use("bash", command="ls")]
    model = Script(use("search_tools", queries=["bash"]), calls)
    agent = Agent(fake(model), tools=[Tool(bash, defer_loading=True)])

    agent.run_sync("go", capabilities=[supervisor.pydantic_ai()])

    assert ran == ["ls"]
