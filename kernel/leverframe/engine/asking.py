"""Putting a call's asks to the operator."""

import asyncio
import os
from dataclasses import replace
from typing import TYPE_CHECKING

from leverframe.core.approvals import Approval, Fate
from leverframe.core.outcome import NO_OBJECTION, OPERATOR, Outcome, Stance
from leverframe.core.records import Detail
from leverframe.core.report import describe_request
from leverframe.core.verdicts import highest
from leverframe.engine.context import Scene

if TYPE_CHECKING:
    from leverframe.engine.kernel import Kernel

NOTIFY_TIMEOUT_S = 30


async def ask_operator(kernel: "Kernel", scene: Scene, outcome: Outcome, left_s: float) -> Stance:
    """The operator's answer, or the asks merged into one if nobody gave any."""
    asks, arrival = tuple(outcome.asks), scene.arrival
    merged = replace(
        outcome.lead,
        reason=" ".join(dict.fromkeys(ask.reason for ask in asks)),
        risk=highest(*(ask.risk for ask in asks)),
    )
    if not kernel.holds.attended:
        return merged
    seconds = min(kernel.settings.approvals.hold_s, left_s)
    expires = kernel.clock.wall() + seconds
    approval = Approval(
        "", arrival.host, arrival.session, arrival.agent, outcome.event, asks, expires
    )
    request = describe_request(approval)
    id = await kernel.commit(scene, "approval", request, Detail(event=approval.event))
    if id is None or scene.live.state.abort:
        return merged
    approval.id = str(id)
    if kernel.settings.notify_command:
        kernel.aftermath.start(scene, _notify(kernel, approval, merged.reason))
    match await kernel.holds.hold(approval, seconds):
        case Fate.ALLOWED:
            return replace(NO_OBJECTION, by=OPERATOR)
        case Fate.DENIED:
            reason = approval.message or f"The operator said no. {merged.reason}"
            return Stance("deny", OPERATOR, reason, risk=merged.risk, phase=merged.phase)
    return merged


async def _notify(kernel: "Kernel", approval: Approval, reason: str) -> None:
    """The agent's text goes in variables, never into the command, so it stays text."""
    about = {"ID": approval.id, "SESSION": approval.session, "REASON": reason}
    about["SUBJECT"] = approval.event.subject
    env = dict(os.environ)
    for name, text in about.items():
        masked = kernel.journal.detector.mask(text)[:500]
        env[f"LEVERFRAME_{name}"] = "".join(char if char.isprintable() else " " for char in masked)
    nowhere = asyncio.subprocess.DEVNULL
    try:
        process = await asyncio.create_subprocess_shell(
            kernel.settings.notify_command,
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            env=env,
            cwd=kernel.home.config.parent,
        )
        try:
            status = await asyncio.wait_for(process.wait(), NOTIFY_TIMEOUT_S)
        finally:
            if process.returncode is None:
                process.kill()
        problem = f"ended with status {status}" if status else ""
    except TimeoutError:
        problem = f"ran for more than {NOTIFY_TIMEOUT_S} s"
    except (OSError, ValueError) as error:
        problem = f"could not start: {error}"
    if problem:
        kernel.recorder.alert("notify", f"The notify_command in {kernel.home.config} {problem}.")
