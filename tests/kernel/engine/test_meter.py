"""Token counts from a transcript that lags."""

import asyncio

import pytest

from leverframe import Tally, contribute
from leverframe.core.values import encode
from leverframe.engine import meter
from tests.support.bench import hook, until
from tests.support.transcript import Turns


async def report_usage(bench, lag):
    asked = []

    def report(batch, ctx):
        asked.append(batch)
        return contribute(f"{ctx.fresh_usage(lag).input_tokens} tokens")

    await bench.plugin(
        "a", hook(report, "contribute", "tool.batch.after", pure=True, timeout_ms=9000)
    )
    return asked


def usage(bench):
    return bench.kernel.sessions.get("s1").state.usage


async def test_a_hook_can_wait_for_the_turn_that_has_just_ended(bench):
    asked, turns, call = await report_usage(bench, 0), Turns(bench), Turns.call()
    reply = asyncio.create_task(turns.batch(call))
    await until(lambda: asked)
    turns.write(call["tool_use_id"], input_tokens=7)

    assert (await reply).context.endswith("7 tokens")
    await bench.settle()
    assert usage(bench).input_tokens == 7


async def test_a_hook_that_allows_a_lag_does_not_wait_and_the_turn_is_counted_later(bench):
    await report_usage(bench, 1)
    turns, call = Turns(bench), Turns.call()
    assert (await turns.batch(call)).context.endswith("0 tokens")

    turns.write(call["tool_use_id"], input_tokens=7)
    await bench.settle()
    assert usage(bench).input_tokens == 7


async def test_a_transcript_that_never_catches_up_is_waited_for_once(bench, monkeypatch):
    await report_usage(bench, 0)
    monkeypatch.setattr(meter, "PATIENCE_S", 0)
    await Turns(bench).batch(Turns.call())
    monkeypatch.setattr(meter, "PATIENCE_S", 1000)

    assert (await Turns(bench).batch(Turns.call())).context.endswith("0 tokens")


@pytest.mark.parametrize("restart", [False, True])
async def test_tokens_are_kept_apart_by_model_and_size_with_running_subagents(bench, restart):
    main, helper = Turns(bench, "big"), Turns(bench, "small", agent="a1")
    await main.turn(input_tokens=10, output_tokens=1)
    await main.turn(input_tokens=20, output_tokens=2)
    await main.turn(cache_read_input_tokens=250_000)
    await helper.turn(input_tokens=5)
    if restart:
        await bench.restart()

    assert usage(bench).tallies == (
        Tally("big", requests=2, input_tokens=30, output_tokens=3),
        Tally("big", 200_000, cache_read_tokens=250_000),
        Tally("small", input_tokens=5),
    )
    assert (usage(bench).input_tokens, usage(bench).context_tokens) == (35, 250_000)


async def test_a_compaction_makes_the_size_of_the_context_unknown(bench):
    await Turns(bench).turn(input_tokens=90_000)
    await bench.event("SessionStart", source="compact")

    assert usage(bench).context_tokens == 0


async def test_what_each_decision_saves_does_not_grow_with_the_subagents(bench):
    def saved_bytes():
        return len(encode(bench.kernel.sessions.get("s1").state))

    await Turns(bench, agent="first").turn(input_tokens=1)
    before = saved_bytes()
    helpers = [Turns(bench, agent=f"a{number}") for number in range(50)]
    for helper in helpers:
        await helper.turn(input_tokens=1)
    await bench.restart()
    await helpers[0].turn(input_tokens=1)

    assert usage(bench).input_tokens == 52
    assert saved_bytes() < before + 50
