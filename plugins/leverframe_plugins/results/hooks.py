"""The model gets a bounded view of a result, and a reference to the rest."""

import hashlib

from leverframe import Context, ToolResult, Verdict, modify

from .shortening import excerpt, fold, name_embedded_data

_WORTH_FOLDING = 1000
_MAX_SOURCE = 200
_RANGES = frozenset({"limit", "end_line"})


def shorten(result: ToolResult, ctx: Context) -> Verdict | None:
    # A piece is not yet a result, and a host that saved the whole has made its own preview.
    if result.partial or result.saved:
        return None
    # A script reads this and not the model, and would be ended by a change to it.
    if result.extra.get("for_a_script"):
        return None
    heavy = sum(medium["bytes"] for medium in result.media) > ctx.settings["max_media_kb"] * 1000
    view = _view(result, ctx)
    if view is None and not heavy:
        return None
    if result.media and _asked_again(result, ctx):
        return None
    text = "\n".join(filter(None, (view or result.text, _name_media(result))))
    reason = f"Shortened {len(result.text):,} characters to {len(text):,}."
    return modify(reason, rule="oversized" if view else "media", text=text)


def _view(result: ToolResult, ctx: Context) -> str | None:
    text, limit, call = result.text, ctx.settings["max_chars"], result.call
    if call.kind == "read":
        return _first_page(result, limit)
    # Some hosts cannot replace a failure's text, so that is tried only when the limit demands it.
    if len(text) <= (min(limit, _WORTH_FOLDING) if result.ok else limit):
        return None
    short = name_embedded_data(text)
    short = fold(short, any_numbers=len(short) > limit)
    if len(text) <= limit and len(short) > len(text) // 2:
        return None
    page = f" of {str(call.args['url'])[:_MAX_SOURCE]}" if "url" in call.args else ""
    note = (
        f"[Leverframe shortened this result{page}. All {len(text):,} characters are in "
        f"{ctx.artifact(text)}; search that file, or read a range of it.]"
    )
    return f"{excerpt(short, limit - len(note) - 1)}\n{note}"


def _first_page(result: ToolResult, limit: int) -> str | None:
    """A file is its own reference. Its lines stay as they are, since edits must match them."""
    if len(result.text) <= limit or not _RANGES.isdisjoint(result.call.args):
        return None
    note = (
        "[Leverframe shows only the start of this text, so do not write the file from it. Read on "
        f"with an offset and a limit; there are {result.text.count(chr(10)) + 1:,} lines.]"
    )
    page = result.text[: limit - len(note) - 1]
    return f"{page.rpartition(chr(10))[0] or page}\n{note}"


def _name_media(result: ToolResult) -> str:
    if not result.media:
        return ""
    named = ", ".join(
        f"{each['type']} ({each['bytes'] / 1000:,.0f} kB)" for each in result.media[:10]
    )
    return (
        f"[Leverframe left out {named} from {result.subject[:_MAX_SOURCE]}. "
        "To see it, make the same call again.]"
    )


def _asked_again(result: ToolResult, ctx: Context) -> bool:
    call = f"{ctx.agent} {result.call.name} {result.call.args}".encode(errors="replace")
    digest = hashlib.sha256(call).hexdigest()[:16]
    named = ctx.store.get("named", list) or []
    again = digest in named
    ctx.store.set(
        "named", [each for each in named if each != digest] if again else [*named[-99:], digest]
    )
    return again
