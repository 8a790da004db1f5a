"""What holds on every framework, however its agent is run."""

import asyncio
import contextlib
import functools
import sys
import threading

import pytest
from pydantic import BaseModel

from leverframe import abort, agents, ask, deny, inject, modify
from leverframe.agents import AbortedError, RefusedError
from leverframe.client.control import Control
from tests.support.agents import Script, langchain, langgraph, openai_agents, pydantic_ai
from tests.support.keys import github_token, private_key
from tests.support.model import use

WHOLE_RUNS = [pydantic_ai, langchain, openai_agents]
"""A LangGraph tool node sees only tool calls."""


def among(modules):
    names = [module.__name__.rpartition(".")[2] for module in modules]
    return pytest.mark.parametrize("built", [module.Built for module in modules], ids=names)


everywhere, in_whole_runs = among([*WHOLE_RUNS, langgraph]), among(WHOLE_RUNS)


@pytest.fixture(params=["run", "run_async", "stream"])
def run(request):
    async def run(agent, prompt="go"):
        if request.param == "run":
            return await asyncio.to_thread(agent.run, prompt)
        return await getattr(agent, request.param)(prompt)

    return run


def phases(supervisor):
    return [row["phase"] for row in supervisor.records() if row.get("phase")]


@everywhere
async def test_parallel_calls_are_each_judged_and_answered_in_order(
    supervisor, built, run, bash, ran
):
    token, batches, together = github_token(), [], threading.Barrier(2, timeout=30)

    def meet(fail: bool) -> dict:
        together.wait()
        if fail:
            raise RuntimeError(f"broke {token}")
        return {"found": [token]}

    @supervisor.hook("tool.call.before", "transform", tools="shell")
    def quieten(call, ctx):
        return modify(command="ls -q") if call.command == "ls" else None

    supervisor.hook("tool.call.before")(lambda e, _: deny("Never.") if e.command == "no" else None)
    supervisor.hook("tool.batch.after", "contribute")(lambda batch, _: batches.append(batch))
    calls = [use("meet", fail=True), use("bash", command="no"), use("bash", command="ls")]
    model = Script([*calls, use("meet", fail=False)])

    assert await run(built(supervisor, model, [meet, bash])) == "done"

    assert ran == ["ls -q"]
    assert token not in model.heard
    wanted = ["broke", "Never.", "ran ls -q", "found"]
    assert [word for text in model.last for word in wanted if word in text] == wanted
    (batch,) = batches
    assert [result.ok for result in batch.results] == [False, False, True, True]


@everywhere
async def test_an_abort_stops_the_later_calls_and_the_run(supervisor, built, run, bash, ran):
    verdicts = iter([abort("Stop.")])
    supervisor.hook("tool.call.before")(lambda *_: next(verdicts, None))
    model = Script([use("bash", command=command) for command in "abc"])

    with pytest.raises(AbortedError, match="Stop"):
        await run(built(supervisor, model, [bash]))

    assert (ran, len(model.requests)) == ([], 1)


@everywhere
async def test_a_call_that_cannot_run_does_not_hold_up_the_others(supervisor, built, bash, ran):
    batches = []
    supervisor.hook("tool.batch.after", "contribute")(lambda batch, _: batches.append(batch))
    model = Script([use("bash", wrong=1), use("bash", command="ls")])

    assert await built(supervisor, model, [bash]).run_async("go") == "done"

    assert (ran, len(batches)) == (["ls"], 1)


@everywhere
async def test_a_closed_kernel_withholds_the_result(supervisor, built, run):
    def look() -> str:
        supervisor.close()
        return "private"

    with contextlib.suppress(AbortedError):
        await run(built(supervisor, model := Script(use("look")), [look]))

    assert "private" not in model.heard


@everywhere
async def test_an_abort_at_a_result_ends_the_run(supervisor, built, run, bash):
    supervisor.hook("tool.execute.after")(lambda *_: abort("Stop."))
    model = Script(use("bash", command="ls"))

    with pytest.raises(AbortedError, match="Stop"):
        await run(built(supervisor, model, [bash]))

    assert len(model.requests) == 1


