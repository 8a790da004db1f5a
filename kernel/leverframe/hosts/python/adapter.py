"""An attached Python agent, as the kernel sees it. It already speaks in neutral terms."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from leverframe.core.arrival import Arrival
from leverframe.core.errors import BadRequestError
from leverframe.core.events import Event, ToolBatch, ToolCall, ToolResult
from leverframe.core.phases import PHASES
from leverframe.core.tools import UNKNOWN_TOOL, ToolShape
from leverframe.core.usage import Reading, Tally
from leverframe.core.values import freeze
from leverframe.core.verdicts import Act
from leverframe.hosts.python.events import EVENTS, HOST, PROFILE, WIRE_VERSION
from leverframe.hosts.python.tools import Tool, shape_of
from leverframe.hosts.python.wire import reply_to

T = TypeVar("T")

_adapter: Callable[[Any], TypeAdapter[Any]] = functools.cache(TypeAdapter)


@dataclass(frozen=True)
class _Usage:
    model: str = ""
    context_tokens: int = 0
    context_window: int = 0


@dataclass(frozen=True, slots=True)
class _Envelope:
    session: str
    phase: str
    event: Any
    cwd: str
    can: frozenset[Act]
    agent: str = ""
    usage: _Usage = field(default_factory=_Usage)
    tallies: tuple[Tally, ...] = ()
    hints: dict[str, str] = field(default_factory=dict)
    declared: Tool | None = None


class PythonAgents:
    profile = PROFILE
    encode = staticmethod(reply_to)

    def decode(self, payload: Mapping[str, Any], hints: Mapping[str, str]) -> Arrival:
        if payload.get("version") != WIRE_VERSION:
            raise BadRequestError(
                "the agent and the kernel run versions of Leverframe that do not fit; "
                "upgrade the older one"
            )
        sent = _validated(_Envelope, payload)
        if sent.phase not in EVENTS or not sent.session:
            raise BadRequestError("it names no session, or no phase that an agent can raise")
        event = _frozen(_validated(PHASES[sent.phase].event, sent.event))
        shape: ToolShape = UNKNOWN_TOOL
        if isinstance(event, ToolCall):
            shape = shape_of(event.name, event.args, sent.declared)
        return Arrival(
            host=HOST,
            session=sent.session,
            phase=sent.phase,
            event=event,
            cwd=sent.cwd,
            can=sent.can & EVENTS[sent.phase].can,
            agent=sent.agent,
            shape=shape,
            usage={name: value for name, value in vars(sent.usage).items() if value},
            tallies=sent.tallies,
            hints=sent.hints,
        )

    def refusal(self, event: str, reason: str) -> bytes | None:
        """The agent's side fails closed on any error status."""
        return None

    def read_usage(self, arrival: Arrival, cursor: Any) -> Reading:
        """There is no transcript: usage comes with each response."""
        return Reading((), None, cursor, current=True)


def _validated(kind: type[T], data: object) -> T:
    try:
        value: T = _adapter(kind).validate_python(data)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise BadRequestError(f"`{'.'.join(map(str, error['loc']))}`: {error['msg']}") from None
    return value


def _frozen(event: Event) -> Any:
    """Validation turns the tables inside a tuple into plain ones."""
    if isinstance(event, ToolBatch):
        return replace(event, results=tuple(map(_frozen, event.results)))
    if isinstance(event, ToolResult) and event.media:
        return replace(event, media=freeze(event.media))
    return event
