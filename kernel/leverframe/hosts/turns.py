"""An agent's current model turn, for hosts that report its calls only one by one.

It gives what they leave out: how long a call ran, and the batch that ends the turn. It is kept in
memory only, so a kernel that restarts misses one batch.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from leverframe.core.arrival import LARGE_BYTES, Arrival
from leverframe.core.events import Event, ToolBatch, ToolCall, ToolResult
from leverframe.core.ruling import Ruling
from leverframe.core.verdicts import REFUSALS
from leverframe.hosts.profile import HostEvent
from leverframe.hosts.words import context_of

T = TypeVar("T")

MAX_REMEMBERED = 256
"""Of agents, of a turn's calls, and of texts that wait for an agent."""


@dataclass(slots=True)
class Step:
    call: ToolCall
    """As it was cleared to run."""
    began: float | None
    """`None` once the host has put it to the user, whose time is not the tool's."""
    result: ToolResult | None = None
    """As the model gets it."""

    @property
    def duration_ms(self) -> float | None:
        return None if self.began is None else round((time.monotonic() - self.began) * 1000, 1)


@dataclass
class Turn:
    steps: dict[str, Step] = field(default_factory=dict)
    owed: list[str] = field(default_factory=list)
    """Context from events whose reply could not carry it."""

    def open_steps(self) -> list[Step]:
        return [step for step in list(self.steps.values()) if step.result is None]

    def note(self, arrival: Arrival, ruling: Ruling) -> None:
        event = ruling.patched or arrival.event
        if isinstance(event, ToolResult):
            self._keep(Step(event.call, None, event))
        elif isinstance(event, ToolCall) and arrival.phase == "tool.call.before":
            refusal = ToolResult(call=event, text=ruling.reason, ok=False)
            is_refused = ruling.verdict in REFUSALS
            self._keep(Step(event, time.monotonic(), refusal if is_refused else None))

    def wait_for_the_user(self) -> None:
        for step in self.open_steps():
            step.began = None

    def owe(self, ruling: Ruling) -> None:
        self.owed = [*self.owed, *context_of(ruling)][-MAX_REMEMBERED:]

    def context(self, ruling: Ruling) -> str:
        """The ruling's, with all that is owed."""
        owed, self.owed = self.owed, []
        return "\n\n".join([*context_of(ruling), *owed])

    def end(self, unreported: Mapping[str, str]) -> list[ToolResult]:
        """Its results. `unreported` has, by id, what is known of calls that raised no result."""
        steps, self.steps = self.steps, {}
        return [
            step.result or ToolResult(call=step.call, text=unreported.get(id, ""), ok=False)
            for id, step in steps.items()
        ]

    def _keep(self, step: Step) -> None:
        if step.call.id in self.steps or len(self.steps) < MAX_REMEMBERED:
            self.steps[step.call.id] = step


class Recent(Generic[T]):
    """A value for each of the latest keys. Replies to large events are built in threads."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._values: OrderedDict[tuple[str, ...], T] = OrderedDict()
        self._lock = threading.Lock()

    def of(self, *key: str) -> T:
        with self._lock:
            self._values[key] = value = self._values.pop(key, None) or self._make()
            if len(self._values) > MAX_REMEMBERED:
                self._values.popitem(last=False)
        return value


def implied_by(arrival: Arrival, row: HostEvent, event: Event) -> Arrival:
    """The host waits for no reply to it, which is what its lack of a payload says."""
    size = sum(len(each.text) for each in event.results) if isinstance(event, ToolBatch) else 0
    return replace(
        arrival, phase=row.phase, event=event, can=row.can, large=size > LARGE_BYTES, native={}
    )
