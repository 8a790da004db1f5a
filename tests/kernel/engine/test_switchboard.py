import asyncio

import pytest

from leverframe import deny, inject, modify
from leverframe.core.errors import LeverframeError, UnconfirmedError
from tests.support.bench import hook, until

PHASES = ["tool.call.before", "tool.execute.before"]


@pytest.fixture
async def two(bench):
    await bench.plugin(
        "a", hook(lambda *_: None, name="one", phase=PHASES), hook(lambda *_: None, name="two")
    )
    await bench.plugin("b", hook(lambda *_: None, name="one"))


async def running(bench, **fields):
    await bench.bash(**fields)
    runs = [run for run in bench.last["hooks"] if run["plugin"] in "ab" and run["status"] == "ok"]
    return {f"{run['plugin']}/{run['hook']}@{run['phase'].split('.')[1]}" for run in runs}


ALL = {"a/one@call", "a/one@execute", "a/two@call", "b/one@call"}


@pytest.mark.usefixtures("two")
@pytest.mark.parametrize(
    ("flips", "off"),
    [
        ([("off", {})], ALL),
        ([("off", {"plugin": "b"})], {"b/one@call"}),
        ([("off", {"phase": PHASES[0]})], ALL - {"a/one@execute"}),
        ([("off", {"plugin": "a", "phase": PHASES[0]})], {"a/one@call", "a/two@call"}),
        ([("off", {"hook": "a/one"})], {"a/one@call", "a/one@execute"}),
        ([("off", {"hook": "two"}), ("on", {"plugin": "a"})], set()),
        ([("off", {}), ("on", {"plugin": "a"})], {"b/one@call"}),
        ([("off", {"plugin": "b"}), ("off", {"phase": PHASES[1]}), ("on", {})], set()),
        ([("off", {"phase": PHASES[1]}), ("on", {"plugin": "a"})], {"a/one@execute"}),
        ([("off", {"plugin": "b"}), ("on", {"phase": PHASES[0]})], {"b/one@call"}),
    ],
)
async def test_a_switch_covers_its_target_and_survives_a_restart(bench, flips, off):
    for mode, target in flips:
        await bench.controls.switch(mode, **target, confirmed=True)

    assert await running(bench) == ALL - off
    await bench.restart()
    assert await running(bench) == ALL - off


@pytest.mark.usefixtures("two")
async def test_a_switch_can_be_for_one_session_and_for_a_time(bench):
    await bench.bash(session="abcdef")
    await bench.controls.switch("off", plugin="b", session="abc", for_s=1800)

    assert await running(bench, session="abcdef") == ALL - {"b/one@call"}
    assert await running(bench, session="other") == ALL
    bench.now += 1800
    assert await running(bench, session="abcdef") == ALL
    assert bench.records("action")[-1]["text"] == "b is off for session abcdef, for 30m."


@pytest.mark.usefixtures("two")
async def test_when_a_timed_switch_ends_the_earlier_one_holds_again(bench):
    await bench.controls.switch("off", plugin="b")
    await bench.controls.switch("on", plugin="b", for_s=60)
    assert await running(bench) == ALL
    bench.now += 60
    assert await running(bench) == ALL - {"b/one@call"}


async def test_a_plugin_that_is_off_by_default_needs_a_switch_that_names_it(bench):
    await bench.plugin("b", hook(lambda *_: None, name="one", mandatory=True), on_by_default=False)
    await bench.controls.switch("on")
    assert await running(bench) == set()
    assert (await bench.controls.status())["unprotected"] == []

    await bench.controls.switch("on", plugin="b")
    await bench.controls.switch("off", confirmed=True)
    await bench.controls.switch("on")
    assert await running(bench) == {"b/one@call"}


async def test_shadow_decides_and_records_but_applies_nothing(bench):
    rewrite = hook(lambda *_: modify(command="x") | inject("Hi."), "transform", name="rewrite")
    await bench.plugin(
        "a", rewrite, hook(lambda *_: deny("No.")), hook(lambda *_: 1 / 0, name="crash")
    )
    await bench.controls.switch("shadow", plugin="a")

    assert await bench.bash() == {}
    assert bench.runs("verdict") == [("a", "modify"), ("a", "deny"), ("a", None)]
    assert bench.last["verdict"] == "continue"


