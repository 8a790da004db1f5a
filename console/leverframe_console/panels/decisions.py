"""The feed: decisions, with the operator's actions, breaker changes and alerts between them."""

from bisect import bisect_left
from collections.abc import Hashable, Sequence
from typing import Any

from textual.message import Message

from leverframe.core.records import FAILURES
from leverframe_console import wording
from leverframe_console.commands import bindings
from leverframe_console.pages import decision
from leverframe_console.pages.layout import Rows
from leverframe_console.panels.panel import Panel
from leverframe_console.text import Part
from leverframe_console.widgets.table import Cell, Column, fitting

_ROWS_AHEAD = 100
_HELD = ("? HELD", "bold yellow")
_NOTES = {
    "approval": ("◆ answer", "cyan"),
    "breaker": ("◐ breaker", "yellow"),
    "action": ("◆ operator", "cyan"),
    "alert": ("! alert", "bold red"),
}


class Decisions(Panel[Any]):
    place = "decisions"
    BINDINGS = bindings(place)
    columns: Sequence[Column] = (
        Column("TIME", 8, drop=3),
        Column("SESSION", 10, drop=5),
        Column("VERDICT", 10),
        Column("BY", 14, drop=2),
        Column("PHASE", 22, drop=1),
        Column("SUBJECT", 30, grow=1),
    )

    class NearTop(Message):
        """Older rows will soon be wanted."""

    def listed(self) -> Sequence[Any]:
        return self.view.feed.rows

    def update(self) -> None:
        self.columns = fitting(self.columns, {"SESSION": self.view.names.values()})
        if self.view.feed.following:
            self.rows = self.listed()
            self.place_cursor(len(self.rows))
        else:
            self.show(self.listed())
        self._look_ahead()

    def move(self, steps: int) -> None:
        """Moving up holds the list. Moving past its end follows again."""
        feed = self.view.feed
        if self.cursor + steps >= len(self.rows) and (feed.reaches_end or steps > len(self.rows)):
            feed.follow()
            self.update()
        elif self.rows:
            feed.hold()
        super().move(steps)
        self._look_ahead()

    def find(self, key: Hashable) -> int | None:
        return bisect_left(self.rows, key, key=self.key) if isinstance(key, int) else None

    def key(self, row: Any) -> int:
        return int(row["id"])

    def cells(self, row: Any) -> Sequence[Cell]:
        when, who = (wording.clock(row["time"]), "dim"), self.view.name(row["session"])
        if row["kind"] != "decision":
            by = row["asks"][0]["by"] if "asks" in row else row.get("plugin", "")
            word = _HELD if "asks" in row else _NOTES.get(row["kind"], (row["kind"], ""))
            return when, who, word, by, "", self._note(row)
        failed = next((run for run in row["hooks"] if run["status"] in FAILURES), None)
        shadowed = next((run for run in row["hooks"] if _would_act(run)), None)
        verdict, by = wording.VERDICTS[row["verdict"]], row["by"]
        if "imported" in row:
            would = f"◌ {row['verdict']}", "magenta"
            verdict = ("imported", "dim") if row["verdict"] == "continue" else would
        elif row["verdict"] == "continue" and shadowed:
            verdict, by = (f"◌ {shadowed['verdict']}", "magenta"), shadowed["plugin"]
        elif row["verdict"] == "continue" and failed:
            how = "timeout" if failed["status"] == "timeout" else "failed"
            verdict, by = (f"! {how}", "yellow"), failed["plugin"]
        elif row["applied"] != row["verdict"]:
            verdict = (f"{verdict[0]} →{wording.VERDICTS[row['applied']][0][0]}", verdict[1])
        return when, who, verdict, by, (row["phase"], "dim"), self.view.labelled(row)

    def caption(self) -> str:
        view = self.view
        what = f"/{view.filter}" if view.filter else "all events" * view.feed.shows_routine
        return " · ".join(filter(None, (view.scope_name, what)))

    def footnote(self) -> Part:
        feed = self.view.feed
        if feed.before and self.cursor < _ROWS_AHEAD:
            return f"searching back from record {feed.before:,}", "yellow"
        if feed.following:
            return "following"
        key = self.view.keys.label("decisions.follow")
        return f"held · {feed.unseen:,} new · {key} follows", "bold yellow"

    def when_empty(self) -> str:
        if self.view.feed.before:
            return "Searching the journal…"
        if self.view.filter:
            key = self.view.keys.label("app.back")
            return f"Nothing in the journal matches. Press {key} to clear the filter."
        return "Every step that an agent takes will show here, with what the hooks decided."

    def preview_title(self, row: Any) -> str:
        return f"{'Chain' if row['kind'] == 'decision' else 'Record'} {row['id']}"

    def preview(self, row: Any, width: int) -> Rows:
        return decision.brief(self.view, row, width)

    def _note(self, row: Any) -> Cell:
        if "asks" not in row:
            return row["text"].removeprefix("The breaker of "), "italic"
        return self.view.subject(row)

    def _look_ahead(self) -> None:
        if self.view.feed.before and self.cursor < _ROWS_AHEAD:
            self.post_message(self.NearTop())


def _would_act(run: Any) -> bool:
    return bool(run.get("shadow")) and run["verdict"] not in ("continue", None)
