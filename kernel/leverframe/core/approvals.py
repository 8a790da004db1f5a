"""The life of a request for approval.

A request is pending until one thing settles it: the operator's answer, the end of its time, the
last console leaving, or the host withdrawing the call. Whatever comes first stands. Only `ALLOWED`
lets the call go on; an unanswered request goes to the host's own prompt or is denied.
"""

from dataclasses import dataclass
from enum import StrEnum

from leverframe.core.events import Event
from leverframe.core.outcome import Stance


class Fate(StrEnum):
    PENDING = "pending"
    ALLOWED = "allowed"
    DENIED = "denied"
    EXPIRED = "expired"
    UNATTENDED = "unattended"
    WITHDRAWN = "withdrawn"


@dataclass(slots=True)
class Approval:
    id: str
    host: str
    session: str
    agent: str
    event: Event
    asks: tuple[Stance, ...]
    expires: float
    fate: Fate = Fate.PENDING
    message: str = ""
    """What the operator wrote for the agent."""
