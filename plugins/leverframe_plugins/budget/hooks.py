from leverframe import (
    Context,
    Event,
    ToolBatch,
    ToolCall,
    Verdict,
    abort,
    annotate,
    ask,
    inject,
)

from . import prices
from .prices import Spend

_WAY_OUT = "The limit is `abort_usd` under [plugins.budget]."


def enforce(event: Event, ctx: Context) -> Verdict | None:
    limit = _limit(ctx)
    if isinstance(event, ToolBatch):
        spend = _spend_after(event, limit, ctx)
    else:
        spend = prices.spend_of(ctx.usage, ctx.settings["prices"])
    over = 0 < limit <= spend.usd
    if over and not _interactive(ctx):
        return _badge(spend) | abort(f"{_standing(spend, limit)} {_WAY_OUT}", rule="limit")
    if isinstance(event, ToolCall):
        return _ask_for_more(event, spend, limit, ctx) if over else None
    warning = isinstance(event, ToolBatch) and _warn(spend, limit, ctx)
    return _badge(spend) | warning if warning else _badge(spend)


def show(event: Event, ctx: Context) -> Verdict | None:
    """Off the critical path, so it can always wait for the last turn's tokens."""
    prices.load()
    return _badge(prices.spend_of(ctx.fresh_usage(), ctx.settings["prices"]))


def _spend_after(batch: ToolBatch, limit: float, ctx: Context) -> Spend:
    """The host reports a turn a moment late. That is worth waiting for only if it could matter."""
    usage, own = ctx.usage, ctx.settings["prices"]
    usd = prices.spend_of(usage, own).usd
    written = sum(len(str(result.call.args)) for result in batch.results)
    average = usd / max(sum(tally.requests for tally in usage.tallies), 1)
    reach = usd + max(prices.next_request_usd(usage, own, written), 2 * average)
    near = any(usd < level <= reach for level in (ctx.settings["warn_usd"], limit))
    return prices.spend_of(ctx.fresh_usage(lag=0 if near else 1), own)


def _standing(spend: Spend, limit: float) -> str:
    return f"This session has spent {spend}, and its budget is ${limit:,.2f}."


def _warn(spend: Spend, limit: float, ctx: Context) -> Verdict | None:
    latch = f"warned:{ctx.agent}"
    if not 0 < ctx.settings["warn_usd"] <= spend.usd or ctx.store.get(latch, bool):
        return None
    ctx.store.set(latch, True)
    budget = f" of its ${limit:,.2f} budget" if limit else ""
    text = f"This session has spent {spend}{budget}. Finish what matters most, and start no more."
    return inject(text, rule="warning")


def _ask_for_more(call: ToolCall, spend: Spend, limit: float, ctx: Context) -> Verdict | None:
    """Every call is asked about until one has run, which is how a person's yes shows."""
    store, step = ctx.store, ctx.settings["abort_usd"]
    asked = store.get("asked", dict) or {}
    ran = (each.id for each in ctx.history if each.ok is not None and each.id in asked)
    if allowed := next(ran, None):
        store.set("allowed_usd", asked[allowed])
        store.set("asked", None)
        return enforce(call, ctx)
    store.set("asked", dict([*asked.items(), (call.id, spend.usd + step)][-50:]))
    offer = f"Allowing this call allows ${step:,.2f} more."
    return ask(f"{_standing(spend, limit)} {offer} {_WAY_OUT}", rule="limit")


def _limit(ctx: Context) -> float:
    limit = float(ctx.settings["abort_usd"])
    return limit and max(limit, ctx.store.get("allowed_usd", float) or 0)


def _interactive(ctx: Context) -> bool:
    chosen = ctx.settings["interactive"]
    return ctx.interactive if chosen is None else bool(chosen)


def _badge(spend: Spend) -> Verdict:
    if spend.unpriced:
        return annotate(badge=str(spend), usd=spend.usd, unpriced=spend.unpriced)
    return annotate(badge=str(spend), usd=spend.usd) if spend.usd else Verdict()
