"""Phase timings, worked out from decision records."""

from array import array
from collections import OrderedDict, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import ceil
from statistics import fmean

from leverframe.core.records import FAILURES, Decision

WINDOW = 500
"""Percentiles, trends and the slowest plugin cover this many of a phase's latest events."""
MAX_SESSIONS = 100
_TREND_SLICES = 8
_BARS = "▁▂▃▄▅▆▇"


@dataclass(frozen=True)
class Summary:
    p50_ms: float
    p99_ms: float
    trend: str
    plugins: list[tuple[str, float]]
    """Mean milliseconds an event, the slowest first."""


class PhaseTimes:
    def __init__(self) -> None:
        self.count = 0
        self.failures = 0
        # Columns of plain numbers: an object for each event would take ten times the memory.
        self._times = array("d")
        self._by_plugin: dict[str, array[float]] = {}

    def add(self, ms: float, by_plugin: Mapping[str, float], failures: int) -> None:
        self.count += 1
        self.failures += failures
        for plugin in by_plugin.keys() - self._by_plugin.keys():
            self._by_plugin[plugin] = array("d", [0]) * len(self._times)
        self._times.append(ms)
        del self._times[:-WINDOW]
        for plugin, column in self._by_plugin.items():
            column.append(by_plugin.get(plugin, 0))
            del column[:-WINDOW]
        self.__dict__.pop("summary", None)

    @cached_property
    def summary(self) -> Summary:
        times = list(self._times)
        ranked = sorted(times)
        p50, p99 = (ranked[ceil(share * len(ranked)) - 1] for share in (0.5, 0.99))
        spent = {plugin: fmean(column) for plugin, column in self._by_plugin.items() if any(column)}
        return Summary(p50, p99, _trend(times), sorted(spent.items(), key=lambda each: -each[1]))


class Timings:
    def __init__(self) -> None:
        self._all: dict[str, PhaseTimes] = {}
        self._by_session: OrderedDict[str, dict[str, PhaseTimes]] = OrderedDict()

    def of(self, session: str = "") -> Mapping[str, PhaseTimes]:
        """By phase, for one session or for all."""
        return self._by_session.get(session, {}) if session else self._all

    def add(self, decision: Decision) -> None:
        own = self._by_session.setdefault(decision["session"], {})
        self._by_session.move_to_end(decision["session"])
        if len(self._by_session) > MAX_SESSIONS:
            self._by_session.popitem(last=False)
        for phase, ms in decision["phases"].items():
            by_plugin: defaultdict[str, float] = defaultdict(float)
            failures = 0
            for run in decision["hooks"]:
                if run["phase"] == phase:
                    failures += run["status"] in FAILURES
                    if run["duration_ms"]:
                        by_plugin[run["plugin"]] += run["duration_ms"]
            for table in (self._all, own):
                if phase not in table:
                    table[phase] = PhaseTimes()
                table[phase].add(ms, by_plugin, failures)


def _trend(times: list[float]) -> str:
    """The mean of each slice of the events, oldest first, against the highest of them."""
    slices = min(_TREND_SLICES, len(times))
    edges = [len(times) * index // slices for index in range(slices + 1)]
    means = [fmean(times[start:end]) for start, end in pairwise(edges)]
    # Below a millisecond, a rise is noise and should not look like a spike.
    top = max(*means, 1)
    return "".join(_BARS[round(mean / top * (len(_BARS) - 1))] for mean in means)
