"""Calls hooks for the chain: through their breakers, against the clock, with a fresh context."""

import asyncio
import time

from leverframe.core.breaker import Breaker, State
from leverframe.core.chain import Call, Reply
from leverframe.core.errors import BadReplyError
from leverframe.engine.breakers import Breakers
from leverframe.engine.context import HookContext, Scene
from leverframe.engine.roster import Plugin, Roster
from leverframe.runners.code import Raised

LONGEST_INLINE_MS = 25


async def call_hook(call: Call, scene: Scene, roster: Roster, breakers: Breakers) -> Reply:
    hook = call.hook
    plugin = roster.plugins[hook.plugin]
    if plugin.problem:
        return Reply("not-loaded", cause=f"its plugin failed to load ({plugin.problem})")
    breaker = breakers.of(hook)
    if not (breaker.state is State.CLOSED or breakers.admit_trial(hook)):
        forced = breaker.state is State.FORCED_OPEN
        why = "the operator forced it" if forced else f"last failure: {breaker.last_error}"
        return Reply("breaker-open", cause=f"its breaker is open ({why})")
    try:
        reply = await attempt(call, plugin, HookContext(scene, plugin, hook))
    except asyncio.CancelledError:
        breakers.change(hook, Breaker.abandon)
        raise
    if reply.status == "ok":
        if breaker.failures:
            breakers.change(hook, Breaker.succeed)
    elif reply.status == "over-budget":
        breakers.change(hook, Breaker.abandon)
    else:
        breakers.fail(hook, reply.cause, roster)
    return reply


async def attempt(call: Call, plugin: Plugin, context: HookContext) -> Reply:
    started = time.perf_counter()
    value: object
    try:
        value = await plugin.runner.call(call, context)
    except TimeoutError:
        value = TimeoutError
    finally:
        context.cancelled = True
    duration_ms = (time.perf_counter() - started - context.waited_s) * 1000
    if duration_ms > LONGEST_INLINE_MS:
        plugin.slow.add(call.hook.name)
    else:
        plugin.slow.discard(call.hook.name)
    if isinstance(value, Raised):
        return Reply("error", duration_ms, cause=value.cause, traceback=value.traceback)
    if isinstance(value, BadReplyError):
        return Reply("bad-reply", duration_ms, cause=str(value))
    # No timer ends a hook that runs inline, so its overrun may show only now.
    if value is TimeoutError or (context.inline and duration_ms > call.timeout_ms):
        if call.timeout_ms < call.hook.timeout_ms:
            return Reply("over-budget", duration_ms, cause="the phase ran out of time")
        return Reply("timeout", duration_ms, cause=f"it took more than {call.timeout_ms:g} ms")
    try:
        return Reply(
            "ok", duration_ms, None if value is None else call.hook.check(value, call.event)
        )
    except BadReplyError as error:
        return Reply("bad-reply", duration_ms, cause=str(error))
