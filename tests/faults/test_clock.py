"""The wall clock jumps, under a running kernel or between two."""

import asyncio

import pytest

from leverframe import ask
from leverframe.engine.clock import Clock
from leverframe.server import chores
from tests.faults.rig import DANGEROUS
from tests.support.bench import Bench, hook, until

DAY = 86_400
YEARS = 10 * 365 * DAY


class Skewed(Bench):
    """`now` is the time that really passes, and `skew` is how wrong the wall clock is."""

    skew = 0

    def clock(self):
        return Clock(wall=lambda: self.now + self.skew, steady=lambda: self.now)

    async def passes(self, command=DANGEROUS):
        return await self.bash(command) == {}

    async def subjects_after_pruning(self):
        pruning = asyncio.create_task(chores.prune(self.kernel))
        await asyncio.sleep(0)
        pruning.cancel()
        self.kernel.journal.verify()
        return [record["subject"] for record in self.records("decision")]


@pytest.fixture
async def bench(home, project):
    async with Skewed(home, project) as bench:
        yield bench


@pytest.fixture(params=["running", "stopped"])
def jump(bench, request):
    async def jump(seconds):
        bench.skew += seconds
        if request.param == "stopped":
            await bench.restart()

    return jump


@pytest.mark.parametrize("back_s", [60, YEARS])
async def test_setting_the_clock_back_does_not_keep_a_gate_off_for_longer(bench, jump, back_s):
    await bench.controls.switch("off", plugin="shell-gate", for_s=1800, confirmed=True)
    bench.now += 1000
    await bench.bash()
    await jump(-back_s)
    await bench.restart()
    bench.now += 790
    assert await bench.passes()

    bench.now += 20
    assert not await bench.passes()


async def test_a_switch_that_has_ended_does_not_come_back_even_by_undo(bench):
    await bench.controls.switch("off", plugin="shell-gate", for_s=60, confirmed=True)
    await bench.controls.switch("shadow", plugin="guards", confirmed=True)
    bench.now += 100
    bench.skew -= 3600
    assert not await bench.passes()

    await bench.controls.undo(confirmed=True)
    assert not await bench.passes()


async def test_a_leap_ahead_ends_a_timed_switch_for_good(bench, jump):
    await bench.controls.switch("off", plugin="shell-gate", for_s=1800, confirmed=True)
    await jump(YEARS)
    assert not await bench.passes()

    await jump(-YEARS)
    assert not await bench.passes()


async def test_leave_to_retry_runs_out_on_time(bench, jump):
    assert not await bench.passes()
    await bench.controls.allow_retry(bench.last["id"])
    await jump(-YEARS)
    bench.now += 1810

    assert not await bench.passes()


@pytest.mark.parametrize("skew", [-YEARS, YEARS])
async def test_a_held_call_keeps_its_time_and_its_countdown(bench, skew):
    await bench.plugin("asker", hook(lambda *_: ask("Sure?")))
    with bench.kernel.holds.console():
        call = asyncio.create_task(bench.bash())
        await until(lambda: bench.kernel.holds.pending)
        bench.skew = skew
        status = await bench.controls.status()
        (request,) = status["approvals"]
        assert request["expires"] - status["now"] == 300

        await bench.controls.approve(request["id"])
        assert await call == {}


@pytest.mark.parametrize("skew", [-YEARS, YEARS])
async def test_a_breaker_waits_for_as_long_as_it_would_have(bench, skew):
    await bench.plugin("flaky", hook(lambda call, _: 1 / (call.command == "ls") and None))
    for _ in range(5):
        await bench.bash("pwd")
    bench.skew = skew
    assert not await bench.passes("ls")

    bench.now += 10
    assert await bench.passes("ls")


async def test_retention_takes_a_leap_for_no_time_at_all(bench, jump):
    await bench.bash("echo first")
    bench.now += 20 * DAY
    await bench.bash("echo second")
    await jump(YEARS)
    await bench.bash("echo third")
    await bench.restart()
    assert await bench.subjects_after_pruning() == ["echo first", "echo second", "echo third"]

    bench.now += 11 * DAY
    assert await bench.subjects_after_pruning() == ["echo second", "echo third"]
    bench.now += 20 * DAY
    assert await bench.subjects_after_pruning() == []


async def test_a_clock_that_is_wrong_for_a_while_costs_no_record(bench, jump):
    for seconds in (0, -YEARS, YEARS, YEARS, -YEARS):
        await jump(seconds)
        await bench.bash()
        bench.now += 60

    assert len(await bench.subjects_after_pruning()) == 5


async def test_nights_and_weekends_count_toward_a_records_age(bench, jump):
    await bench.bash("echo first")
    for _ in range(11):
        await jump(3 * DAY)
        await bench.bash()

    assert await bench.subjects_after_pruning() == ["ls"] * 11
