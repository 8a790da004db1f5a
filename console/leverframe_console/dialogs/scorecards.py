"""Is this hook helping? Every hook and rule in a table, and the selected one in full."""

import asyncio
import contextlib
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from textual.app import ComposeResult
from textual.widget import Widget

from leverframe.analysis.scorecards import cards
from leverframe.analysis.scorecards.cards import Card, Filter
from leverframe.client.home import Home
from leverframe.core.authors import Author
from leverframe.core.errors import LeverframeError
from leverframe_console import scores
from leverframe_console.commands import at, bindings
from leverframe_console.dialogs.dialog import Dialog
from leverframe_console.dialogs.reader import copy
from leverframe_console.pages import scorecard
from leverframe_console.source import on_thread
from leverframe_console.text import plain
from leverframe_console.view import View
from leverframe_console.widgets.hints import Hint
from leverframe_console.widgets.pager import Pager
from leverframe_console.widgets.status_line import StatusLine
from leverframe_console.widgets.table import Cell, Column, Table

REFRESH_S = 2
_SPANS = (("all time", math.inf), ("last hour", 3600), ("last day", 86_400), ("last week", 604_800))
# Each figure's column, with the order in which they go when room is short.
_SHOWN = {"FIRES": 0, "DENY": 0, "ASK": 14, "PATCH": 13, "SKIP": 4, "ABORT": 9, "INJECT": 3}
_SHOWN |= {"P50": 2, "P99": 11, "TIMEOUTS": 5, "FAILURES": 6, "RETRIED": 7, "OVERRIDDEN": 12}
_SHOWN |= {"FALSE ALARMS": 10, "MISSES": 8}
_SHORT = {"FALSE ALARMS": "FALSE", "MISSES": "MISS", "FAILURES": "FAILED"}
_ALWAYS = ("FIRES", "DENY", "ASK", "PATCH")
_WIDEST_NAME = 28
_Row = tuple[Card, Card]


class _ClosedError(Exception):
    """Ends the counting, which goes on from there the next time."""


class CardList(Table[_Row]):
    empty = "Counting the journal…"
    _figures: Sequence[str] = ()

    def fill(self, rows: Sequence[_Row]) -> None:
        """Beyond the main verdicts, only a figure that some row has gets a column."""
        texts = {title: {scores.FIGURES[title](*row) for row in rows} for title in _SHOWN}
        self._figures = [t for t in _SHOWN if t in _ALWAYS or texts[t] != {scores.NOTHING}]
        names = max((len(scores.name(card)) for card, _ in rows), default=0)
        columns = [Column("HOOK / RULE", max(11, min(names, _WIDEST_NAME)), grow=1)]
        for title in self._figures:
            heading, drop = _SHORT.get(title, title), _SHOWN[title]
            width = 1 + max(map(len, {heading, *texts[title]}))
            is_empty = texts[title] == {scores.NOTHING}
            columns.append(Column(heading, width, drop=1 if is_empty else drop, right=True))
        self.columns = columns
        self.show(rows)

    def key(self, row: _Row) -> Author:
        return scores.author(row[0])

    def cells(self, row: _Row) -> Sequence[Cell]:
        card = row[0]
        name = (scores.name(card), "magenta" if card["shadow"] else "" if card["rule"] else "bold")
        texts = ((title, scores.FIGURES[title](*row)) for title in self._figures)
        return name, *((text, scorecard.style(title, text)) for title, text in texts)

    def when_empty(self) -> str:
        return self.empty


class Scorecards(Dialog[Card]):
    """Its answer is the card whose decisions the operator wants to see."""

    BINDINGS = bindings("scores")

    def __init__(self, view: View, home: Home) -> None:
        super().__init__(view, "Scorecards")
        self.list = CardList()
        self.cards: cards.Scorecards | None = None
        self._home = home
        self._filter = Filter(session=view.scope)
        self._span = 0
        self._changed = asyncio.Event()
        self._gone = False
        self._status = StatusLine(view)
        self._card = Pager()

    def compose(self) -> ComposeResult:
        self._hints.show(self.hints())
        yield from (self._status, self.list, self._card, self._hints)

    def first_focus(self) -> Widget:
        return self.list

    def hints(self) -> list[Hint]:
        return [*(self.hint(each.id) for each in at("scores") if each.hint), *super().hints()]

    def show_status(self) -> None:
        self._status.redraw()

    def on_mount(self) -> None:
        self._entitle()
        self.run_worker(self._follow())

    def on_unmount(self) -> None:
        self._gone = True

    def on_table_moved(self) -> None:
        self._show_card(keep_place=False)
        self._entitle()

    def on_table_chosen(self) -> None:
        self.action_decisions()

    def action_decisions(self) -> None:
        if row := self.list.selected:
            self.close(row[0])

    def action_span(self) -> None:
        self._span = (self._span + 1) % len(_SPANS)
        self._narrow(self._filter)

    def action_host(self) -> None:
        hosts = ["", *sorted({h for phase in self.view.status["phases"] for h in phase["hosts"]})]
        following = hosts[(hosts.index(self._filter.host) + 1) % len(hosts)]
        self._narrow(replace(self._filter, host=following))

    def action_plugin(self) -> None:
        row = None if self._filter.plugin else self.list.selected
        self._narrow(replace(self._filter, plugin=row[0]["plugin"] if row else ""))

    def action_imported(self) -> None:
        self._narrow(replace(self._filter, imported=not self._filter.imported))

    def action_copy(self) -> None:
        if row := self.list.selected:
            copy(self, row[0])

    def _narrow(self, wanted: Filter) -> None:
        self._filter, self.cards = wanted, None
        self.list.empty = CardList.empty
        self.list.show([])
        self.on_table_moved()
        self._changed.set()

    async def _follow(self) -> None:
        while True:
            self._changed.clear()
            await self._count()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), REFRESH_S)

    async def _count(self) -> None:
        loop, now = asyncio.get_running_loop(), self.view.now

        def progress(done: int, total: int) -> None:
            if self._gone:
                raise _ClosedError
            if not self.cards:
                loop.call_soon_threadsafe(self._say, f"{CardList.empty} {done / total:.0%}")

        wanted = replace(self._filter, since=now - _SPANS[self._span][1])
        try:
            found = await on_thread(lambda: cards.scorecards(self._home, wanted, progress, now))
        except (LeverframeError, OSError) as error:
            self._narrow(self._filter)
            self._changed.clear()
            self._say(str(error))
            return
        if found != self.cards and not self._changed.is_set():
            self.cards = found
            self.list.empty = "No hook has run in these sessions. Scorecards fill as agents work."
            self.list.fill(list(scores.rows(found)))
            self._show_card(keep_place=True)
            self._entitle()

    def _show_card(self, *, keep_place: bool) -> None:
        if self.cards and (row := self.list.selected):
            self._card.title = plain(scores.whole_name(row[0]))
            page = partial(scorecard.in_full, *row, self.cards["arms"])
            self._card.show(page, keep_place=keep_place)
        else:
            self._card.title = plain()
            self._card.show(lambda _: ())

    def _say(self, text: str) -> None:
        self.list.empty = text
        self.list.redraw()

    def _entitle(self) -> None:
        wanted, never = self._filter, "imported, never enforced" * self._filter.imported
        parts = ("Scorecards", never, wanted.plugin, wanted.host, self.view.scope_name)
        title = " · ".join(filter(None, (*parts, _SPANS[self._span][0])))
        below = (scores.summary(self.cards), self.list.position) if self.cards else ()
        self.list.entitle(plain(title), plain(" · ".join(filter(None, below))))
