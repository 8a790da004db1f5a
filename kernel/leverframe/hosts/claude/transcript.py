"""Token counts from a Claude Code transcript, read as it grows. Hook payloads carry none."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from leverframe.core.events import Completion, Event, ToolBatch
from leverframe.core.usage import TOKENS, Reading, Tally, band_of
from leverframe.hosts.payload import count, optional
from leverframe.hosts.transcript import new_rows

_RECENT_CALLS = 12


@dataclass(slots=True)
class _Place:
    """The cursor."""

    offset: int = 0
    message: str = ""
    counted: list[Any] = field(default_factory=list)
    """The fields of the tally that the last message has been counted as."""
    calls: list[str] = field(default_factory=list)
    """The ids of the latest tool calls."""
    finished: bool = False
    """Whether the last message ended the agent's turn."""


def read_usage(path: Path, cursor: Any, event: Event) -> Reading:
    place = _Place(*cursor or ())
    tallies: dict[tuple[str, int], Tally] = {}
    context_tokens = None
    for row in new_rows(path, place, b'"usage"', b'"compact_boundary"'):
        match row:
            case {"type": "system", "subtype": "compact_boundary"}:
                context_tokens = 0
            case {"type": "assistant", "message": {"id": str(id), "usage": dict()} as message}:
                tally, repeated = tally_of(message), id == place.message
                _note_progress(place, message)
                if size := sum(getattr(tally, name) for name in TOKENS):
                    # A message has a row for each of its blocks, and each repeats the usage so far.
                    gain = tally.plus(Tally(*place.counted), -1) if repeated else tally
                    key = gain.model, gain.band
                    tallies[key] = tallies[key].plus(gain) if key in tallies else gain
                    place.message, place.counted, context_tokens = id, _values(tally), size
    return Reading(tuple(tallies.values()), context_tokens, _values(place), _covers(place, event))


def tally_of(message: Mapping[str, Any]) -> Tally:
    usage = message["usage"]
    fresh, read = count(usage, "input_tokens"), count(usage, "cache_read_input_tokens")
    written = count(usage, "cache_creation_input_tokens")
    for_an_hour = count(optional(usage, "cache_creation", {}), "ephemeral_1h_input_tokens")
    return Tally(
        str(message.get("model", "")),
        band_of(fresh + read + written),
        input_tokens=fresh,
        output_tokens=count(usage, "output_tokens"),
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=min(written, for_an_hour),
        web_searches=count(optional(usage, "server_tool_use", {}), "web_search_requests"),
    )


def _note_progress(place: _Place, message: Mapping[str, Any]) -> None:
    place.finished = message.get("stop_reason") not in (None, "tool_use")
    match message.get("content"):
        case [*_, {"type": "tool_use", "id": str(call)}]:
            place.calls = [*place.calls, call][-_RECENT_CALLS:]


def _covers(place: _Place, event: Event) -> bool:
    if isinstance(event, ToolBatch) and event.results:
        return event.results[-1].call.id in place.calls
    if event.tool:
        return event.tool.id in place.calls
    return place.finished or not isinstance(event, Completion)


def _values(record: _Place | Tally) -> list[Any]:
    return [getattr(record, name) for name in record.__slots__]
