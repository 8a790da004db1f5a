from leverframe import (
    Compaction,
    Context,
    Prompt,
    ToolBatch,
    ToolCall,
    Verdict,
    abort,
    contribute,
    inject,
)

from .levels import CONTEXT, TOOL_CALLS, TURNS, Trip, check, rearm
from .repeats import repeats_in
from .size import size_after_turn, size_with_prompt, start_over


def before_prompt(prompt: Prompt, ctx: Context) -> Verdict | None:
    """A conversation can grow with no tool call at all."""
    if prompt.typed:
        _renew_grace(ctx)
    trip = check(CONTEXT, size_with_prompt(prompt.text, ctx), ctx)
    return contribute(_text([trip], ctx)) if trip else None


def before_call(call: ToolCall, ctx: Context) -> Verdict | None:
    trip = None if _interactive(ctx) else check(TOOL_CALLS, ctx.usage.tool_calls, ctx)
    return inject(_text([trip], ctx, mid_turn=True), rule=trip.rule) if trip else None


def after_turn(batch: ToolBatch, ctx: Context) -> Verdict | None:
    size = 0 if ctx.agent else size_after_turn(batch, ctx)
    if ctx.settings["hard_stop"] and (stop := _spend_grace(ctx)):
        return stop
    turns = 0 if _interactive(ctx) else ctx.usage.turns
    found = [check(TURNS, turns, ctx), check(CONTEXT, size, ctx), *repeats_in(batch, ctx)]
    if trips := sorted(filter(None, found), key=lambda trip: not trip.forces):
        # As one message, since a second would wait for the request after next.
        return inject(_text(trips, ctx), rule=trips[0].rule)
    return None


def after_compaction(compaction: Compaction, ctx: Context) -> None:
    if not ctx.agent:
        rearm(CONTEXT, ctx)
        start_over(compaction.summary, ctx)
        others = {rule: left for rule, left in _graces(ctx).items() if rule != CONTEXT.rule}
        ctx.store.set(_grace_key(ctx), others)


def _interactive(ctx: Context) -> bool:
    chosen = ctx.settings["interactive"]
    return ctx.interactive if chosen is None else bool(chosen)


def _text(trips: list[Trip], ctx: Context, mid_turn: bool = False) -> str:
    """What the agent is told. A force message starts its grace."""
    lines = [trip.text for trip in trips]
    forced = [trip.rule for trip in trips if trip.forces]
    if forced and ctx.settings["hard_stop"]:
        grace = ctx.settings["grace_turns"]
        ctx.store.set(_grace_key(ctx), _graces(ctx) | dict.fromkeys(forced, grace + mid_turn))
        lines.append(f"Turns left before the run is ended: {grace}.")
    return "\n".join(lines)


def _spend_grace(ctx: Context) -> Verdict | None:
    left = {rule: turns - 1 for rule, turns in _graces(ctx).items()}
    ctx.store.set(_grace_key(ctx), left or None)
    if rule := next((rule for rule, turns in left.items() if turns <= 0), None):
        reason = f"The agent went on after the {rule} guard told it to finish."
        return abort(f"{reason} The limits are under [plugins.guards].", rule=rule)
    return None


def _renew_grace(ctx: Context) -> None:
    if graces := _graces(ctx):
        ctx.store.set(_grace_key(ctx), dict.fromkeys(graces, ctx.settings["grace_turns"]))


def _graces(ctx: Context) -> dict[str, int]:
    """The turns that this agent has left, for each guard that has told it to finish."""
    return ctx.store.get(_grace_key(ctx), dict) or {}


def _grace_key(ctx: Context) -> str:
    return f"grace:{ctx.agent}"
