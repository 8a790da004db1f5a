"""The figures that each record shows by itself, and latency histograms."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from leverframe.core.authors import Author
from leverframe.core.records import HookRun
from leverframe.core.verdicts import STOPS

# A time is then never more than 2.2% from the middle of its bin.
_BINS_TO_DOUBLE = 16
_INSTANT = -1
_VERDICTS = {
    "deny": "denies",
    "ask": "asks",
    "skip": "skips",
    "abort": "aborts",
    "inject": "injections",
}
_ANSWERS = {"allowed": "approved", "denied": "upheld"}


@dataclass(slots=True)
class Tally:
    figures: Counter[str] = field(default_factory=Counter)
    bins: Counter[int] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.figures.update(other.figures)
        self.bins.update(other.bins)

    def percentile(self, percent: int) -> float | None:
        """The least time in milliseconds that this many of a hundred calls stayed within."""
        left = math.ceil(self.bins.total() * percent / 100)
        for index, calls in sorted(self.bins.items()):
            if (left := left - calls) <= 0:
                return 0 if index == _INSTANT else round(2 ** (index / _BINS_TO_DOUBLE) / 1000, 4)
        return None


@dataclass(slots=True)
class Sheet:
    """The tallies of any number of records."""

    decisions: int = 0
    tallies: defaultdict[Author, Tally] = field(default_factory=lambda: defaultdict(Tally))

    @classmethod
    def restore(cls, saved: Any) -> "Sheet":
        sheet = cls(saved[0])
        for author, figures, bins in saved[1]:
            sheet.tallies[Author(*author)] = Tally(Counter(figures), Counter(dict(bins)))
        return sheet

    def saved(self) -> object:
        tallies = self.tallies.items()
        return self.decisions, [(by, each.figures, [*each.bins.items()]) for by, each in tallies]

    def add(self, other: "Sheet") -> None:
        self.decisions += other.decisions
        for author, tally in other.tallies.items():
            self.tallies[author].add(tally)

    def count(self, kind: str, body: Mapping[str, Any]) -> None:
        self.decisions += kind == "decision"
        for run in runs_in(kind, body):
            if run["status"] not in ("off", "not-reached"):
                self._count_run(run, body)

    def _count_run(self, run: HookRun, body: Mapping[str, Any]) -> None:
        tally = self.tallies[author := Author.of(run)]
        figures, status, verdict = tally.figures, run["status"], run["verdict"]
        figures["fires"] += 1
        if status != "ok":
            figures["timeouts" if status == "timeout" else "failures"] += 1
        # A failure that took no time, as behind an open breaker, was no call of the hook.
        # An import times nothing.
        if run["duration_ms"] or (status == "ok" and "imported" not in body):
            tally.bins[_bin_of(run["duration_ms"])] += 1
        if verdict in _VERDICTS:
            figures[_VERDICTS[verdict]] += 1
        if verdict == "modify" or "patched" in run:
            figures["patches"] += 1
        if verdict in STOPS and not author.shadow:
            if is_lifted(run, body):
                figures["granted"] += 1
            elif verdict == "ask" and "answer" in body:
                figures[_ANSWERS[body["answer"]]] += 1


def runs_in(kind: str, body: Mapping[str, Any]) -> list[HookRun]:
    return body["hooks"] if kind == "decision" else [body["run"]] if kind == "observation" else []


def is_lifted(run: HookRun, decision: Mapping[str, Any]) -> bool:
    stop = (run["plugin"], run.get("rule", ""))
    return any((lift["plugin"], lift["rule"]) == stop for lift in decision.get("lifted", ()))


@functools.lru_cache(maxsize=1 << 14)
def _bin_of(duration_ms: float) -> int:
    microseconds = duration_ms * 1000
    return round(math.log2(microseconds) * _BINS_TO_DOUBLE) if microseconds >= 1 else _INSTANT
