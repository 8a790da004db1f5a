import json
import socket
import time

import pytest

from leverframe import Tally, Usage
from leverframe.core.usage import band_of
from leverframe_plugins.budget.prices import spend_of
from tests.support.model import shell, use
from tests.support.process import rows, wait_for
from tests.support.transcript import Turns

OWN_PRICES = '[[plugins.budget.prices]]\nmodel = "claude-*"\ninput = 10\noutput = 100\n'
DOLLAR = {"output_tokens": 10_000}


async def badge(bench):
    return (await bench.controls.status())["sessions"][0]["badges"].get("budget")


async def test_it_warns_once_at_three_dollars_and_aborts_at_five(bench, switch_on, turns):
    await switch_on("budget", OWN_PRICES)
    told = [await turns.turn(**DOLLAR) for _ in range(4)]
    assert [bool(text) for text in told] == [False, False, True, False]
    assert "$3.00 of its $5.00" in told[2]
    assert not turns.replies[-1].ends_run

    await turns.turn(**DOLLAR)
    assert turns.replies[-1].ends_run
    assert await badge(bench) == "$5.00"
    assert (await bench.event("UserPromptSubmit", prompt="More.")).ends_run


async def test_a_subagent_counts_while_it_runs(bench, switch_on, turns):
    await switch_on("budget", OWN_PRICES)
    await turns.turn(output_tokens=20_000)
    await Turns(bench, agent="a1").turn(output_tokens=30_000)

    assert (await bench.bash()).ends_run


@pytest.mark.parametrize(
    ("model", "content", "usage"),
    [
        ("claude-opus-4-1", "", {"input_tokens": 150_000, "output_tokens": 20_000}),
        ("claude-haiku-4-5", "x" * 800_000, {"output_tokens": 700_000}),
    ],
    ids=["a dearer model", "a long reply"],
)
async def test_a_jump_that_can_be_foreseen_is_waited_for(
    bench, switch_on, monkeypatch, model, content, usage
):
    await switch_on("budget")
    await Turns(bench, "claude-haiku-4-5").turn(input_tokens=100)
    turns, call = Turns(bench, model), Turns.call(content=content)
    # The turn reaches the transcript only once somebody waits for it.
    monkeypatch.setattr(time, "sleep", lambda _: turns.write(call["tool_use_id"], **usage))

    assert "of its $5.00 budget" in (await turns.batch(call)).context


def test_a_model_that_is_listed_without_token_prices_is_not_free():
    assert str(spend_of(Usage(tallies=(Tally("whisper-1", input_tokens=9),)), [])) == "unpriced"


async def test_a_person_is_asked_until_they_allow_more(bench, switch_on, turns):
    await switch_on("budget", f"interactive = true\n{OWN_PRICES}")
    await turns.turn(output_tokens=60_000)
    assert not turns.replies[-1].ends_run

    asked = [await bench.bash(tool_use_id=id) for id in ("refused", "allowed")]
    assert [reply.decision for reply in asked] == ["ask", "ask"]
    await bench.result("", command="ls", tool_use_id="allowed")
    await turns.turn(output_tokens=40_000)
    assert await bench.bash() == {}
    await turns.turn(**DOLLAR)
    assert "$11.00" in (await bench.bash()).reason


async def test_an_unknown_model_is_unpriced_and_the_figure_goes_with_the_plugin(bench, switch_on):
    await switch_on("budget", OWN_PRICES)
    await Turns(bench, "mystery").turn(**DOLLAR)
    assert await badge(bench) == "unpriced"
    await Turns(bench).turn(**DOLLAR)
    assert await badge(bench) == "$1.00 + unpriced"

    await bench.controls.switch("off", plugin="budget")
    assert await badge(bench) is None


@pytest.mark.parametrize(
    "model",
    [
        "claude-haiku-4-5",
        "claude-haiku-4-5-20251001",
        "claude-haiku-4-5[1m]",
        "us.anthropic.claude-haiku-4-5-20251001-v1:0",
        "anthropic/claude-haiku-4.5",
    ],
)
def test_list_prices_need_no_network_and_cover_the_cache(model, monkeypatch):
    monkeypatch.delattr(socket, "socket")
    million = 1_000_000
    tally = Tally(model, 0, 300, million, million, million, 2 * million, million)

    # Input, output, read, written for five minutes and for an hour.
    assert spend_of(Usage(tallies=(tally,)), []).usd == pytest.approx(1 + 5 + 0.1 + 1.25 + 2)


def test_many_small_requests_are_not_priced_as_one_long_one():
    def cost(requests):
        tally = Tally("claude-sonnet-4-5", band_of(1_000_000 // requests), requests, 1_000_000)
        return spend_of(Usage(tallies=(tally,)), []).usd

    assert (cost(10), cost(2)) == (3, 6)


def test_claude_codes_run_ends_with_the_request_that_crosses_the_limit(claude, enable):
    enable("budget")
    claude.model.usage = {"input_tokens": 100, "output_tokens": 200_000}
    task = use("Agent", description="A task", prompt="SUBTASK", run_in_background=False)
    played = claude.play(
        *(shell("true"), shell("true"), task, shell("touch later")),
        subagents={"SUBTASK": [shell("true")] * 9},
        flags=["--model", "claude-haiku-4-5"],
        run=True,
    )

    assert (len(played.told), len(played.requests), played.status) == (3, 5, 3)
    assert "aborted by budget: This session has spent $5.00" in played.errors
    assert not (claude.project / "later").exists()
    assert rows("sessions")[0]["badges"] == {"budget": "$5.00"}


def test_the_spend_is_claude_codes_own_figure_with_its_last_answer(claude, enable):
    enable("budget")
    claude.model.usage = {"input_tokens": 30_000, "output_tokens": 9000}
    claude.model.usage |= {"cache_read_input_tokens": 50_000, "cache_creation_input_tokens": 8000}
    played = claude.play(shell("true"), run=True)

    own = json.loads(played.output.splitlines()[-1])["total_cost_usd"]
    assert own > 0.1
    wait_for(lambda: rows("sessions")[0]["badges"] == {"budget": f"${own:.2f}"})
