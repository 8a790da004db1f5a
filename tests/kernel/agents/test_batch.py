import asyncio
import contextvars
import dataclasses
import json
import threading
from pathlib import Path

import pytest

from leverframe import abort, agents, ask, deny, inject, modify
from leverframe.agents import AbortedError, Call
from tests.support.keys import github_token


def echo(text):
    return text


def says(*texts):
    return [Call("echo", {"text": text}) for text in texts]


def when(word, verdict):
    return lambda event, ctx: verdict if event.tool.args.get("text") == word else None


def run(supervisor, calls, *tools):
    with supervisor.session() as session:
        return session.run_tools(calls, tools or [echo])


@pytest.mark.parametrize("plain", [True, False], ids=["plain", "async"])
def test_checks_go_in_order_and_results_keep_it_though_tools_end_in_reverse(supervisor, plain):
    checked, ended = [], [threading.Event() for _ in range(13)]
    ended[-1].set()
    supervisor.hook("tool.call.before")(lambda call, ctx: checked.append(call.args["index"]))

    def step(index):
        assert len(checked) == 12
        assert ended[index + 1].wait(30)
        ended[index].set()
        return index

    async def async_step(index):
        while not ended[index + 1].is_set():
            await asyncio.sleep(0)
        return step(index)

    calls = [Call("step", {"index": index}) for index in range(12)]
    with supervisor.session() as session:
        results = session.run_tools(calls, {"step": step if plain else async_step})

    assert checked == [result.value for result in results] == list(range(12))
    assert [result.call for result in results] == calls


def test_every_call_gets_a_result(supervisor):
    supervisor.hook("tool.call.before")(when("no", deny("Not that.")))
    loop = {}
    loop["text"] = loop
    calls = [*says("no", "yes"), Call("absent"), Call("echo", {"other": 1}), Call("echo", loop)]
    calls += [Call("echo", args) for args in ('{"text": "js', "[1]", '{"text": "json"}')]
    results = run(supervisor, calls)

    wanted = ["Not that.", "yes", "no tool `absent`", "TypeError", "nested", "cannot be judged"]
    wanted += ["not a JSON object", "json"]
    assert [text in result.text for text, result in zip(wanted, results, strict=True)] == [True] * 8
    assert [index for index, result in enumerate(results) if result.ok] == [1, 7]
    assert not results[0].ran


@pytest.mark.parametrize("kind", [RuntimeError, SystemExit, StopIteration, asyncio.CancelledError])
def test_an_exception_is_a_failed_result_and_is_redacted(supervisor, kind):
    token = github_token()

    def broken():
        raise kind(f"bad key {token}")

    (result,) = run(supervisor, [Call("broken")], broken)

    assert (result.ok, result.ran) == (False, True)
    assert f"{kind.__name__}: bad key" in result.text
    assert token not in repr(result) + result.text
    assert "tool.failure" in supervisor.records()[2]["phases"]


@dataclasses.dataclass
class Page:
    path: Path
    lines: object


@pytest.mark.parametrize(
    "wrap",
    [
        str.encode,
        lambda text: {"lines": [text]},
        lambda text: {text: float("nan")},
        lambda text: Page(Path("x"), {f"one\n{text}\ttwo"}),
        lambda text: (line for line in [text]),
    ],
)
def test_a_secret_is_redacted_in_a_result_of_any_type(supervisor, wrap):
    token = github_token()
    (result,) = run(supervisor, [Call("<lambda>")], lambda: wrap(token))

    assert result.ok
    assert token not in result.text
    assert isinstance(result.value, str)
    assert token not in result.value


def test_an_untouched_result_keeps_its_value(supervisor):
    page, image = Page(Path("a"), [1.5, None]), b"\x89PNG\0\0"
    first, second, third = run(supervisor, says(page, image, None))

    assert (first.value, json.loads(first.text)) == (page, {"path": "a", "lines": [1.5, None]})
    assert (second.value, second.text) == (image, "[6 bytes of binary data]")
    assert second.event.media[0]["bytes"] == 6
    assert (third.value, third.text) == (None, "")
    assert first.event.duration_ms > 0


def test_a_patch_leaves_the_other_arguments_as_python_values(supervisor):
    patch = modify(args={"tags": ["a", {"b": 1}], "gone": None})
    supervisor.hook("tool.call.before", "transform")(lambda call, ctx: patch)
    args = {"where": Path("notes"), "tags": [], "gone": 1, "ids": {1, 2}}
    (result,) = run(supervisor, [Call("<lambda>", args)], lambda **given: given)

    assert result.value == {"where": Path("notes"), "tags": ["a", {"b": 1}], "ids": {1, 2}}
    assert "arguments were changed" in result.text


