"""What the plugins' settings have been over time, so that what-if can use those of the day."""

import json
from typing import Any, NamedTuple

from leverframe.engine.roster import Roster
from leverframe.journal.reader import Reader
from leverframe.journal.writer import Journal

MAX_PERIODS = 200
_SAVED = "past-settings"


class Period(NamedTuple):
    after: int
    """The last record before it began."""
    since: float
    settings: dict[str, Any]
    """For each plugin that had loaded."""


def periods(journal: Reader) -> list[Period]:
    """Oldest first."""
    return [Period(*each) for each in journal.saved(_SAVED) or ()]


def note_settings(journal: Journal, roster: Roster, now: float) -> None:
    loaded = {name: each.settings for name, each in roster.plugins.items() if not each.problem}
    settings, known = json.loads(journal.detector.masked_json(loaded)), periods(journal)
    if not known or known[-1].settings != settings:
        # A period in which nothing was recorded explains nothing.
        used = [period for period in known if period.after < journal.last_id]
        journal.save(_SAVED, [*used, Period(journal.last_id, now, settings)][-MAX_PERIODS:])
