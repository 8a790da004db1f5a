"""Each phase's switch and timings. Those that have hooks come first."""

from collections.abc import Sequence

from leverframe.core.status import PhaseStatus
from leverframe.core.switches import Target
from leverframe_console import wording
from leverframe_console.commands import bindings
from leverframe_console.pages import summaries
from leverframe_console.pages.layout import Rows
from leverframe_console.panels.panel import Panel
from leverframe_console.widgets.table import Cell, Column

_SLOW_MS = 100


class Phases(Panel[PhaseStatus]):
    place = "phases"
    BINDINGS = bindings(place)
    columns = (
        Column("PHASE", 25, grow=1),
        Column("COUNT", 5, drop=2, right=True),
        Column("P50", 6, right=True),
        Column("P99", 6, right=True),
        Column("TREND", 8, drop=3),
        Column("SLOWEST", 11, grow=3, drop=1),
    )

    def listed(self) -> Sequence[PhaseStatus]:
        """The order depends on the plugins and not on the traffic, so rows keep still."""
        status, spare = self.view.status, self.view.spare
        plugins = (plugin for plugin in status["plugins"] if plugin["name"] not in spare)
        self._used = {hook["phase"] for plugin in plugins for hook in plugin["hooks"]}
        return sorted(
            status["phases"],
            key=lambda row: (
                not row["hosts"],
                row["name"] not in self._used,
                not row["name"].startswith("tool."),
            ),
        )

    def key(self, row: PhaseStatus) -> str:
        return row["name"]

    def cells(self, row: PhaseStatus) -> Sequence[Cell]:
        mode = self.view.mode(Target(phase=row["name"]), row["mode"])
        word, style = wording.MODES[mode]
        name = (row["name"], "" if row["name"] in self._used and row["hosts"] else "dim")
        title: Cell = [(word[:2] if mode == "on" else f"{word} ", style), name]
        times = self.view.timings.of(self.view.scope).get(row["name"])
        if times is None:
            return title, ("-", "dim"), "", "", "", ("" if row["hosts"] else "no host", "dim")
        summary = times.summary
        return (
            title,
            wording.amount(times.count),
            wording.latency(summary.p50_ms),
            (wording.latency(summary.p99_ms), "yellow" if summary.p99_ms >= _SLOW_MS else ""),
            (summary.trend, "cyan"),
            summary.plugins[0][0] if summary.plugins else "",
        )

    def caption(self) -> str:
        return self.view.scope_name

    def preview_title(self, row: PhaseStatus) -> str:
        return f"Phase {row['name']}"

    def preview(self, row: PhaseStatus, width: int) -> Rows:
        return summaries.phase(self.view, row, width)
