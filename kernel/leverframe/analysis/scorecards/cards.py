"""Scorecards: the rollups added up for whatever a filter picks, with the operator's marks."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypedDict

from leverframe.analysis.scorecards import rollups as stored
from leverframe.analysis.scorecards.endings import Endings, Outcomes
from leverframe.analysis.scorecards.rollups import ANY_DAY, DAY_S, Progress, Rollups
from leverframe.analysis.scorecards.tally import Sheet, Tally
from leverframe.client.home import Home
from leverframe.core.authors import Author
from leverframe.core.marks import Mark
from leverframe.journal.marks import saved_marks

COUNTS = (
    *("fires", "denies", "asks", "patches", "skips", "aborts", "injections"),
    *("timeouts", "failures", "retries", "forced_turns"),
    *("approved", "upheld", "allowed_retries", "granted", "false_alarms", "misses"),
)
_RATES = {"deny": "denies", "ask": "asks", "patch": "patches"}
_OVERRIDES = ("approved", "allowed_retries", "granted")
_PERCENTILES = {"p50": 50, "p95": 95, "p99": 99, "max": 100}
_MARKED = {"false-alarm": "false_alarms", "miss": "misses"}


@dataclass(frozen=True)
class Filter:
    """An empty field picks any."""

    plugin: str = ""
    hook: str = ""
    host: str = ""
    session: str = ""
    since: float = -math.inf
    imported: bool = False
    """Imported sessions were never enforced, so a scorecard has only those, or none of them."""

    def picks(self, author: Author) -> bool:
        return self.plugin in ("", author.plugin) and self.hook in ("", author.hook)

    def picks_mark(self, mark: Mark) -> bool:
        return (
            self.host in ("", mark["host"])
            and self.session in ("", mark["session"])
            and self.since <= mark["decided"]
            and self.imported == mark["imported"]
        )

    def where(self, time_column: str) -> tuple[str, tuple[object, ...]]:
        """For the tables that have a row for each session or less."""
        text = f"imported = ? AND ? IN ('', host) AND ? IN ('', session) AND {time_column} >= ?"
        return text, (self.imported, self.host, self.session, self.since)


class Card(TypedDict):
    """One hook's figures, or one of its rules'. What ran in shadow has cards of its own."""

    plugin: str
    hook: str
    rule: str
    shadow: bool
    counts: dict[str, int]
    rates: dict[str, float | None]
    """Shares of the hook's fires, on a rule's card too."""
    latency_ms: dict[str, float | None]
    sessions: dict[str, Endings]
    """By the hook's mode in them, and as `acted`, those in which this hook or rule did."""
    rules: list["Card"]


class Arm(TypedDict):
    plugin: str
    experiment: str
    arm: str
    sessions: Endings


class Scorecards(TypedDict):
    last_record: int
    decisions: int
    sessions: Endings
    unclaimed_misses: int
    """Those that name no plugin."""
    hooks: list[Card]
    arms: list[Arm]


def scorecards(
    home: Home, wanted: Filter, progress: Progress = lambda *_: None, now: float | None = None
) -> Scorecards:
    """Right up to the latest record. `wanted.session` is a whole id."""
    moment = time.time() if now is None else now
    return stored.with_rollups(home, lambda rollups: _gather(rollups, wanted, moment), progress)


def _gather(rollups: Rollups, wanted: Filter, now: float) -> Scorecards:
    sheet, pruned = Sheet(), rollups.journal.pruned()
    for piece in _pieces(rollups, wanted, pruned):
        sheet.add(piece)
    where, values = wanted.where("time")
    query = (
        f"SELECT author, figure, count(*) FROM sequels WHERE {where} AND cause > ? GROUP BY 1, 2"
    )
    for author, figure, count in rollups.db.execute(query, (*values, pruned)):
        sheet.tallies[Author(*json.loads(author))].figures[figure] += count
    marks = list(filter(wanted.picks_mark, saved_marks(rollups.journal)))
    for mark in marks:
        for author in mark["hooks"]:
            sheet.tallies[Author(**author)].figures[_MARKED[mark["mark"]]] += 1
    outcomes = Outcomes(rollups, *wanted.where("seen"), now)
    return Scorecards(
        last_record=rollups.reached,
        decisions=sheet.decisions,
        sessions=outcomes.everyone,
        unclaimed_misses=sum(not mark["hooks"] for mark in marks),
        hooks=_cards(sheet, outcomes, wanted),
        arms=[
            Arm(plugin=plugin, experiment=experiment, arm=arm, sessions=sessions)
            for plugin, experiment, arm, sessions in outcomes.arms()
            if wanted.plugin in ("", plugin)
        ],
    )


