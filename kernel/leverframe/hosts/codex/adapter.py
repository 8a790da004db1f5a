"""Codex, as the kernel sees it."""

from collections.abc import Mapping
from typing import Any

from leverframe.core.arrival import Arrival
from leverframe.core.ruling import Ruling
from leverframe.hosts.adapter import RelayedAdapter
from leverframe.hosts.codex.decode import Agent, decode
from leverframe.hosts.codex.encode import reply_to
from leverframe.hosts.codex.events import PROFILE
from leverframe.hosts.turns import Recent


class Codex(RelayedAdapter):
    profile = PROFILE

    def __init__(self) -> None:
        self._agents = Recent(Agent)

    def decode(self, payload: Mapping[str, Any], hints: Mapping[str, str]) -> Arrival:
        return decode(payload, hints, self._agents)

    def encode(self, arrival: Arrival, ruling: Ruling) -> bytes:
        return reply_to(arrival, ruling, self._agents.of(arrival.session, arrival.agent))
