"""All that an operator can ask of the kernel. The control socket serves each public method."""

import asyncio
import os
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field

from leverframe.core.approvals import Fate
from leverframe.core.breaker import Breaker
from leverframe.core.errors import LeverframeError, UnconfirmedError
from leverframe.core.events import ToolCall
from leverframe.core.failure import failure_policy
from leverframe.core.ids import short_id
from leverframe.core.outcome import OPERATOR, Directive, Stance
from leverframe.core.query import Query
from leverframe.core.records import Detail, Found, RecordKind
from leverframe.core.status import Status
from leverframe.core.switches import Mode, Switch
from leverframe.engine import code
from leverframe.engine.kernel import Kernel
from leverframe.engine.presence import state_of
from leverframe.engine.rehearsal import payload_for, rehearse_beside
from leverframe.engine.sessions import LiveSession
from leverframe.engine.status import describe_grant, snapshot
from leverframe.engine.switchboard import checked_target
from leverframe.journal.reader import Reader

_BREAKER_STEPS: dict[str, tuple[Callable[[Breaker], None], str]] = {
    "try": (Breaker.try_now, "gets a trial on its next call"),
    "reset": (Breaker.reset, "has its breaker reset"),
    "open": (Breaker.force_open, "has its breaker forced open"),
}


class Controls:
    """A method that changes something is journalled, and returns a sentence saying what it did.

    A `session` is an id or the unique start of one.
    """

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    async def ping(self) -> dict[str, object]:
        return {"pid": os.getpid(), "installed": code.installed()}

    async def status(self, session: str = "") -> Status:
        kernel = self._kernel
        return snapshot(kernel, kernel.sessions.named(session).state if session else None)

    async def latest(
        self,
        limit: Annotated[int, Field(ge=0, le=5000)],
        session: str = "",
        kind: RecordKind | None = None,
    ) -> list[Any]:
        """The newest records, oldest first."""
        return self._kernel.journal.latest(limit, session, kind)

    async def search(
        self, query: str, before: int = 0, limit: Annotated[int, Field(ge=1, le=5000)] = 200
    ) -> Found:
        """One step of a search back from `before`, or from the end. See `leverframe.core.query`."""
        home, start = self._kernel.home, before or self._kernel.journal.last_id + 1

        def step() -> Found:
            with Reader.opened(home) as reader:
                return reader.search(Query.parse(query), start, limit)

        return await self._kernel.pool.run(step)

    async def detail(self, id: int) -> Detail:
        return self._kernel.journal.detail(id)

    async def check(self, host: str, cwd: str, command: str | None, given: dict[str, Any]) -> Any:
        return await rehearse_beside(self._kernel, host, payload_for(host, cwd, command, given))

    async def switch(
        self,
        mode: Mode,
        plugin: str = "",
        phase: str = "",
        hook: str = "",
        session: str = "",
        for_s: Annotated[float, Field(gt=0, le=1e9)] | None = None,
        confirmed: bool = False,
        share: Annotated[float, Field(gt=0, le=1)] = 1,
    ) -> str:
        """With no plugin, phase or hook, this switches everything."""
        kernel = self._kernel
        target = checked_target(kernel.roster, plugin, phase, hook)
        if share < 1 and (session or mode == "off" or not target.plugin):
            raise LeverframeError(
                "A share is for enabling a plugin or a hook, and names no session."
            )
        state = kernel.sessions.named(session).state if session else None
        until = for_s and kernel.timekeeper.now() + for_s
        switch = Switch(target, mode, state.id if state else "", until, share=share)
        kernel.switchboard.operate(switch, kernel.roster, confirmed)

        text = f"{target} is {'in shadow' if mode == 'shadow' else mode}"
        whom = (
            f"{share * 100:g}% of sessions, and off for the rest" if share < 1 else "all sessions"
        )
        text += f" for session {short_id(state.id)}" if state else f" for {whom}"
        text += f", for {_duration(for_s)}." if for_s else "."
        board = kernel.switchboard.board(state)
        quiet = [
            f"{each} in {each.phase.name}"
            for each in kernel.roster.hooks
            if target.plugin and target.covers(each) and kernel.roster.mode(each, board) == "off"
        ]
        if quiet and mode != "off":
            text += f" Another switch keeps these off: {', '.join(quiet)}."
        return await self._done("switch", text, switch.session, switch=switch)

    async def undo(self, confirmed: bool = False) -> str:
        """Take back the last switch since the kernel started."""
        switch = self._kernel.switchboard.undo(self._kernel.roster, confirmed)
        text = f"Undid the switch of {switch.target} to {switch.mode}."
        return await self._done("undo", text, switch.session, switch=switch)

    async def breaker(
        self,
        action: Literal["try", "reset", "open"],
        plugin: str = "",
        hook: str = "",
        confirmed: bool = False,
    ) -> str:
        roster = self._kernel.roster
        target = checked_target(roster, plugin, "", hook)
        hooks = [each for each in roster.hooks if target.plugin and target.covers(each)]
        if not hooks:
            raise LeverframeError("Name a plugin that has hooks, or one hook.")
        if action == "open" and not confirmed:
            guards = any(failure_policy(each) != "continue" for each in hooks)
            effect = "what it guards is held or refused" if guards else "events go on without it"
            raise UnconfirmedError(f"While the breaker of {target} is open, {effect}.")
        step, result = _BREAKER_STEPS[action]
        for each in hooks:
            self._kernel.breakers.change(each, step)
        return await self._done("breaker", f"{target} {result}.")

    async def approve(self, id: str, scope: Literal["once", "session", "always"] = "once") -> str:
        kernel = self._kernel
        approval = kernel.holds.get(id)
        if scope == "once":
            kernel.holds.settle(id, Fate.ALLOWED)
            return f"Allowed request {id}."
        if not isinstance(approval.event, ToolCall):
            raise LeverframeError("Only a tool call can be allowed more than once.")
        session = kernel.sessions.named(approval.session).state
        rules = ((ask.by, ask.rule) for ask in approval.asks)
        grant = kernel.grants.issue(scope, rules, approval.event, session)
        kernel.holds.settle(id, Fate.ALLOWED)
        reach = "for this session" if scope == "session" else f"from now on in {session.project}"
        text = f"Allowed request {id}, and the same call {reach} (grant {grant.id})."
        return await self._done(
            "grant", text, session.id, grant=grant.id, terms=describe_grant(grant)
        )

    async def allow_retry(self, decision: int) -> str:
        """Let a refused call through once, if the agent tries it again within 30 minutes."""
        kernel = self._kernel
        record = kernel.journal.record(decision)
        rules = [
            (run["plugin"], run.get("rule", ""))
            for run in record.get("hooks", ())
            if run["verdict"] in ("ask", "skip", "deny") and not run.get("shadow")
        ]
        if not (rules and record["call"] and record["applied"] in ("ask", "skip", "deny")):
            raise LeverframeError(f"Record {decision} is not a tool call that a hook refused.")
        detail = kernel.journal.detail(decision)
        call = ToolCall(**detail.get("patched", detail["event"]))
        session = kernel.sessions.named(record["session"]).state
        grant = kernel.grants.issue("retry", rules, call, session)
        text = f"Call {decision} is allowed once if the agent tries it again (grant {grant.id})."
        return await self._done(
            "grant",
            text,
            session.id,
            grant=grant.id,
            decision=decision,
            terms=describe_grant(grant),
        )

    async def revoke(self, id: str) -> str:
        grant = self._kernel.grants.revoke(id)
        return await self._done("revoke", f"Revoked grant {id}.", grant.session, grant=id)

    async def deny(self, id: str, message: str = "") -> str:
        self._kernel.holds.settle(id, Fate.DENIED, message)
        return f"Denied request {id}."

    async def present(self) -> None:
        """Someone pressed a key in a console, so asks are worth holding again."""
        self._kernel.holds.away = False

    async def pause(self, session: str) -> str:
        live = self._kernel.sessions.named(session)
        live.state.paused = True
        return await self._steered("pause", live, "is paused: its next tool call waits.")

    async def resume(self, session: str) -> str:
        """End a pause, and release an abort."""
        live = self._kernel.sessions.named(session)
        live.state.paused, live.state.abort = False, None
        live.wake()
        return await self._steered("resume", live, "can go on.")

    async def abort(self, session: str, reason: str = "") -> str:
        live = self._kernel.sessions.named(session)
        reason = reason or "The operator stopped this session."
        self._kernel.abort(live, Stance("abort", OPERATOR, reason, risk="high"))
        return await self._steered("abort", live, "is aborted. A command already running goes on.")

    async def abort_all(self, confirmed: bool = False) -> str:
        kernel = self._kernel
        live = [
            each.state.id
            for each in kernel.sessions
            if state_of(each.state, kernel.clock.wall()) not in ("ended", "lost", "imported")
        ]
        if not live:
            raise LeverframeError("No session is live.")
        count = f"{len(live)} session{'s' * (len(live) > 1)}"
        if not confirmed:
            raise UnconfirmedError(f"This aborts {count}. A command already running goes on.")
        await asyncio.gather(*map(self.abort, live))
        return f"Aborted {count}. A command already running goes on."

    async def say(self, session: str, text: Annotated[str, Field(min_length=1)]) -> str:
        live = self._kernel.sessions.named(session)
        live.state.enqueue([Directive(OPERATOR, text)])
        return await self._steered("say", live, f"gets this at its next step: {text}")

    async def acknowledge(self, key: str) -> str:
        self._kernel.recorder.acknowledge(key)
        return await self._done("acknowledge", "Acknowledged an alert.", key=key)

    async def reload(self) -> str:
        await self._kernel.reload()
        return await self._done("reload", "Read the settings and the plugins again.")

    async def _steered(self, command: str, live: LiveSession, result: str) -> str:
        self._kernel.sessions.save(live)
        return await self._done(
            command, f"Session {short_id(live.state.id)} {result}", live.state.id
        )

    async def _done(self, command: str, text: str, session: str = "", **fields: object) -> str:
        if await self._kernel.recorder.note("action", text, session, command=command, **fields):
            return text
        return f"{text} It is not saved yet: {self._kernel.journal.error}."


def _duration(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds % size == 0:
            return f"{seconds / size:g}{unit}"
    return f"{seconds:g}s"
