"""From a ruling to the reply that carrier.mjs applies."""

from dataclasses import replace
from typing import Any

from leverframe.core.arrival import Arrival
from leverframe.core.events import ModelRequest, ToolCall
from leverframe.core.ruling import Ruling
from leverframe.hosts.carrier import wire
from leverframe.hosts.carrier.results import patched_result, patched_text
from leverframe.hosts.pi.requests import LAYOUTS
from leverframe.hosts.words import context_of, summary_guidance

_MAX_SHOWN = 2000


def reply_to(arrival: Arrival, ruling: Ruling) -> bytes:
    native = arrival.native
    match native["hook_event_name"], arrival.event, ruling.patched:
        case "session_start", _, _:
            return wire.reply(ruling, **_resources(ruling, native.get("reason") == "reload"))
        case _, ModelRequest() as original, ModelRequest() as patched:
            settings = list(LAYOUTS[native["model"]["api"]].settings(original, patched))
            model = patched.model if patched.model != original.model else None
            return wire.reply(ruling, settings=settings, model=model)
        case _, ToolCall(), _ if ruling.verdict == "ask":
            subject = (ruling.patched or arrival.event).subject
            question = _printable(f"{ruling.reason}\n\n{_excerpt(subject)}")
            refusal = f"The user said no. {ruling.reason}"
            return wire.reply(ruling, question=question, refusal=refusal)
        case "tool_result", _, _:
            return wire.reply(ruling, result=patched_result(native["result"], "content", ruling))
        case "user_bash", _, _:
            return wire.reply(ruling, text=patched_text(ruling))
        case "session_before_compact", _, _:
            return wire.reply(ruling, guidance=summary_guidance(ruling))
    return wire.reply(ruling)


def _resources(ruling: Ruling, reloaded: bool) -> dict[str, Any]:
    """Pi registers skills and servers itself. A reload forgets those, but not what it was told."""
    files = tuple(offer for offer in ruling.offers if offer.kind == "context_file")
    told = context_of(replace(ruling, offers=files))
    return {
        "context": "" if reloaded else "\n\n".join(told),
        "skills": [offer.text for offer in ruling.offers if offer.kind == "skill"],
        "servers": [
            (offer.name, {"url" if "://" in offer.text else "command": offer.text, **offer.details})
            for offer in ruling.offers
            if offer.kind == "mcp_server"
        ],
    }


def _excerpt(text: str) -> str:
    hidden = len(text) - _MAX_SHOWN
    return f"{text[:_MAX_SHOWN]}\n[and {hidden:,} more characters]" if hidden > 0 else text


def _printable(text: str) -> str:
    """The model wrote the command, and Pi would draw its escape sequences."""
    return "".join(
        char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text
    )
