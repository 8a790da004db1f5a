"""A snapshot of the kernel for `status` and the console."""

import os
from typing import Literal

from leverframe.core import status
from leverframe.core.approvals import Approval
from leverframe.core.breaker import State
from leverframe.core.failure import failure_policy
from leverframe.core.grants import Grant
from leverframe.core.hooks import Hook
from leverframe.core.phases import PHASES
from leverframe.core.report import describe_asks, describe_switch
from leverframe.core.sequence import phases_raised
from leverframe.core.session import Session
from leverframe.core.switches import Board, Mode, Target
from leverframe.core.values import fields_of
from leverframe.engine.kernel import Kernel
from leverframe.engine.presence import state_of
from leverframe.engine.roster import Plugin, Roster
from leverframe.hosts.known import ADAPTERS
from leverframe.plugins.risk import assess
from leverframe.sandbox import why_unenforced

_FIRED = {
    host: {raised for phase in adapter.profile.phases for raised in phases_raised(phase)}
    for host, adapter in ADAPTERS.items()
}


def snapshot(kernel: Kernel, session: Session | None) -> status.Status:
    now = kernel.timekeeper.now()
    roster, board = kernel.roster, kernel.switchboard.board(session)
    pending = kernel.holds.pending
    held = {approval.session for approval in pending}
    return status.Status(
        pid=os.getpid(),
        started=kernel.started,
        now=now,
        journal_error=kernel.journal.error,
        unread=roster.unread,
        last_record=kernel.journal.last_id,
        sessions=sorted(
            (_session(kernel, live.state, live.state.id in held, now) for live in kernel.sessions),
            key=lambda row: row["started"],
        ),
        phases=[
            status.PhaseStatus(
                name=name,
                mode=board.mode_of(Target(phase=name)),
                hooks=len(roster.by_phase[name]),
                hosts=[host for host, fired in _FIRED.items() if name in fired],
            )
            for name in PHASES
        ],
        plugins=[_plugin(plugin, roster, board) for plugin in roster.plugins.values()],
        breakers=[_breaker(kernel, hook) for hook in _one_for_each_breaker(roster)],
        switches=[
            describe_switch(switch)
            for switch in kernel.switchboard.switches.flipped
            if switch.live(now)
        ],
        unprotected=kernel.switchboard.unprotected(roster),
        approvals=[_approval(kernel, approval) for approval in pending],
        grants=[describe_grant(grant) for grant in kernel.grants.in_force],
        alerts=list(kernel.recorder.alerts.values()),
    )


def _session(kernel: Kernel, session: Session, held: bool, now: float) -> status.SessionStatus:
    state = "waiting" if held else state_of(session, now)
    return status.SessionStatus(
        id=session.id,
        host=session.host,
        project=session.project,
        branch=session.branch,
        state=state,
        tool="" if state in ("quiet", "lost") else session.tool,
        phase=session.phase,
        events=session.events,
        refused=session.refused,
        usage=fields_of(session.usage) | {"tallies": list(map(fields_of, session.usage.tallies))},
        started=session.started,
        seen=session.seen,
        fault=session.fault,
        hints=session.hints,
        badges=_badges(kernel, session) if session.badges else {},
    )


def _badges(kernel: Kernel, session: Session) -> dict[str, str]:
    """A plugin that has been switched off no longer keeps its figure true."""
    roster, board = kernel.roster, kernel.switchboard.board(session)
    theirs = (hook for hook in roster.hooks if hook.plugin in session.badges)
    running = {hook.plugin for hook in theirs if roster.mode(hook, board) == "on"}
    return {plugin: text for plugin, text in session.badges.items() if plugin in running}


def _plugin(plugin: Plugin, roster: Roster, board: Board) -> status.PluginStatus:
    manifest = plugin.manifest
    own = (hook for hook in roster.hooks if hook.plugin == manifest.name and not hook.second_look)
    hooks = [_hook(hook, roster, board) for hook in own]
    modes = {hook["mode"] for hook in hooks} or {board.mode_of(Target(plugin=manifest.name))}
    mode: Mode | Literal["partly"] = modes.pop() if len(modes) == 1 else "partly"
    risk, reasons = assess(manifest, confined=not (plugin.installed and why_unenforced()))
    return status.PluginStatus(
        name=manifest.name,
        version=manifest.version,
        description=manifest.description,
        tier=plugin.tier,
        folder=str(plugin.folder),
        mode=mode,
        risk=risk,
        risk_reasons=reasons,
        problem=plugin.problem,
        installed=plugin.installed,
        hooks=hooks,
    )


def _hook(hook: Hook, roster: Roster, board: Board) -> status.HookStatus:
    chain = roster.by_phase[hook.phase.name]
    place, dormant = chain.index(hook) + 1, roster.dormant(board)
    after = next((each for each in chain[place:] if each.plugin not in dormant), None)
    return status.HookStatus(
        plugin=hook.plugin,
        hook=hook.name,
        phase=hook.phase.name,
        effect=hook.effect,
        mandatory=hook.mandatory,
        timeout_ms=hook.timeout_ms,
        mode=roster.mode(hook, board),
        on_failure=failure_policy(hook),
        order=place,
        why_before_next=hook.why_before(after) if after else "",
    )


def _one_for_each_breaker(roster: Roster) -> list[Hook]:
    """A hook in several phases has one breaker. The phase where failing matters stands for it."""
    ranked = sorted(roster.hooks, key=lambda hook: failure_policy(hook) != "continue")
    chosen = {(hook.load_order, hook.name): hook for hook in ranked}
    return [chosen[key] for key in sorted(chosen)]


def _breaker(kernel: Kernel, hook: Hook) -> status.BreakerStatus:
    breaker = kernel.breakers.of(hook)
    retry_in_s = max(0, breaker.retry_at - kernel.clock.steady())
    return status.BreakerStatus(
        plugin=hook.plugin,
        hook=hook.name,
        state=breaker.state,
        failures=breaker.failures,
        threshold=breaker.limits.threshold,
        retry_in_s=retry_in_s if breaker.state is State.OPEN else None,
        meanwhile=failure_policy(hook),
        last_error=breaker.last_error,
    )


def _approval(kernel: Kernel, approval: Approval) -> status.ApprovalStatus:
    return status.ApprovalStatus(
        id=approval.id,
        host=approval.host,
        session=approval.session,
        agent=approval.agent,
        call=kernel.journal.detector.mask(approval.event.tool.id) if approval.event.tool else "",
        subject=kernel.journal.detector.mask(approval.event.subject)[:2000],
        asks=describe_asks(approval),
        expires=approval.expires,
    )


def describe_grant(grant: Grant) -> status.GrantStatus:
    return status.GrantStatus(
        id=grant.id,
        scope=grant.scope,
        rules=[": ".join(filter(None, rule)) for rule in grant.rules],
        subject=grant.subject,
        session=grant.session,
        project=grant.project,
        time=grant.time,
    )
