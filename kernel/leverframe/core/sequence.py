"""Which phases one host event raises, and the event that each is shown."""

from collections.abc import Callable, Mapping

from leverframe.core.events import Event, MemoryWrite, Notice, ToolCall
from leverframe.core.outcome import Outcome

_SEQUENCES: Mapping[str, tuple[str, ...]] = {
    "session.start": ("session.start", "resources.discover"),
    "tool.call.before": ("tool.call.before", "memory.write.before", "tool.execute.before"),
    "tool.execute.after": ("tool.result.before", "tool.execute.after"),
    "tool.failure": ("tool.result.before", "tool.failure"),
    "run.complete.before": ("run.complete.before", "run.end"),
}


def phases_raised(phase: str) -> tuple[str, ...]:
    return _SEQUENCES.get(phase, (phase,))


def event_for(
    phase: str, outcome: Outcome, memory_write: Callable[[ToolCall], MemoryWrite | None]
) -> Event | None:
    """What `phase` is shown after the phases before it; `None` if it does not arise."""
    event = outcome.event
    if phase == "memory.write.before" and isinstance(event, ToolCall):
        return memory_write(event)
    if phase == "run.end" and not isinstance(event, Notice):
        return None if outcome.delivered else Notice(name="finished", text=event.subject)
    return event