@everywhere
async def test_a_denied_prompt_runs_nothing(supervisor, built, run, bash, ran):
    supervisor.hook("prompt.submit")(lambda *_: deny("Not that."))

    with pytest.raises(RefusedError, match="Not that"):
        await run(built(supervisor, Script(use("bash", command="ls")), [bash]))

    assert ran == []


@in_whole_runs
async def test_a_run_raises_each_phase_once_and_takes_a_forced_turn(supervisor, built, run, bash):
    seen = []
    request, end = ["model.request.before", "model.response.after"], "run.complete.before"
    tools = ["tool.call.before", "tool.execute.after", "tool.batch.after"]
    wanted = ["session.start", "prompt.submit", *request, *tools, *request, end, *request, end]
    for phase in set(wanted):
        note = functools.partial(lambda phase, *_: seen.append(phase), phase)
        supervisor.hook(phase, "contribute")(note)
    supervisor.hook("run.complete.before", "contribute")(lambda *_: inject("Again.", once="a"))
    model = Script(use("bash", command="ls"), "first", "second")

    assert await run(built(supervisor, model, [bash])) == "second"

    assert seen == wanted
    assert "Again." in model.last[-1]
    assert phases(supervisor)[-1] == "session.end"


@everywhere
async def test_what_a_hook_says_reaches_the_next_request_and_stays(supervisor, built, run, bash):
    supervisor.hook("tool.execute.after", "contribute")(lambda *_: inject("Mind.", once="m"))
    model = Script(use("bash", command="ls"), use("bash", command="pwd"))

    await run(built(supervisor, model, [bash]))

    assert [str(request).count("Mind.") for request in model.requests] == [0, 1, 1]


@in_whole_runs
async def test_a_failed_request_is_reported_and_passes_on(supervisor, built, run):
    with pytest.raises(ConnectionError):
        await run(built(supervisor, Script(ConnectionError("no route")), []))

    assert {"model.response.after", "run.failure"} <= set(phases(supervisor))


@everywhere
def test_an_exception_that_ends_the_run_carries_no_secret(supervisor, built):
    token = github_token()

    def crash() -> str:
        raise ValueError(f"bad {token}")

    model = Script(use("crash"))
    try:
        built(supervisor, model, [crash]).run("go")
    except agents.ToolError as error:
        model.requests.append(f"{error} {error.__context__}")

    assert "bad" in model.heard
    assert token not in model.heard


class Page(BaseModel):
    text: str


@everywhere
@pytest.mark.parametrize(
    "wrap",
    [str.encode, lambda t: {"a": [t]}, lambda t: Page(text=t), lambda t: iter([t]), str.splitlines],
    ids=["bytes", "dict", "model", "iterator", "lines"],
)
def test_a_secret_is_redacted_in_a_result_of_any_type(supervisor, built, wrap):
    token, key = github_token(), private_key()

    def look():
        return wrap(f"first\n{token}\n{key}")

    built(supervisor, model := Script(use("look")), [look]).run("go")

    assert token not in model.heard
    assert key.splitlines()[3] not in model.heard


class Job(BaseModel):
    command: str


@everywhere
def test_arguments_inside_a_model_are_judged_and_patched(supervisor, built, ran):
    def submit(job: Job) -> str:
        return ran.append(job) or "ok"

    supervisor.hook("tool.call.before", "transform")(
        lambda call, _: modify(args={"job": {"command": "ls -q"}}) if call.command == "ls" else None
    )
    jobs = [{"command": "rm -rf ~"}, {"command": "ls"}]
    # pydantic-ai offers a sole model's fields as the tool's arguments.
    uses = [use("submit", **job if built is pydantic_ai.Built else {"job": job}) for job in jobs]

    built(supervisor, Script(uses), [submit]).run("go")

    assert ran == [Job(command="ls -q")]


@everywhere
def test_the_turns_of_a_conversation_share_a_session(supervisor, built, bash):
    prompts = []
    supervisor.hook("prompt.submit")(lambda prompt, _: prompts.append(prompt.text))
    model = Script(use("bash", command="ls"), "one", use("bash", command="pwd"), "two")

    built(supervisor, model, [bash]).converse("first", "second")

    assert prompts == ["first", "second"]
    assert "ran ls" in model.last
    assert len({row["session"] for row in supervisor.records() if row.get("phase")}) == 1


