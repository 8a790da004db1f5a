"""A session's token counts, from transcripts that the host writes a little after each event.

After the reply, the meter follows the transcript until it has caught up. A hook that cannot wait
for that peeks: it reads ahead for itself, and changes nothing.
"""

import asyncio
import functools
import logging
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from leverframe.core.arrival import LARGE_BYTES, Arrival
from leverframe.core.outcome import KERNEL
from leverframe.core.session import Session
from leverframe.core.usage import Reading, Usage
from leverframe.engine.store import SessionValues
from leverframe.hosts.known import ADAPTERS
from leverframe.runners.pool import Pool

PATIENCE_S = 1.5
_POLL_S = 0.02
_log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Backlog:
    latest: Arrival
    turns: int = 1


class Meter:
    def __init__(self, session: Session, values: SessionValues) -> None:
        self._session = session
        self._values = values
        """Holds each agent's cursor. Unlike the session, it is saved only where it changes."""
        self._lock = threading.Lock()
        """Keeps the counts and the cursors in step, for a hook that peeks from a thread."""
        self._behind: dict[str, _Backlog] = {}
        self._stalled: set[str] = set()
        """The agents whose transcript never caught up. Nobody waits for it until it does."""

    async def follow(self, arrival: Arrival, pool: Pool) -> None:
        agent, session = arrival.agent, self._session
        if backlog := self._behind.get(agent):
            backlog.latest, backlog.turns = arrival, backlog.turns + 1
            return
        self._behind[agent] = backlog = _Backlog(arrival)
        deadline = time.monotonic() + PATIENCE_S
        try:
            while True:
                arrival, cursor = backlog.latest, self._values.read(KERNEL, agent)
                reading = await pool.run(functools.partial(_read, arrival, cursor))
                with self._lock:
                    self._values.write(KERNEL, agent, reading.cursor)
                    session.usage = _after(session.usage, reading, agent)
                if reading.current:
                    self._stalled.discard(agent)
                    backlog.turns, deadline = 1, time.monotonic() + PATIENCE_S
                elif time.monotonic() > deadline:
                    self._stalled.add(agent)
                if arrival is backlog.latest:
                    if reading.current or agent in self._stalled:
                        return
                    await asyncio.sleep(_POLL_S)
        finally:
            del self._behind[agent]

    def peek(self, arrival: Arrival, lag: int, before_slow_work: Callable[[], None]) -> Usage:
        agent = arrival.agent
        usage, cursor = self._counted(agent)
        if not arrival.transcript:
            return usage
        backlog = self._behind.get(agent)
        waits = 1 + (backlog.turns if backlog else 0) > lag and agent not in self._stalled
        unread = _size(arrival.transcript) - (cursor[0] if cursor else 0)
        if unread <= 0 and not waits:
            return usage
        if unread > LARGE_BYTES:
            before_slow_work()
        deadline = time.monotonic() + PATIENCE_S
        while True:
            reading = _read(arrival, cursor)
            usage = _after(usage, reading, agent)
            if reading.current or not waits:
                return usage
            before_slow_work()
            if time.monotonic() > deadline:
                self._stalled.add(agent)
                return usage
            time.sleep(_POLL_S)
            usage, cursor = self._counted(agent)  # Other agents' turns may have come in.

    def _counted(self, agent: str) -> tuple[Usage, Any]:
        with self._lock:
            return self._session.usage, self._values.read(KERNEL, agent)


def _read(arrival: Arrival, cursor: Any) -> Reading:
    try:
        return ADAPTERS[arrival.host].read_usage(arrival, cursor)
    except OSError as error:
        _log.warning("Cannot read usage: %s", error)
        return Reading((), None, cursor, current=True)


def _after(usage: Usage, reading: Reading, agent: str) -> Usage:
    return usage.plus(reading.tallies, None if agent else reading.context_tokens)


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except (OSError, ValueError):
        return 0
