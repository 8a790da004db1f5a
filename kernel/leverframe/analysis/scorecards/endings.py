"""How sessions ended, grouped by what each hook was doing in them."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import get_args

from leverframe.analysis.scorecards.rollups import Rollups
from leverframe.analysis.scorecards.story import Ending
from leverframe.core.authors import Author
from leverframe.core.session import Session
from leverframe.engine.presence import state_of

ENDINGS: tuple[Ending, ...] = get_args(Ending)
MODES = ("on", "shadow", "off", "mixed")
LOST_AFTER_S = 3600
Endings = dict[str, int]
"""How many `sessions` there are, their tool `calls`, and how many had each of `ENDINGS`."""
_Group = Counter[str]


class Outcomes:
    def __init__(
        self, rollups: Rollups, where: str, values: tuple[object, ...], now: float
    ) -> None:
        self._everyone = _Group()
        self._by_mode: defaultdict[tuple[str, str], _Group] = defaultdict(Counter)
        self._by_arm: defaultdict[tuple[str, str], _Group] = defaultdict(Counter)
        # Sessions are many and their set-ups few, so each set-up and actor is parsed once.
        set_ups: defaultdict[str, _Group] = defaultdict(Counter)
        actors: defaultdict[str, _Group] = defaultdict(Counter)
        query = f"SELECT session, seen, ending, calls, set_up, actors FROM stories WHERE {where}"
        rows = rollups.db.execute(f"{query} AND last > ?", (*values, rollups.journal.pruned()))
        for session, seen, ending, calls, set_up, acted in rows:
            lost = ending == "running" and _is_lost(rollups, session, seen, now)
            for group in (set_ups[set_up], *map(actors.__getitem__, acted.splitlines())):
                group["lost" if lost else ending] += 1
                group["calls"] += calls
        for set_up, group in set_ups.items():
            self._add_set_up(*json.loads(set_up), group=group)
        self._by_actor = {Author(*json.loads(line)): group for line, group in actors.items()}

    @property
    def everyone(self) -> Endings:
        return _endings(self._everyone)

    def hooks(self) -> Iterator[Author]:
        """Those that some session had on, or in shadow, throughout."""
        for name, mode in self._by_mode:
            if mode in ("on", "shadow"):
                plugin, _, hook = name.partition("/")
                yield Author(plugin, hook, shadow=mode == "shadow")

    def of(self, author: Author) -> dict[str, Endings]:
        name = f"{author.plugin}/{author.hook}"
        groups = {mode: self._by_mode.get((name, mode), _Group()) for mode in MODES}
        groups["off"] = self._everyone - groups["on"] - groups["shadow"] - groups["mixed"]
        groups["acted"] = self._by_actor.get(author, _Group())
        return {label: _endings(group) for label, group in groups.items()}

    def arms(self) -> Iterator[tuple[str, str, str, Endings]]:
        """Each with its plugin, experiment and name."""
        for (experiment, arm), group in sorted(self._by_arm.items()):
            yield re.split("[/ ]", experiment)[0], experiment, arm, _endings(group)

    def _add_set_up(self, modes: dict[str, str], arms: dict[str, str], *, group: _Group) -> None:
        self._everyone.update(group)
        for mode in modes.items():
            self._by_mode[mode].update(group)
        for arm in arms.items():
            self._by_arm[arm].update(group)


def _endings(group: _Group) -> Endings:
    counts: Endings = {ending: group[ending] for ending in ENDINGS}
    return {"sessions": sum(counts.values()), **counts, "calls": group["calls"]}


def _is_lost(rollups: Rollups, session: str, seen: float, now: float) -> bool:
    """An agent that is killed says nothing, so no record shows this."""
    if now - seen > LOST_AFTER_S:
        return True
    saved = (value for plugin, _, value in rollups.journal.state(session) if not plugin)
    return any(state_of(Session.restore(value), now) == "lost" for value in saved)
