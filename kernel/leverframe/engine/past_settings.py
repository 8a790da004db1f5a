"""What the plugins' settings have been over time, so that what-if can use those of the day."""

import json
import os
from typing import Any, NamedTuple, TypedDict

from leverframe.client.home import Home
from leverframe.engine.context import own_paths
from leverframe.engine.roster import Roster
from leverframe.journal.reader import Reader
from leverframe.journal.writer import Journal

MAX_PERIODS = 200
_SAVED = "past-settings"


class Places(TypedDict):
    """The paths that hooks are told. A journal may be rerun on another machine, as in CI."""

    home: str
    own: list[str]
    artifacts: str


class Period(NamedTuple):
    after: int
    """The last record before it began."""
    since: float
    settings: dict[str, Any]
    """For each plugin that had loaded."""
    places: Places


def periods(journal: Reader) -> list[Period]:
    """Oldest first."""
    return [Period(*each) for each in journal.saved(_SAVED) or ()]


def places_of(home: Home, user_home: str) -> Places:
    return Places(home=user_home, own=[*own_paths(home)], artifacts=str(home.artifacts))


def note_settings(journal: Journal, home: Home, roster: Roster, now: float) -> None:
    loaded = {name: each.settings for name, each in roster.plugins.items() if not each.problem}
    settings, known = json.loads(journal.detector.masked_json(loaded)), periods(journal)
    places = places_of(home, os.path.expanduser("~"))
    if not known or (known[-1].settings, known[-1].places) != (settings, places):
        # A period in which nothing was recorded explains nothing.
        used = [period for period in known if period.after < journal.last_id]
        journal.save(_SAVED, [*used, Period(journal.last_id, now, settings, places)][-MAX_PERIODS:])
