"""Telling whether a rerun came to another decision than the record's.

It compares what the hooks asked for. What a person, a grant or the host made of that is no part of
a set-up.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from leverframe.analysis.rerun.chain import Rerun
from leverframe.analysis.rerun.recorded import Recorded, name_of
from leverframe.core.failure import FAILED_RULE
from leverframe.core.outcome import KERNEL
from leverframe.core.records import HookRun
from leverframe.core.values import freeze, map_strings
from leverframe.core.verdicts import PRIORITY, REFUSALS, Kind
from leverframe.journal.writer import MAX_TEXT


@dataclass(frozen=True, slots=True)
class Position:
    """What the hooks asked for, taken together."""

    verdict: Kind = "continue"
    by: str = ""
    rule: str = ""
    reason: str = field(default="", compare=False)
    patches: dict[str, Any] = field(default_factory=dict)
    additions: tuple[str, ...] = ()
    """Messages, contributions and an approval, each with its plugin."""


def imposed(recorded: Recorded) -> bool:
    """Whether it was refused by no hook of its own: by a pause or a latched abort, say."""
    verdict, by = recorded.body["verdict"], recorded.body["by"]
    return verdict in REFUSALS and not any(
        (run["plugin"], run["verdict"]) == (by, verdict) for run in _said(recorded.runs)
    )


def position_imposed(recorded: Recorded) -> Position:
    body = recorded.body
    return Position(body["verdict"], body["by"], body["rule"], body["reason"])


def position_then(recorded: Recorded, repeating: set[str]) -> Position:
    detail = recorded.detail
    offers = ((by, each["kind"], each["text"]) for by, each in detail.get("contributions", ()))
    patches = recorded.edits(detail.get("changes", ()))
    return _position(recorded.runs, repeating, patches, offers, "approved" in detail)


def position_now(recorded: Recorded, rerun: Rerun, mask: Callable[[str], str]) -> Position:
    """Masked, as its record would be."""
    outcome = rerun.outcome
    if (lead := outcome.lead).by == KERNEL:
        return Position(lead.kind, lead.by, lead.rule, mask(lead.reason))
    runs = outcome.runs
    if rerun.reused:
        runs = [_as_recorded(run, rerun.reused.get((name_of(run), run["phase"]))) for run in runs]
    runs = [
        run | {"reason": mask(run["reason"])} if "reason" in run else run for run in _said(runs)
    ]
    offers = ((by, each.kind, mask(each.text)) for by, each in outcome.contributions)
    patches = recorded.edits(outcome.draft.changes)
    patches = freeze(map_strings(patches, mask)) if patches else patches
    return _position(runs, rerun.repeating, patches, offers, outcome.approved)


def had_a_say(recorded: Recorded, hooks: Iterable[str]) -> bool:
    """Whether the recorded decision rests on one of these hooks."""
    names = set(hooks)
    offering = {plugin for plugin, _ in recorded.detail.get("contributions", ())}
    return any(name_of(run) in names for run in _said(recorded.runs)) or any(
        name.partition("/")[0] in offering or "approved" in recorded.detail for name in names
    )


def involves(recorded: Recorded, rerun: Rerun, plugins: set[str]) -> bool:
    """Whether one of these plugins asked for anything, then or now."""
    runs = [run for run in (*recorded.runs, *rerun.outcome.runs) if run["plugin"] in plugins]
    offers = (*recorded.detail.get("contributions", ()), *rerun.outcome.contributions)
    is_approval_changed = rerun.outcome.approved != ("approved" in recorded.detail)
    return bool(_said(runs) or is_approval_changed or any(by in plugins for by, _ in offers))


def _as_recorded(run: HookRun, record: HookRun | None) -> HookRun:
    """A redaction changes nothing in an event that is masked already, but it did then."""
    return run | {"patched": record["patched"]} if record and "patched" in record else run


def _said(runs: Iterable[HookRun]) -> list[HookRun]:
    return [
        run
        for run in runs
        if run["verdict"] not in ("continue", None)
        and not run.get("shadow")
        and (run["verdict"] != "modify" or "patched" in run or run.get("rule") == FAILED_RULE)
    ]


def _position(
    runs: Iterable[HookRun],
    repeating: set[str],
    patches: dict[str, Any],
    offers: Iterable[tuple[str, str, str]],
    approved: bool,
) -> Position:
    said = [
        run for run in _said(runs) if run["verdict"] != "inject" or name_of(run) not in repeating
    ]
    additions = {f"{by}: {kind}: {text}" for by, kind, text in offers}
    additions |= {
        f"{run['plugin']}: message: {run.get('reason', '')[:MAX_TEXT]}"
        for run in said
        if run["verdict"] == "inject"
    }
    additions |= {"an approval"} if approved else set()
    if not said:
        return Position(patches=patches, additions=tuple(sorted(additions)))
    lead = max(said, key=lambda run: PRIORITY[run["verdict"] or "continue"])
    stance = (lead["verdict"] or "continue", lead["plugin"], lead.get("rule", ""))
    if lead["verdict"] in REFUSALS:
        return Position(*stance, lead.get("reason", ""))
    return Position(*stance, lead.get("reason", ""), patches, tuple(sorted(additions)))