def _pieces(
    rollups: Rollups, wanted: Filter, pruned: int, era: tuple[str, int] | None = None
) -> Iterator[Sheet]:
    """A piece that `since` or retention cuts through gives way to smaller ones, then to records."""
    which = f"day {'!=' if wanted.session or era else '='} {ANY_DAY}"
    if era:
        which += f" AND host = ? AND stretch - ? BETWEEN 0 AND {stored.ERA - 1}"
    query = f"""
        SELECT host, stretch, day, first, last, earliest, sheet FROM pieces
        WHERE session = ? AND imported = ? AND ? IN ('', host) AND latest >= ? AND last > ?
        AND {which}
    """
    values = (wanted.session, wanted.imported, wanted.host, wanted.since, pruned, *(era or ()))
    for host, stretch, day, first, last, earliest, sheet in rollups.db.execute(query, values):
        if first > pruned and earliest >= wanted.since:
            yield Sheet.restore(stored.unpacked(sheet))
        elif day == ANY_DAY:
            yield from _pieces(rollups, wanted, pruned, (host, stretch))
        else:
            yield _recount(rollups, wanted, host, day, (first, last))


def _recount(rollups: Rollups, wanted: Filter, host: str, day: int, ids: tuple[int, int]) -> Sheet:
    query = """
        SELECT id, kind, session, body FROM records
        WHERE id BETWEEN ? AND ? AND time >= ? AND time < ? AND ? IN ('', session) AND session != ''
    """
    times = (max(wanted.since, day * DAY_S), (day + 1) * DAY_S)
    sheet, hosts = Sheet(), {}
    for id, kind, session, text in rollups.journal.db.execute(
        query, (*ids, *times, wanted.session)
    ):
        if session not in hosts:
            hosts[session] = rollups.story(session, wanted.imported).host
        body = stored.parsed(id, text) if hosts[session] == host else None
        if body and stored.is_imported(body) == wanted.imported:
            sheet.count(kind, body)
    return sheet


def _cards(sheet: Sheet, outcomes: Outcomes, wanted: Filter) -> list[Card]:
    """A hook that was on has a card, even if no event ever came its way."""
    hooks: defaultdict[Author, dict[str, Tally]] = defaultdict(dict)
    hooks.update((hook, {}) for hook in outcomes.hooks())
    for author, tally in sheet.tallies.items():
        hooks[author._replace(rule="")][author.rule] = tally
    cards = []
    for hook in filter(wanted.picks, sorted(hooks)):
        whole = _sum(hooks[hook].values())
        fires = whole.figures["fires"]
        rules = [
            _card(hook._replace(rule=rule), tally, fires, outcomes, [])
            for rule, tally in hooks[hook].items()
            if rule
        ]
        rules.sort(key=lambda card: (-card["counts"]["fires"], card["rule"]))
        cards.append(_card(hook, whole, fires, outcomes, rules))
    return cards


def _card(author: Author, tally: Tally, fires: int, outcomes: Outcomes, rules: list[Card]) -> Card:
    counts = {name: tally.figures[name] for name in COUNTS}
    counts["overrides"] = sum(counts[name] for name in _OVERRIDES)
    return Card(
        plugin=author.plugin,
        hook=author.hook,
        rule=author.rule,
        shadow=author.shadow,
        counts=counts,
        rates={rate: counts[name] / fires if fires else None for rate, name in _RATES.items()},
        latency_ms={name: tally.percentile(percent) for name, percent in _PERCENTILES.items()},
        sessions=outcomes.of(author),
        rules=rules,
    )


def _sum(tallies: Iterable[Tally]) -> Tally:
    whole = Tally()
    for tally in tallies:
        whole.add(tally)
    return whole
