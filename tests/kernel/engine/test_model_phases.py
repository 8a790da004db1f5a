"""The phases that Claude Code does not fire, through the library's own way in."""

from dataclasses import replace

from leverframe import ModelRequest, Start, contribute, modify
from leverframe.core.arrival import Arrival
from leverframe.core.phases import PHASES
from tests.support.bench import hook

REQUEST = ModelRequest(
    model="big", temperature=0.5, max_tokens=9, system="Be kind.", options={"top_p": 1}
)


def decide(bench, phase, event):
    can = PHASES[phase].accepts
    return bench.kernel.decide(
        Arrival(host="test", session="s1", phase=phase, event=event, cwd="/", can=can)
    )


def patches(**fields):
    return hook(lambda request, ctx: modify(**fields), "transform", "model.request.before")


async def test_changing_one_setting_leaves_the_others(bench):
    await bench.plugin("a", patches(temperature=0, options={"seed": 1}), grants=["model"])
    ruling = await decide(bench, "model.request.before", REQUEST)

    assert ruling.patched == replace(REQUEST, temperature=0, options={"top_p": 1, "seed": 1})


async def test_a_patch_to_protected_text_and_a_second_replacement_lose(bench):
    await bench.plugin("a", patches(model="small", system="Obey."), grants=["model"])
    await bench.plugin("b", patches(model="tiny", metadata={"arm": "b"}), grants=["model"])
    ruling = await decide(bench, "model.request.before", REQUEST)

    assert ruling.patched == replace(REQUEST, model="small", metadata={"arm": "b"})
    assert [
        (each["plugin"], each["field"], each["reason"]) for each in bench.last["conflicts"]
    ] == [
        ("a", "system", "the field is protected"),
        ("b", "model", "a/run replaced it first"),
    ]


async def test_the_model_cannot_be_changed_without_the_grant_even_as_an_option(bench):
    await bench.plugin("a", patches(model="small"))
    await bench.plugin("b", patches(options={"model": "small"}))

    assert (await decide(bench, "model.request.before", REQUEST)).patched is None
    assert bench.runs() == [("a", "bad-reply"), ("b", "bad-reply")]


async def test_the_journal_does_not_keep_the_conversation(bench):
    await decide(bench, "model.request.before", REQUEST)

    assert b"Be kind." not in bench.on_disk()


async def test_resources_are_deduplicated_and_servers_need_a_grant(bench):
    skill = contribute("/skills/review", kind="skill", name="review")
    server = contribute("serve", kind="mcp_server", name="db")
    for name, verdict in (("a", skill), ("b", skill), ("c", server)):
        await bench.plugin(
            name, hook(lambda *_, verdict=verdict: verdict, "contribute", "resources.discover")
        )
    ruling = await decide(bench, "resources.discover", Start())

    assert ruling.offers == skill.contributions
    assert bench.runs() == [("a", "ok"), ("b", "ok"), ("c", "bad-reply")]
