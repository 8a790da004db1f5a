"""One agent's line to the kernel. It fails closed, and keeps what the agent is to be told."""

import logging
import os
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from leverframe.agents.link import Link, NoAnswerError
from leverframe.core.arrival import Arrival
from leverframe.core.events import Event, ToolResult
from leverframe.core.ruling import Ruling
from leverframe.core.verdicts import Contribution
from leverframe.hosts.profile import HostEvent
from leverframe.hosts.python.events import EVENTS, HOST
from leverframe.hosts.python.tools import Tool

MAX_NOTES = 256
_log = logging.getLogger("leverframe")


@dataclass(eq=False, slots=True)
class Channel:
    link: Link
    session: str
    kinds: Mapping[str, Tool]
    hints: Mapping[str, str]
    folder: str = ""
    """Empty for wherever the process is at the time."""
    agent: str = ""
    events: Mapping[str, HostEvent] = field(default_factory=lambda: EVENTS)
    offers: tuple[Contribution, ...] = ()
    model: str = ""
    """That of the latest request."""
    standing: tuple[str, ...] = ()
    """The context that came with the latest request, and so is in the conversation already."""
    notes: deque[str] = field(default_factory=lambda: deque(maxlen=MAX_NOTES))
    """What the agent has yet to be told."""
    takes_notes: bool = False
    """Whether the loop asks before each request, and so can pass them on in the user's role."""

    @property
    def cwd(self) -> str:
        return self.folder or os.getcwd()

    def for_subagent(self, kind: str) -> "Channel":
        shared = (self.link, self.session, self.kinds, self.hints, self.folder)
        return Channel(*shared, f"{kind}-{os.urandom(4).hex()}", self.events)

    async def send(self, phase: str, event: Event, blocking: bool, **fields: Any) -> Ruling:
        """`fields` are the arrival's. If `blocking`, this never suspends."""
        arrival = Arrival(
            host=HOST,
            session=self.session,
            agent=self.agent,
            phase=phase,
            event=event,
            cwd=self.cwd,
            can=self.events[phase].can,
            hints=self.hints,
            **fields,
        )
        link = self.link
        try:
            ruling = link.decide(arrival) if blocking else await link.decide_async(arrival)
        except NoAnswerError as error:
            return _unanswered(self.events[phase], event, str(error))
        if ruling.notice:
            _log.warning("%s", ruling.notice)
        return ruling

    def take_notes(self, *more: str) -> str:
        """All that waits, and `more`, as one message."""
        taken: list[str] = []
        try:
            while True:
                taken.append(self.notes.popleft())
        except IndexError:
            return paragraphs(*dict.fromkeys([*taken, *more]))


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _unanswered(row: HostEvent, event: Event, cause: str) -> Ruling:
    reason = f"Leverframe could not check this. {cause}"
    if row.missed == "goes on":
        _log.warning("%s: %s", row.phase, reason)
        return Ruling()
    if isinstance(event, ToolResult):
        text = f"The tool ran, but its result is withheld. {reason}"
        return Ruling(verdict="modify", patched=replace(event, text=text))
    nearest = next(act for act in ("deny", "skip", "abort") if act in row.can)
    return Ruling(verdict=nearest, reason=reason)
