"""Failed hooks of an in-process kernel, which has no console to show them."""

import logging

from leverframe.core.hooks import Hook
from leverframe.engine.breakers import Breakers
from leverframe.engine.roster import Roster

_log = logging.getLogger(__name__)


class LoggedBreakers(Breakers):
    def fail(self, hook: Hook, cause: str, roster: Roster) -> None:
        _log.warning("The hook %s failed: %s", hook, self._journal.detector.mask(cause))
        super().fail(hook, cause, roster)
