"""Gemini CLI, as the kernel sees it."""

from collections.abc import Mapping
from typing import Any

from leverframe.core.arrival import Arrival
from leverframe.core.ruling import Ruling
from leverframe.hosts.adapter import RelayedAdapter
from leverframe.hosts.gemini.conversation import Conversation
from leverframe.hosts.gemini.decode import decode
from leverframe.hosts.gemini.encode import reply_to
from leverframe.hosts.gemini.events import PROFILE
from leverframe.hosts.turns import Recent


class Gemini(RelayedAdapter):
    profile = PROFILE

    def __init__(self) -> None:
        self._conversations = Recent(Conversation)

    def decode(self, payload: Mapping[str, Any], hints: Mapping[str, str]) -> Arrival:
        return decode(payload, hints, self._conversations)

    def encode(self, arrival: Arrival, ruling: Ruling) -> bytes:
        agent = self._conversations.of(arrival.session).agent(arrival.agent)
        return reply_to(arrival, ruling, agent)
