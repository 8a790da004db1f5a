"""A tool call on its way: as the model made it, as the hooks left it, and its result."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from leverframe.core.events import ToolCall, ToolResult


@dataclass(frozen=True, slots=True)
class Call:
    """A call as the model made it."""

    name: str
    args: Mapping[str, Any] | str = field(default_factory=dict)
    """The arguments, or the JSON text that some providers send."""
    id: str = ""
    """The provider's id. One is made up if there is none."""

    def __post_init__(self) -> None:
        if not self.id:
            object.__setattr__(self, "id", f"call-{os.urandom(6).hex()}")


@dataclass(frozen=True, slots=True)
class Check:
    """What the hooks made of a call."""

    call: Call
    args: dict[str, Any]
    """What to run the tool with: hooks may have changed the model's arguments."""
    refusal: str
    """If it is not empty, do not run the tool, and give the model this as its result."""
    event: ToolCall = field(repr=False)
    """The call as the gates saw it."""


@dataclass(frozen=True, slots=True)
class Result:
    """How a call ended, after redaction."""

    call: Call
    text: str
    """For the model: the tool's output, its error, or why it did not run."""
    ok: bool
    ran: bool
    changed: bool
    """Whether hooks changed the output, as by redacting it."""
    value: Any
    """What the tool returned. It is `text` where that failed, or a hook changed anything."""
    event: ToolResult = field(repr=False)
    """The result as the hooks left it."""


def unread(call: Call, cwd: str) -> ToolCall:
    """Stands for a call whose arguments no hook has seen."""
    return ToolCall(kind="other", name=call.name, args={}, cwd=cwd, id=call.id)


def refused(check: Check) -> Result:
    event = ToolResult(call=check.event, text=check.refusal, ok=False)
    return Result(check.call, check.refusal, False, False, False, check.refusal, event)
