"""The one fold, against a plain statement of each reducer."""

import contextlib

from hypothesis import given
from hypothesis import strategies as st

import leverframe
from leverframe.core.chain import Reply, run_chain
from leverframe.core.hooks import Hook
from leverframe.core.outcome import Outcome
from leverframe.core.phases import PHASES, Reducer
from leverframe.core.tools import ToolShape

RISING = ["continue", "ask", "skip", "deny", "abort"]
RISKS = ["low", "medium", "high", "critical"]
SHELL = ToolShape("shell", command="command", required={"command": str})


def fold(phase, event, effect, replies):
    """Each reply is a function of the event that its hook is shown."""
    hooks = [
        Hook(plugin=f"p{n}", name="h", phase=phase, effect=effect, timeout_ms=9)
        for n in range(len(replies))
    ]
    outcome = Outcome(event, SHELL)
    chain = run_chain(phase, event, [(hook, "on") for hook in hooks], outcome)
    with contextlib.suppress(StopIteration):
        call = next(chain)
        for reply in replies:
            call = chain.send(Reply("ok", verdict=reply(call.event)))
    return outcome


@given(st.data(), st.sampled_from([phase for phase in PHASES.values() if phase.deciding]))
def test_the_first_of_the_highest_verdicts_that_were_reached_leads(data, phase):
    kinds = data.draw(
        st.lists(
            st.sampled_from([k for k in RISING if k in {*phase.accepts, "continue"}]), min_size=1
        )
    )
    replies = [
        lambda _, kind=kind: None if kind == "continue" else getattr(leverframe, kind)("Why.")
        for kind in kinds
    ]
    outcome = fold(phase, leverframe.Start(), "gate", replies)

    stops = {"deny", "abort", "skip" if Reducer.FIRST_CANCEL_WINS in phase.reducers else "deny"}
    reached = kinds[: next((n + 1 for n, kind in enumerate(kinds) if kind in stops), len(kinds))]
    top = max(reached, key=RISING.index)
    assert [run["verdict"] for run in outcome.runs] == reached + [None] * (
        len(kinds) - len(reached)
    )
    assert (outcome.lead.kind, outcome.lead.by) == (
        top,
        "" if top == "continue" else f"p{reached.index(top)}",
    )
    assert len(outcome.asks) == reached.count("ask")


@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.none() | st.text("xy"))))
def test_a_transform_chain_applies_each_patch_key_by_key(patches):
    replies = [lambda _, patch=patch: leverframe.modify(args=patch) for patch in patches]
    call = SHELL.call("Bash", {"command": "ls"}, "/")
    expected = {"command": "ls"}
    for patch in patches:
        expected = {key: value for key, value in (expected | patch).items() if value is not None}

    assert fold(PHASES["tool.call.before"], call, "transform", replies).event.args == expected


@given(st.lists(st.sampled_from(["redact", "restore", "double"]), min_size=1, max_size=8))
def test_no_order_of_patches_brings_redacted_text_back(steps):
    patches = {
        "redact": lambda _: leverframe.modify(redact={"plum": "#"}),
        "restore": lambda _: leverframe.modify(text="a plum"),
        "double": lambda result: leverframe.modify(text=result.text * 2),
    }
    result = leverframe.ToolResult(call=SHELL.call("Bash", {}, "/"), text="a plum")
    outcome = fold(
        PHASES["tool.result.before"], result, "transform", [patches[step] for step in steps]
    )

    assert ("plum" in outcome.event.text) == ("redact" not in steps)


@given(st.lists(st.tuples(st.sampled_from(["", "a", "b"]), st.sampled_from("xyz"))))
def test_collecting_keeps_the_order_and_the_first_offer_of_each_name(offers):
    replies = [
        lambda _, name=name, text=text: leverframe.contribute(text, kind="skill", name=name)
        for name, text in offers
    ]
    first = {}
    for name, text in offers:
        first.setdefault(name or text, (name, text))
    outcome = fold(PHASES["resources.discover"], leverframe.Start(), "contribute", replies)

    assert [(each.name, each.text) for _, each in outcome.contributions] == list(first.values())
    assert len(outcome.draft.conflicts) == sum(each not in first.values() for each in offers)


def patching(field, values):
    return [lambda _, value=value: leverframe.modify(**{field: value}) for value in values]


@given(st.lists(st.sampled_from("abc")))
def test_the_first_change_to_a_request_stands_and_no_patch_reaches_a_protected_field(values):
    request, phase = leverframe.ModelRequest(model="a", system="a"), PHASES["model.request.before"]
    replies = patching("model", values) + patching("system", values)
    model = next((value for value in values if value != "a"), "a")

    patched = fold(phase, request, "transform", replies).event
    assert (patched.model, patched.system) == (model, "a")


@given(st.lists(st.sampled_from(RISKS)))
def test_the_highest_sensitivity_wins_in_any_order(risks):
    result = leverframe.ToolResult(call=SHELL.call("Bash", {}, "/"), text="")
    replies = patching("sensitivity", risks)

    patched = fold(PHASES["tool.result.before"], result, "transform", replies).event
    assert patched.sensitivity == max(risks, key=RISKS.index, default="low")


@given(st.lists(st.text("xy", min_size=1), unique=True))
def test_guidance_is_appended_in_order(lines):
    phase, replies = PHASES["context.compact.before"], patching("guidance", lines)

    patched = fold(phase, leverframe.Compaction(), "transform", replies).event
    assert patched.guidance.splitlines() == lines