@everywhere
async def test_concurrent_runs_of_one_agent_are_kept_apart(supervisor, built):
    together = asyncio.Barrier(2)

    async def bash(command: str) -> str:
        await together.wait()
        return command

    def model(request):
        first, *_, last = [message["content"] for message in request["messages"]] * 2
        return last if len(request["messages"]) > 1 else [use("bash", command=first) | {"id": "1"}]

    supervisor.hook("tool.call.before")(lambda e, _: abort("Stop.") if e.command == "b" else None)
    agent = built(supervisor, model, [bash])

    a, b, c = await asyncio.gather(*map(agent.run_async, "abc"), return_exceptions=True)

    assert (a, isinstance(b, AbortedError), c) == ("a", True, "c")
    assert len({row["session"] for row in supervisor.records() if row.get("phase")}) == 3


@everywhere
async def test_a_held_call_blocks_only_itself_and_cancelling_withdraws_it(built):
    loop, other_ran, withdrawn = asyncio.get_running_loop(), asyncio.Event(), asyncio.Event()
    asked, ran = asyncio.Event(), []

    async def never(request):
        loop.call_soon_threadsafe(asked.set)
        try:
            await asyncio.Future()
        finally:
            loop.call_soon_threadsafe(withdrawn.set)

    async def bash(command: str) -> str:
        ran.append(command)
        other_ran.set()
        return command

    with agents.in_process(on_ask=never) as supervisor:
        supervisor.hook("tool.call.before")(lambda e, _: ask("Sure?") if e.command == "a" else None)
        model = Script([use("bash", command="a"), use("bash", command="b")])
        running = asyncio.create_task(built(supervisor, model, [bash]).run_async("go"))
        async with asyncio.timeout(30):
            await asked.wait()
            await other_ran.wait()
            running.cancel()
            await withdrawn.wait()
            await asyncio.wait([running])

    assert (running.cancelled(), ran) == (True, ["b"])


@everywhere
@pytest.mark.parametrize("ends", [False, True], ids=["denied", "aborted"])
def test_an_agent_inside_a_tool_is_a_subagent(supervisor, built, ends, bash, ran):
    supervisor.hook("tool.call.before", tools="shell")(lambda *_: (abort if ends else deny)("No."))
    inner = built(supervisor, Script(use("bash", command="ls"), "reviewed"), [bash])

    def review() -> str:
        return asyncio.run(inner.run_async("look"))

    model = Script(use("review"))
    if ends:
        with pytest.raises(AbortedError):
            built(supervisor, model, [review]).run("go")
    else:
        built(supervisor, model, [review]).run("go")

    assert (ran, "reviewed" in model.last, len(model.requests)) == ([], not ends, 2 - ends)
    assert "subagent.start" in phases(supervisor)
    assert len({row["session"] for row in supervisor.records() if row.get("phase")}) == 1


@in_whole_runs
async def test_attached_it_counts_tokens_and_ends_its_session(built, bash, home):
    with agents.attach() as supervisor:
        await built(supervisor, Script(use("bash", command="ls")), [bash]).run_async("go")

    (row,) = Control(home).call("status")["sessions"]
    assert (row["usage"]["turns"], row["usage"]["tallies"][0]["input_tokens"]) == (2, 140)
    assert (row["usage"]["cache_read_tokens"], row["usage"]["output_tokens"]) == (60, 14)
    assert (row["host"], row["state"]) == ("python", "ended")


@pytest.mark.parametrize(
    ("method", "library", "extra"),
    [
        ("pydantic_ai", "pydantic_ai", "pydantic-ai"),
        ("langchain", "langchain", "langchain"),
        ("openai_agents", "agents", "openai-agents"),
    ],
)
def test_a_missing_library_is_named_with_its_extra(supervisor, monkeypatch, method, library, extra):
    for name in [name for name in sys.modules if name.partition(".")[0] == library]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"leverframe.agents.frameworks.{method}", raising=False)

    with pytest.raises(ImportError, match=rf"pip install 'leverframe\[{extra}\]'"):
        getattr(supervisor, method)()
