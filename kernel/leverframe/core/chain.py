"""One phase's chain of hooks, as a generator without I/O.

It yields a `Call` for each hook to run and is sent the `Reply`. Whoever drives it owns the clock,
the threads and the breakers.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

from leverframe.core.events import Event
from leverframe.core.failure import FAILED_RULE, fail
from leverframe.core.hooks import Hook
from leverframe.core.outcome import KERNEL, Outcome, Stance
from leverframe.core.phases import Phase
from leverframe.core.records import HookRun, Status
from leverframe.core.switches import Mode
from leverframe.core.verdicts import Verdict


@dataclass(slots=True)
class Call:
    hook: Hook
    event: Event
    timeout_ms: float


@dataclass(slots=True)
class Reply:
    """A checked verdict, or with any status but `ok`, the cause of there being none."""

    status: Status
    duration_ms: float = 0
    verdict: Verdict | None = None
    cause: str = ""
    traceback: str = ""


def run_chain(
    phase: Phase, event: Event, plan: Sequence[tuple[Hook, Mode]], outcome: Outcome
) -> Generator[Call, Reply, None]:
    """Fold the planned hooks, which are in order and hold no observers, into `outcome`."""
    # The budget is the optional hooks' alone: a mandatory one neither adds to it nor spends it.
    left_ms: float = phase.budget_ms + sum(
        max(0, hook.timeout_ms - phase.timeout_ms) for hook, _ in plan if not hook.mandatory
    )
    judged: dict[tuple[str, str], Event] = {}
    for hook, mode in plan:
        if hook.effect == "gate" and outcome.draft.authors:
            _validate(phase, outcome)
        if hook.second_look and judged.get((hook.plugin, hook.name)) in (None, outcome.event):
            continue
        if mode == "off" or outcome.stopped:
            outcome.runs.append(describe(hook, Reply("off" if mode == "off" else "not-reached")))
            continue
        if hook.mandatory or left_ms > 0:
            timeout_ms = hook.timeout_ms if hook.mandatory else min(hook.timeout_ms, left_ms)
            reply = yield Call(hook, outcome.event if phase.fields else event, timeout_ms)
            left_ms -= 0 if hook.mandatory else reply.duration_ms
        else:
            reply = Reply("over-budget", cause=f"earlier hooks used up the time for {phase.name}")
        if mode == "shadow":
            outcome.runs.append(describe(hook, reply) | {"shadow": True})
        else:
            outcome.runs.append(_settle(hook, reply, outcome))
        judged[hook.plugin, hook.name] = outcome.event
    _validate(phase, outcome)


def describe(hook: Hook, reply: Reply) -> HookRun:
    """The journal's line for one hook."""
    run: HookRun = {
        "plugin": hook.plugin,
        "hook": hook.name,
        "version": hook.version,
        "phase": hook.phase.name,
        "status": reply.status,
        "verdict": "continue" if reply.status == "ok" else None,
        "duration_ms": round(reply.duration_ms, 3),
    }
    if verdict := reply.verdict:
        run["verdict"] = verdict.kind
        if verdict.reason or verdict.rule:
            run.update({"reason": verdict.reason, "rule": verdict.rule, "risk": verdict.risk})
        if verdict.notes:
            run["notes"] = verdict.notes
    if reply.cause:
        run["reason"] = reply.cause
    if reply.traceback:
        run["traceback"] = reply.traceback
    return run


def _settle(hook: Hook, reply: Reply, outcome: Outcome) -> HookRun:
    run = describe(hook, reply)
    if reply.status != "ok":
        run.update({"verdict": fail(hook, reply.cause, outcome), "rule": FAILED_RULE})
    elif reply.verdict and (changed := outcome.fold(hook, reply.verdict)):
        run["patched"] = changed
    return run


def _validate(phase: Phase, outcome: Outcome) -> None:
    if not outcome.stopped and (problem := outcome.draft.problem()):
        authors = ", ".join(sorted({hook.plugin for hook in outcome.draft.authors.values()}))
        reason = (
            f"{authors} rewrote this call into one that the tool does not accept: {problem}. "
            "The user can switch that plugin off with `leverframe disable --plugin NAME`."
        )
        outcome.stop(Stance("deny", KERNEL, reason, "invalid-patch", "high", phase.name))