@pytest.mark.parametrize("slow", [False, True], ids=["quick", "slow"])
def test_after_an_abort_no_call_of_the_batch_runs(supervisor, slow):
    ran = []

    @supervisor.hook("tool.call.before", timeout_ms=30_000)
    async def brake(call, ctx):
        if call.args["text"] == "stop":
            await asyncio.sleep(0.1 * slow)
            return abort("Enough.")
        return None

    with supervisor.session() as session:
        with pytest.raises(AbortedError, match="Enough") as raised:
            session.run_tools(says("a", "stop", "b"), {"echo": lambda text: ran.append(text)})
        with pytest.raises(AbortedError):
            session.before_model("m")
        session.prompt("Go on.")
        assert session.run_tools(says("c"), [echo])[0].text == "c"

    assert ran == []
    assert [(r.ran, "Enough." in r.text) for r in raised.value.results] == [(False, True)] * 3


def test_an_abort_at_a_result_keeps_the_results_redacted(supervisor):
    supervisor.hook("tool.execute.after")(lambda result, ctx: abort("Enough."))
    with pytest.raises(AbortedError) as raised:
        run(supervisor, says("a"), *[_named("echo", lambda text: f"key {github_token()}")])

    assert raised.value.results[0].text.startswith("key [")


def _named(name, function):
    function.__name__ = name
    return function


def test_a_held_call_blocks_only_itself():
    other_ran = threading.Event()

    def note(text):
        other_ran.set()
        return text

    with agents.in_process(on_ask=lambda request: other_ran.wait(30)) as supervisor:
        supervisor.hook("tool.call.before")(when("held", ask("Sure?")))
        results = run(supervisor, says("held", "free"), _named("echo", note))

    assert [result.text for result in results] == ["held", "free"]


async def test_cancelling_withdraws_held_calls_and_stops_tools():
    asked, started, stopped = threading.Event(), asyncio.Event(), []

    async def never(request):
        asked.set()
        await asyncio.Event().wait()

    async def hang(text):
        try:
            started.set()
            await asyncio.Event().wait()
        finally:
            stopped.append(text)

    async def agent():
        async with supervisor.async_session() as session:
            await session.run_tools(says("held", "free"), {"echo": hang})

    with agents.in_process(on_ask=never) as supervisor:
        supervisor.hook("tool.call.before")(when("held", ask("Sure?")))
        task = asyncio.create_task(agent())
        await started.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

        records = supervisor.records()
    assert stopped == ["free"]
    assert asyncio.all_tasks() == {asyncio.current_task()}
    assert "withdrawn" in [record.get("fate") for record in records]
    assert {"run.end", "session.end"} <= {record.get("phase") for record in records}


def test_a_loop_that_only_runs_tools_is_still_told_everything(supervisor):
    supervisor.hook("tool.batch.after", "contribute")(lambda batch, ctx: inject("Slow down."))
    with supervisor.session() as session:
        first, last = session.run_tools(says("a", "b"), [echo])
        assert (first.text, last.text) == ("a", "b\n\n[Leverframe: app] Slow down.")

        session.before_model("m")
        assert session.run_tools(says("c"), [echo])[0].text == "c"
        assert session.before_model("m").note == "[Leverframe: app] Slow down."


async def test_the_sync_form_works_inside_an_event_loop_and_passes_context_on(supervisor):
    user = contextvars.ContextVar("user")
    user.set("ada")

    async def later():
        return user.get()

    with supervisor.session() as session:
        results = session.run_tools([Call("get"), Call("later")], {"get": user.get, "later": later})

    assert [result.text for result in results] == ["ada", "ada"]


def test_a_tool_can_run_a_subagent(supervisor):
    seen = []
    supervisor.hook("tool.call.before")(lambda call, ctx: seen.append(ctx.agent.split("-")[0]))

    def delegate():
        with session.subagent("scout") as scout:
            return scout.run_tools(says("found"), [echo])[0].text

    with supervisor.session() as session:
        (result,) = session.run_tools([Call("delegate")], [delegate])

    assert (result.text, seen) == ("found", ["", "scout"])


def test_no_thread_outlives_its_session_and_supervisor():
    before = set(threading.enumerate())
    with agents.in_process() as supervisor:
        run(supervisor, says("a", "b"))

    names = ("leverframe-kernel", "leverframe-session")
    assert [t for t in set(threading.enumerate()) - before if t.name in names] == []


def test_a_lazy_result_is_read_and_one_without_words_costs_the_others_nothing(supervisor):
    tools = {"lazy": lambda: map(str, [1, 2]), "vast": lambda: 10**5000}

    with supervisor.session() as session:
        lazy, vast = session.run_tools(map(Call, tools), tools)

    assert (lazy.text, vast.ok, vast.ran) == ('["1", "2"]', False, True)
    assert "cannot be put into words" in vast.value
