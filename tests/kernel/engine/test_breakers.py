import asyncio

import pytest

from leverframe.core.errors import UnconfirmedError
from tests.support.bench import hook, until


class Flaky:
    def __init__(self):
        self.broken, self.calls = True, 0
        self.gate = asyncio.Event()
        self.gate.set()

    async def check(self, call, ctx):
        self.calls += 1
        await self.gate.wait()
        if self.broken:
            raise ConnectionError("no route")


async def tripped(bench, effect="gate", **declared):
    flaky = Flaky()
    await bench.plugin("flaky", hook(flaky.check, effect, timeout_ms=60_000, **declared))
    for _ in range(5):
        await bench.bash()
    return flaky


async def breaker(bench):
    return next(
        each for each in (await bench.controls.status())["breakers"] if each["plugin"] == "flaky"
    )


async def test_an_open_breaker_spares_the_hook_and_keeps_the_gate_shut(bench):
    flaky = await tripped(bench, mandatory=True)
    reply = await bench.bash()

    assert flaky.calls == 5
    assert reply.decision == "deny"
    assert "its breaker is open (last failure: ConnectionError: no route)" in reply.reason
    state = await breaker(bench)
    assert (state["state"], state["retry_in_s"], state["meanwhile"]) == ("open", 10, "deny")


async def test_a_failed_trial_doubles_the_wait_and_a_good_one_closes_the_breaker(bench):
    flaky = await tripped(bench)
    bench.now += 10
    await bench.bash()
    assert (flaky.calls, (await breaker(bench))["retry_in_s"]) == (6, 20)

    flaky.broken = False
    bench.now += 20
    assert await bench.bash() == {}
    states = [record["state"] for record in bench.records("breaker")]
    assert states == ["open", "half-open", "open", "half-open", "closed"]


async def test_there_is_one_trial_at_a_time_and_a_withdrawn_one_frees_the_place(bench):
    flaky = await tripped(bench)
    bench.now += 10
    flaky.gate.clear()
    trial = asyncio.create_task(bench.bash())
    await until(lambda: flaky.calls == 6)
    await bench.bash(session="other")
    assert bench.runs() == [("flaky", "breaker-open")]

    trial.cancel()
    await asyncio.wait([trial])
    flaky.gate.set()
    await bench.bash()
    assert flaky.calls == 7


@pytest.mark.parametrize(("effect", "shadowed"), [("contribute", True), ("gate", False)])
async def test_a_plugin_that_keeps_failing_goes_to_shadow_unless_it_guards(bench, effect, shadowed):
    await tripped(bench, effect)
    for wait_s in (10, 20):
        bench.now += wait_s
        await bench.bash()
    assert bench.alerts[0].startswith("flaky/check keeps failing")

    bench.now += 1
    for session, expected in (("s1", False), ("later", shadowed)):
        await bench.bash(session=session)
        (run,) = [run for run in bench.last["hooks"] if run["plugin"] == "flaky"]
        assert run.get("shadow", False) == expected


async def test_the_operator_can_try_force_open_and_reset(bench):
    flaky = await tripped(bench)
    flaky.broken = False
    await bench.controls.breaker("try", "flaky")
    assert await bench.bash() == {}

    with pytest.raises(UnconfirmedError, match="held or refused"):
        await bench.controls.breaker("open", "flaky")
    await bench.controls.breaker("open", "flaky", confirmed=True)
    await bench.restart()
    bench.now += 1e6
    assert "the operator forced it" in (await bench.bash()).reason
    await bench.controls.breaker("reset", hook="flaky/check")
    assert await bench.bash() == {}
