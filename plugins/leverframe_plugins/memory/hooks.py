from collections.abc import Iterator
from dataclasses import asdict

from leverframe import Context, MemoryWrite, Prompt, ToolResult, Verdict, annotate, ask, contribute

from .candidate import Candidate, candidate_for
from .sources import keep_if_untrusted, keep_prompt

_SCOPES = {"project": "this project", "user": "all of your projects", "other": "another project"}


def note_prompt(prompt: Prompt, ctx: Context) -> None:
    if prompt.typed:
        keep_prompt(prompt, ctx)


def note_result(result: ToolResult, ctx: Context) -> None:
    keep_if_untrusted(result.call, ctx)


def review(write: MemoryWrite, ctx: Context) -> Verdict:
    candidate = candidate_for(write, ctx)
    objections = dict(_objections(candidate, ctx))
    details = asdict(candidate)
    verdict = contribute(write.text, kind="memory", name=write.path, **details) | annotate(
        decision="review" if objections else "accept", objections=list(objections), **details
    )
    if not objections:
        return verdict
    reason = f"Later sessions will act on what goes into {write.path}."
    return verdict | ask(
        " ".join((reason, *objections.values())),
        # All of them, so that a grant for one objection does not lift another.
        rule="+".join(objections),
        risk="high" if candidate.trust == "low" or candidate.holds else "medium",
    )


def _objections(candidate: Candidate, ctx: Context) -> Iterator[tuple[str, str]]:
    if candidate.trust == "low":
        source = candidate.sources[-1]
        yield "low-trust", f"It follows {source['origin']} content ({source['text']})."
    elif candidate.trust == "unknown":
        yield "no-provenance", "Nothing shows where it comes from."
    if candidate.holds:
        yield "sensitive", f"It seems to hold {' and '.join(candidate.holds)}."
    if candidate.scope not in ctx.settings["scopes"]:
        yield "cross-scope", f"It applies to {_SCOPES[candidate.scope]}."
    if candidate.confidence < ctx.settings["min_confidence"]:
        yield "low-confidence", "Little of it is in the user's prompts."