@pytest.mark.parametrize("mode", ["off", "shadow"])
@pytest.mark.parametrize(
    "target", [{}, {"plugin": "guard"}, {"phase": PHASES[0]}, {"hook": "guard/run"}]
)
async def test_silencing_a_mandatory_hook_needs_consent_and_stays_visible(bench, mode, target):
    await bench.plugin(
        "guard", hook(lambda *_: deny("No."), mandatory=True), description="Keeps you safe."
    )
    with pytest.raises(UnconfirmedError, match=r"guard: Keeps you safe\."):
        await bench.controls.switch(mode, **target)
    assert (await bench.bash()).decision == "deny"

    await bench.controls.switch(mode, **target, confirmed=True)
    assert await bench.bash() == {}
    assert any(
        line.startswith("guard is") for line in (await bench.controls.status())["unprotected"]
    )


async def test_undo_steps_back_and_needs_consent_to_remove_protection_again(bench):
    await bench.plugin("guard", hook(lambda *_: deny("No."), mandatory=True))
    await bench.controls.switch("off", plugin="guard", confirmed=True)
    await bench.controls.switch("on", plugin="guard")
    with pytest.raises(UnconfirmedError):
        await bench.controls.undo()
    await bench.controls.undo(confirmed=True)
    assert await bench.bash() == {}

    await bench.controls.undo()
    assert (await bench.bash()).decision == "deny"
    with pytest.raises(LeverframeError, match="no switch to undo"):
        await bench.controls.undo()


async def test_a_dispatch_finishes_as_it_began(bench):
    entered, release = asyncio.Event(), asyncio.Event()

    async def slow(call, ctx):
        entered.set()
        await release.wait()

    await bench.plugin("a", hook(slow, timeout_ms=60_000))
    await bench.plugin("b", hook(lambda *_: deny("No."), phase=PHASES[1]))
    call = asyncio.create_task(bench.bash())
    await until(entered.is_set)
    await bench.controls.switch("off", plugin="b")
    release.set()

    assert (await call).decision == "deny"
    assert await bench.bash() == {}


@pytest.mark.usefixtures("two")
@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"phase": "tool.call.befor"}, "Did you mean `tool.call.before`"),
        ({"plugin": "nope"}, "There is no plugin `nope`"),
        ({"hook": "one"}, "a and b each have"),
        ({"plugin": "b", "phase": PHASES[1]}, "b has no hook in"),
        ({"plugin": "a", "session": "zz"}, "There is no session `zz`"),
    ],
)
async def test_a_switch_that_names_nothing_is_refused(bench, target, message):
    with pytest.raises(LeverframeError, match=message):
        await bench.controls.switch("off", **target)
    assert (await bench.controls.status())["switches"] == []


async def refused_sessions(bench):
    replies = {n: await bench.bash("ls", session=f"session-{n}") for n in range(60)}
    return {n for n, reply in replies.items() if reply.decision == "deny"}


async def test_a_share_has_the_same_sessions_after_a_restart_and_keeps_them_as_it_grows(bench):
    await bench.plugin("trial", hook(lambda *_: deny("No.")), on_by_default=False)

    said = await bench.controls.switch("on", "trial", share=0.25)
    few = await refused_sessions(bench)
    await bench.restart()
    again = await refused_sessions(bench)
    await bench.controls.switch("on", "trial", share=0.75)
    many = await refused_sessions(bench)

    assert said == "trial is on for 25% of sessions, and off for the rest."
    assert few == again < many
    assert 5 < len(few) < 25 < 35 < len(many) < 55


async def test_a_share_of_a_mandatory_gate_needs_consent_and_shows_as_unprotected(bench):
    with pytest.raises(UnconfirmedError, match="shell-gate"):
        await bench.controls.switch("on", "shell-gate", share=0.5)
    await bench.controls.switch("on", "shell-gate", share=0.5, confirmed=True)

    status = await bench.controls.status()
    assert status["unprotected"] == ["shell-gate is off for a share of the sessions"]
    await bench.controls.switch("on", "shell-gate")
    assert (await bench.controls.status())["unprotected"] == []


@pytest.mark.parametrize("wrong", [{"mode": "off"}, {"plugin": ""}, {"session": "s1"}])
async def test_a_share_enables_one_plugin_across_sessions(bench, wrong):
    await bench.bash()
    with pytest.raises(LeverframeError, match="A share is for"):
        await bench.controls.switch(**{"mode": "on", "plugin": "pii", "share": 0.5} | wrong)


async def test_a_sessions_lineup_is_journalled_at_first_and_after_each_change(bench):
    for switch in (None, None, ("shadow", "pii"), None):
        if switch:
            await bench.controls.switch(*switch)
        await bench.bash()

    first, same, changed, last = (each.get("lineup") for each in bench.records("decision"))
    assert same is last is None
    assert "shell-gate/judge" in first["on"]
    assert (first["shadow"], changed["on"]) == ([], first["on"])
    assert {name.partition("/")[0] for name in changed["shadow"]} == {"pii"}
