import runpy

import pytest

from leverframe import Task, abort, contribute, deny, inject, modify, skip
from leverframe.agents import AbortedError, LeverframeError, RefusedError, Tokens
from leverframe.core.phases import PHASES
from tests.reference import DOCS


def test_the_example_goes_through_every_deciding_phase(capsys):
    with runpy.run_path(str(DOCS.parent / "examples/own_loop.py"))["supervisor"] as supervisor:
        raised = {phase for record in supervisor.records() for phase in record.get("phases", ())}

    assert {name for name, phase in PHASES.items() if phase.deciding} <= raised
    said = capsys.readouterr().out
    for line in ("ran deploy staging", "Deploys need a yes", "delete-home", "ran make test"):
        assert line in said


def test_a_denied_prompt_raises(supervisor):
    supervisor.hook("prompt.submit")(lambda prompt, ctx: deny("Not today."))
    with supervisor.session() as session, pytest.raises(RefusedError, match="Not today"):
        session.prompt("Hello")


def test_an_abort_at_the_start_refuses_the_first_prompt(supervisor):
    supervisor.hook("session.start")(lambda start, ctx: abort("Closed."))
    with supervisor.session() as session, pytest.raises(AbortedError, match="Closed"):
        session.prompt("Hello")


def test_offers_reach_the_model_once(supervisor):
    offer = contribute("/x/SKILL.md", kind="skill", name="x") | contribute("srv", kind="mcp_server")
    supervisor.hook("resources.discover", "contribute")(lambda start, ctx: offer)
    supervisor.hook("session.start", "contribute")(lambda start, ctx: contribute("Be brief."))
    with supervisor.session() as session:
        first = session.prompt("Hello")

        assert first.startswith("Hello\n\n[Leverframe: app] Be brief.")
        assert "/x/SKILL.md" in first
        assert (session.before_model("m").note, session.prompt("Again")) == ("", "Again")
        assert [offer.kind for offer in session.offers] == ["skill", "mcp_server"]


def test_a_request_is_patched_field_by_field_and_standing_context_is_not_repeated(supervisor):
    patch = modify(model="small", options={"seed": 1}) | contribute("It is Friday.")
    supervisor.hook("model.request.before", "transform")(lambda request, ctx: patch)
    client = object()
    with supervisor.session() as session:
        request = session.before_model("big", temperature=0.5, options={"client": client})

        assert (request.model, request.temperature) == ("small", 0.5)
        assert request.options == {"client": client, "seed": 1}
        assert (request.note, session.before_model("big").note) == (
            "[Leverframe: app] It is Friday.",
            "",
        )


def test_hooks_see_tokens_and_errors(supervisor):
    seen = []
    supervisor.hook("model.response.after")(lambda e, ctx: seen.append((e.error, ctx.usage)))
    with supervisor.session() as session:
        session.before_model("m")
        session.after_model("Hi", Tokens(100, 7, cache_read=30), context_window=1000)
        with session.subagent() as subagent:
            subagent.after_model("Hi", Tokens(5, 1), model="small")
        session.after_model(error=TimeoutError("slow"))

    error, usage = seen[-1]
    assert error == "TimeoutError: slow"
    assert (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens) == (105, 8, 30)
    assert (usage.model, usage.context_tokens, usage.context_window) == ("m", 130, 1000)
    assert [tally.model for tally in usage.tallies] == ["m", "small"]


@pytest.mark.parametrize("phase", ["run.complete.before", "model.response.after"])
def test_forced_turns_stop_at_the_cap(supervisor, phase, caplog):
    supervisor.hook(phase, "contribute")(lambda event, ctx: inject("More."))
    with supervisor.session() as session:
        turns = [session.after_model("Done.") or session.finish("Done.") for _ in range(9)]

    assert turns == ["[Leverframe: app] More."] * 8 + [""]
    assert "gate unsatisfied" in caplog.text


def test_compaction_is_guided_or_cancelled(supervisor):
    advice = modify(guidance="Keep names.") | contribute("Never push.", kind="pin")
    supervisor.hook("context.compact.before", "transform")(lambda event, ctx: advice)
    supervisor.hook("context.compact.before")(
        lambda event, ctx: skip("Not now.") if event.trigger == "manual" else None
    )
    with supervisor.session() as session:
        summary = session.before_compaction()

        assert summary.guidance == "Keep names.\n\nKeep this in the summary: Never push."
        assert not summary.refusal
        assert "Not now." in session.before_compaction("manual").refusal


def test_a_failure_is_reported_and_passes_on(supervisor):
    with pytest.raises(KeyError), supervisor.session():
        raise KeyError("gone")

    assert [record["phase"] for record in supervisor.records()[1:]] == [
        "run.failure",
        "session.end",
    ]


@pytest.mark.parametrize(
    ("phase", "problem"),
    [
        ("task.made", "no phase"),
        ("tool.result.before", "raises it"),
        ("prompt.expand", "takes a Prompt"),
    ],
)
def test_fire_names_a_mistake(supervisor, phase, problem):
    with supervisor.session() as session, pytest.raises(LeverframeError, match=problem):
        session.fire(phase, Task())


def test_content_blocks_reach_hooks_as_text_and_are_no_prompt(supervisor):
    blocks, seen = [{"type": "text", "text": "Hello"}], []
    supervisor.hook("run.complete.before")(lambda event, ctx: seen.append(event.text))

    with supervisor.session() as session:
        session.finish(blocks)
        with pytest.raises(LeverframeError, match="not a list"):
            session.prompt(blocks)

    assert seen == ['[{"type": "text", "text": "Hello"}]']
