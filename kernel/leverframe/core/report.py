"""How a decision is written down."""

from collections.abc import Mapping
from typing import Any

from leverframe.core.approvals import Approval
from leverframe.core.arrival import Arrival
from leverframe.core.outcome import OPERATOR, Outcome, Stance
from leverframe.core.phases import Phase
from leverframe.core.records import CallRef, DecisionBody, Detail, Lift
from leverframe.core.ruling import Ruling
from leverframe.core.status import AskStatus, SwitchStatus
from leverframe.core.switches import Switch
from leverframe.core.usage import Usage
from leverframe.core.verdicts import PRIORITY, STOPS

_TURN_ENDS = ("tool.batch.after", "model.response.after", "run.complete.before", "subagent.stop")


def describe_decision(
    arrival: Arrival, outcome: Outcome, stance: Stance, ruling: Ruling, timings: dict[str, float]
) -> DecisionBody:
    """`stance` is what stood in the end; `outcome.lead` is what the hooks asked for."""
    asked, notes = outcome.lead, []
    answered = asked.kind == "ask" and stance.by == OPERATOR and stance.kind in ("continue", "deny")
    if answered:
        answer = "allowed it." if stance.kind == "continue" else f"denied it: {stance.reason}"
        notes.append(f"The operator {answer}")
    elif PRIORITY[stance.kind] >= PRIORITY[asked.kind]:
        asked = stance
    if outcome.lifted:
        notes.append(f"Lifted by grant {', '.join(dict.fromkeys(outcome.lifted.values()))}.")
        if asked.kind not in STOPS:
            asked = max(outcome.lifted, key=lambda lifted: PRIORITY[lifted.kind])
    if asked.kind == "continue" and outcome.delivered:
        asked = Stance("inject", outcome.delivered.by, outcome.delivered.text)
    if ruling.unapplied:
        notes.append(f"Not applied: {arrival.host} cannot {' or '.join(ruling.unapplied)} here.")
    if ruling.verdict == "ask":
        notes.append("No console answered, so it went to the host's own prompt.")
    call = outcome.event.tool
    body = DecisionBody(
        host=arrival.host,
        agent=arrival.agent,
        call=CallRef(id=call.id, kind=call.kind, name=call.name) if call else None,
        phase=asked.phase or arrival.phase,
        subject=outcome.event.subject,
        verdict=asked.kind,
        applied=ruling.verdict,
        by=asked.by,
        rule=asked.rule,
        risk=asked.risk,
        reason=asked.reason,
        note=" ".join(filter(None, (*notes, ruling.notice))),
        phases=timings,
        hooks=outcome.runs,
        conflicts=outcome.draft.conflicts,
    )
    if answered:
        body["answer"] = "allowed" if stance.kind == "continue" else "denied"
    if outcome.lifted:
        lifted = outcome.lifted.items()
        body["lifted"] = [Lift(plugin=stop.by, rule=stop.rule, grant=id) for stop, id in lifted]
    if outcome.unsatisfied:
        body["unsatisfied"] = outcome.unsatisfied
    if outcome.lineup:
        body["lineup"] = outcome.lineup
    return body


def describe_detail(
    phase: Phase,
    outcome: Outcome,
    ruling: Ruling,
    facts: Mapping[str, Any],
    place: int,
    usage: Usage,
) -> Detail:
    detail: Detail = {"place": place}
    if phase.audit == "event":
        detail["event"] = outcome.draft.original
        if outcome.draft.authors:
            detail["patched"] = outcome.event
            detail["changes"] = outcome.draft.changes
    if told := [*filter(None, (ruling.reason, *ruling.context))]:
        detail["told"] = told
    if outcome.contributions:
        detail["contributions"] = outcome.contributions
    if facts:
        detail["facts"] = dict(facts)
    if phase.name in _TURN_ENDS:
        detail["usage"] = usage
    if outcome.approved:
        detail["approved"] = True
    return detail


def describe_asks(approval: Approval) -> list[AskStatus]:
    return [
        AskStatus(by=ask.by, rule=ask.rule, risk=ask.risk, reason=ask.reason)
        for ask in approval.asks
    ]


def describe_switch(switch: Switch) -> SwitchStatus:
    return SwitchStatus(
        plugin=switch.target.plugin,
        phase=switch.target.phase,
        hook=switch.target.hook,
        mode=switch.mode,
        session=switch.session,
        until=switch.until,
        share=switch.share,
    )


def describe_request(approval: Approval) -> dict[str, object]:
    return {
        "text": f"Waiting for approval: {approval.event.subject}",
        "subject": approval.event.subject,
        "fate": approval.fate,
        "asks": describe_asks(approval),
        "expires": approval.expires,
    }
