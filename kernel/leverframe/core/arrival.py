"""A host's event in neutral terms: what an adapter hands to the kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from leverframe.core.events import Event
from leverframe.core.tools import UNKNOWN_TOOL, ToolShape
from leverframe.core.usage import Tally
from leverframe.core.verdicts import Act

LARGE_BYTES = 64 << 10
"""Past this size, an event is worked on in threads so that it delays no other session."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Arrival:
    host: str
    session: str
    phase: str
    event: Event
    cwd: str
    can: frozenset[Act]
    """What the host is able to carry out in reply to this event."""
    agent: str = ""
    shape: ToolShape = UNKNOWN_TOOL
    timeout_s: float = 900
    """How long the host waits for the reply."""
    large: bool = False
    usage: Mapping[str, Any] = field(default_factory=dict)
    """Fields of `Usage` that the event reports."""
    tallies: tuple[Tally, ...] = ()
    """Tokens that the event reports as newly spent."""
    transcript: str = ""
    """A file to read for usage. It may lag behind the event."""
    hints: Mapping[str, str] = field(default_factory=dict)
    wakeups: tuple[str, ...] = ()
    """Prompts that the host will later submit by itself."""
    summary: str = ""
    """A compaction's summary, from a host that reports it ahead of `context.compact.after`."""
    warning: str = ""
    """A sign that supervision is about to be lost. It becomes an alert."""
    implied: tuple["Arrival", ...] = ()
    """What must have happened before this, though the host has no event for it."""
    is_fragment: bool = False
    """Whether it is only a step towards an event, such as a streamed chunk. No hook sees it."""
    native: Mapping[str, Any] = field(default_factory=dict)
    """The payload, for the adapter to build its reply from."""
