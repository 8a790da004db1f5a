"""How large the main agent's context is: the host's count, or else an estimate."""

from leverframe import Context, ToolBatch

from .levels import CONTEXT, next_threshold

_LONG_REPLY_TOKENS = 16_000


def tokens_in(text: str) -> int:
    """Four ASCII characters make a token, and so does one CJK character."""
    # UTF-8 spends two more bytes on CJK, and one more on scripts that take about half a token.
    wide = 0 if text.isascii() else (len(text.encode(errors="replace")) - len(text)) // 2
    return wide + (len(text) - wide + 3) // 4


def size_with_prompt(text: str, ctx: Context) -> int:
    ctx.store.set("counted", None)  # A prompt can bring in files that no hook sees.
    return ctx.usage.context_tokens or ctx.store.add("estimate", tokens_in(text))


def size_after_turn(batch: ToolBatch, ctx: Context) -> int:
    if not (level := next_threshold(CONTEXT, ctx)):
        return 0
    store, results = ctx.store, batch.results
    added = sum(tokens_in(each.text) + tokens_in(str(each.call.args)) for each in results)
    # The host reports a turn a moment late. That is worth waiting for only if it could matter.
    known, before = ctx.usage.context_tokens, store.count("counted")
    reach = known + 2 * (store.count("growth") + added) + _LONG_REPLY_TOKENS
    near = not (known and before) or reach >= level
    if not (counted := ctx.fresh_usage(lag=0 if near else 1).context_tokens):
        return store.add("estimate", added)
    store.set("growth", max(added, counted - (before or counted)))
    # What an image or a document adds cannot be told from here.
    store.set("counted", None if any(each.media for each in results) else counted)
    return counted


def start_over(summary: str, ctx: Context) -> None:
    ctx.store.set("estimate", tokens_in(summary))
