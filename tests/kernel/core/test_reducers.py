"""The one fold, against a plain statement of each reducer."""

import contextlib

from hypothesis import given, settings
from hypothesis import strategies as st

import leverframe
from leverframe.core.chain import Reply, run_chain
from leverframe.core.hooks import Hook
from leverframe.core.outcome import Outcome
from leverframe.core.phases import PHASES, Reducer
from leverframe.core.tools import ToolShape

RISING = ["continue", "ask", "skip", "deny", "abort"]
SHELL = ToolShape("shell", command="command", required={"command": str})
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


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


@seeded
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


@seeded
@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.none() | st.text("xy"))))
def test_a_transform_chain_applies_each_patch_key_by_key(patches):
    replies = [lambda _, patch=patch: leverframe.modify(args=patch) for patch in patches]
    call = SHELL.call("Bash", {"command": "ls"}, "/")
    expected = {"command": "ls"}
    for patch in patches:
        expected = {key: value for key, value in (expected | patch).items() if value is not None}

    assert fold(PHASES["tool.call.before"], call, "transform", replies).event.args == expected


@seeded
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
