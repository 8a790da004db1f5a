"""How often a rule that fits takes effect: `after`, `every` and `once`."""

import zlib

from leverframe import Context, ToolCall

from .matching import Rule

_FINISHING = ("run.complete.before", "subagent.stop")
_MAX_ASKED = 50


def is_due(rule: Rule, ctx: Context) -> bool:
    """Counts the match."""
    if (latch := _latch(rule, ctx)) and ctx.store.count(latch):
        return False
    if not rule["after"] and rule["every"] == 1:
        return True
    beyond: int = ctx.store.add(f"matches:{_identity(rule)}") - rule["after"]
    return beyond > 0 and not beyond % rule["every"]


def spend(rule: Rule, call: ToolCall | None, ctx: Context) -> None:
    if not (latch := _latch(rule, ctx)):
        return
    if rule["verdict"] == "ask" and call:
        # Only a yes uses an ask up. Otherwise a refused agent would need only to try again.
        asked = [*(ctx.store.get("asked", list) or []), [_call_key(call), latch]]
        ctx.store.set("asked", asked[-_MAX_ASKED:])
    else:
        ctx.store.add(latch)


def note_that_it_ran(call: ToolCall, ctx: Context) -> None:
    asked = ctx.store.get("asked", list) or []
    if allowed := [latch for key, latch in asked if key == _call_key(call)]:
        for latch in allowed:
            ctx.store.add(latch)
        ctx.store.set("asked", [entry for entry in asked if entry[1] not in allowed] or None)


def _call_key(call: ToolCall) -> str:
    """Some hosts give their calls no id."""
    return call.id or str(zlib.crc32(ascii((call.name, call.args)).encode()))


def _latch(rule: Rule, ctx: Context) -> str:
    if rule["once"]:
        return f"spent:{_identity(rule)}"
    # Nothing that the agent did could satisfy the rule, so it would never get to finish.
    return f"spent:{_identity(rule)}:{ctx.run}:{ctx.agent}" if ctx.phase in _FINISHING else ""


def _identity(rule: Rule) -> str:
    """A rule that has been edited starts afresh."""
    return f"{rule['name'][:100]}:{zlib.crc32(ascii(rule).encode())}"
