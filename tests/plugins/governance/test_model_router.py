from collections import Counter

from leverframe import ModelRequest, ModelResponse, Notice
from leverframe.core.arrival import Arrival
from leverframe.core.phases import PHASES

ARMS = 'arms = [{ name = "a", weight = 3 }, { name = "b", model = "small" }]\n'


async def decide(bench, phase, event, session):
    can = PHASES[phase].accepts
    arrival = Arrival(host="test", session=session, phase=phase, event=event, cwd="/", can=can)
    ruling = await bench.kernel.decide(arrival)
    await bench.settle()
    return ruling


async def model_for(bench, session="s1"):
    ruling = await decide(bench, "model.request.before", ModelRequest(model="big"), session)
    return ruling.patched.model if ruling.patched else "big"


async def test_sessions_are_split_by_weight_and_keep_their_arm(bench, switch_on):
    async def dealt():
        return [await model_for(bench, f"session-{number}") for number in range(200)]

    await switch_on("model-router", ARMS)
    first = await dealt()
    assert 35 < Counter(first)["small"] < 65
    assert bench.last["hooks"][0]["notes"]["arm"] == {"big": "a", "small": "b"}[first[-1]]

    await bench.restart()
    assert await dealt() == first
    await switch_on("model-router", ARMS + 'experiment = "second"')
    assert await dealt() != first


async def test_three_failures_in_a_row_move_a_session_to_the_next_model(bench, switch_on):
    await switch_on("model-router", 'fallback = ["second", "third"]')
    used = []
    for outcome in "xx.xxx.xxxxxxx":
        used.append(await model_for(bench))
        error = "overloaded" if outcome == "x" else ""
        await decide(bench, "model.response.after", ModelResponse(error=error), "s1")
        if error:
            await decide(bench, "run.failure", Notice(name="failed"), "s1")

    assert used == ["big"] * 6 + ["second"] * 4 + ["third"] * 4
    assert await model_for(bench, "another") == "big"
