"""Records other than decisions, and the alerts that stay until someone has seen them."""

import asyncio
import logging

from leverframe.core.errors import LeverframeError
from leverframe.core.records import RecordKind
from leverframe.core.status import Alert
from leverframe.engine.clock import Clock
from leverframe.journal.writer import Journal

MAX_ALERTS = 100
_log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, journal: Journal, clock: Clock) -> None:
        self._journal = journal
        self._clock = clock
        self.alerts: dict[str, Alert] = journal.saved("alerts") or {}

    def note(
        self, kind: RecordKind, text: str, session: str = "", **fields: object
    ) -> "asyncio.Future[int | None]":
        body = {"text": text, **fields}
        return self._journal.append(self._journal.prepare(self._clock.wall(), kind, session, body))

    def alert(self, key: str, text: str, session: str = "") -> None:
        """Raise an alert. One that is already up under `key` is counted, not repeated."""
        text = self._journal.detector.mask(text)[:2000]
        earlier = self.alerts.pop(key, None)
        count = earlier["count"] + 1 if earlier else 1
        self.alerts[key] = Alert(
            key=key, text=text, session=session, time=self._clock.wall(), count=count
        )
        if len(self.alerts) > MAX_ALERTS:
            del self.alerts[next(iter(self.alerts))]
        self._journal.save("alerts", self.alerts)
        if earlier is None or earlier["text"] != text:
            _log.warning(text)
            self.note("alert", text, session, key=key)

    def clear(self, key: str) -> bool:
        """Take down an alert whose cause is gone. Returns whether it was up."""
        if self.alerts.pop(key, None) is None:
            return False
        self._journal.save("alerts", self.alerts)
        return True

    def acknowledge(self, key: str) -> None:
        if not self.clear(key):
            raise LeverframeError(f"There is no alert `{key}`.")
