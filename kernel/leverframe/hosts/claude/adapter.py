"""Claude Code, as the kernel sees it."""

from pathlib import Path
from typing import Any

from leverframe.core.arrival import Arrival
from leverframe.core.usage import Reading
from leverframe.hosts.claude import transcript
from leverframe.hosts.claude.decode import decode
from leverframe.hosts.claude.encode import refusal_of, reply_to
from leverframe.hosts.claude.events import PROFILE


class ClaudeCode:
    profile = PROFILE
    decode = staticmethod(decode)
    encode = staticmethod(reply_to)

    def refusal(self, event: str, reason: str) -> bytes | None:
        return refusal_of(event, reason)

    def read_usage(self, arrival: Arrival, cursor: Any) -> Reading:
        return transcript.read_usage(Path(arrival.transcript), cursor, arrival.event)
