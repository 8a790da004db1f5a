"""The kernel's end of link.mjs: what every carried event has, and what every reply has."""

from collections.abc import Mapping
from typing import Any

from leverframe.core.arrival import Arrival
from leverframe.core.errors import BadRequestError
from leverframe.core.events import Event, ToolCall
from leverframe.core.ruling import Ruling
from leverframe.core.tools import ToolShape
from leverframe.core.usage import Tally, band_of
from leverframe.core.values import FrozenDict, encode
from leverframe.core.verdicts import STOPS
from leverframe.hosts.payload import optional, require_judgeable, required
from leverframe.hosts.profile import HostEvent

Payload = Mapping[str, Any]


def arrival_of(host: str, payload: Payload, row: HostEvent, event: Event, **fields: Any) -> Arrival:
    return Arrival(
        host=host,
        session=required(payload, "session_id", str),
        phase=row.phase,
        event=event,
        cwd=folder_of(payload),
        native=payload,
        **{"can": row.can, **fields},
    )


def folder_of(payload: Payload) -> str:
    if not (cwd := required(payload, "cwd", str)).startswith("/"):
        raise BadRequestError("`cwd` is not an absolute path")
    return cwd


def call_in(fields: Payload, shape: ToolShape, cwd: str) -> ToolCall:
    name, args = optional(fields, "tool_name", ""), optional(fields, "tool_input", FrozenDict())
    return shape.call(name, args, cwd, id=optional(fields, "tool_use_id", ""))


def call_to_judge(payload: Payload, shape: ToolShape) -> ToolCall:
    call = call_in(payload, shape, folder_of(payload))
    require_judgeable(call, shape, payload)
    return call


def spending(model: str, sets_context: bool, **tokens: int) -> dict[str, Any]:
    """The fields of an arrival that reports one request. `tokens` are the fields of a `Tally`."""
    size = sum(tokens[name] for name in ("input_tokens", "cache_read_tokens", "cache_write_tokens"))
    if not size + tokens["output_tokens"]:
        return {}
    return {
        "tallies": (Tally(model, band_of(size), **tokens),),
        "usage": {"context_tokens": size, "model": model} if sets_context else {},
    }


def reply(ruling: Ruling, **parts: object) -> bytes:
    """Parts that are `None` or empty are left out, except a replacement `text`.

    An ask has a `refusal` too, which stands unless the carrier gets a yes to its `question`.
    """
    common = {
        "verdict": ruling.verdict,
        "refusal": ruling.reason if ruling.verdict in STOPS else "",
        "context": "\n\n".join(ruling.context),
        "notice": ruling.notice,
    }
    if isinstance(ruling.patched, ToolCall):
        parts["args"] = ruling.patched.args
    said = {key: value for key, value in (common | parts).items() if value is not None}
    return encode({key: value for key, value in said.items() if value != "" or key == "text"})
