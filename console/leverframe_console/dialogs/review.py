"""Reviewing a plugin: untick phases, widen what a Claude Code plugin gets, and decide."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from textual.binding import Binding
from textual.widget import Widget

from leverframe.analysis.offer import Finding
from leverframe.core.errors import LeverframeError
from leverframe.core.switches import Mode
from leverframe.plugins.installation import Choices
from leverframe.plugins.review import Review
from leverframe_console.commands import bindings
from leverframe_console.dialogs.dialog import Dialog
from leverframe_console.pages import review as pages
from leverframe_console.pages.layout import Rows
from leverframe_console.view import View
from leverframe_console.widgets.hints import Hint
from leverframe_console.widgets.pager import Pager
from leverframe_console.widgets.table import Cell, Column, Table

Decision = Mode | Literal["keep", "widen"]
"""`keep` accepts an update and leaves its switches alone."""


@dataclass(frozen=True)
class Tick:
    label: str
    ticked: bool
    toggled: Choices


class Ticks(Table[Tick]):
    columns = (Column("", 10, grow=1),)

    def key(self, row: Tick) -> str:
        return row.label

    def cells(self, row: Tick) -> Sequence[Cell]:
        return ([("[x] ", "green") if row.ticked else ("[ ] ", "dim"), row.label],)


class PluginReview(Dialog[Decision]):
    """Enter decides nothing here, so the key that opened the review cannot also accept it."""

    BINDINGS = [*bindings("review"), Binding("shift+tab", "app.focus_previous")]

    def __init__(
        self,
        view: View,
        review: Review,
        choices: Choices,
        revise: Callable[[Choices], Review],
        trial: Callable[[Callable[[int, int], None]], Awaitable[Finding]],
    ) -> None:
        """`revise` applies other choices, and gives the review as it is then.

        `trial` tries it on the history, and reports its progress.
        """
        super().__init__(view, review.title, lambda _: (), classes="-large")
        self.review = review
        self._choices = choices
        self._revise = revise
        self._trial = trial
        self._tried: Finding | str = ""
        """What the trial has found, or how it is getting on."""
        self._showing_files = False
        self._risk = Pager(id="risk")
        self._risk.can_focus = False
        self._ticks = Ticks()

    @property
    def _reading(self) -> Pager:
        return self.query_one(".box > Pager", Pager)

    def controls(self) -> Iterable[Widget]:
        yield self._risk
        yield self._ticks

    def hints(self) -> list[Hint]:
        live = not self.review.objections
        deeds = [
            self.hint(f"review.{name}", "yellow", live=live) for name in ("on", "shadow", "off")
        ]
        others = [self.hint(f"review.{name}") for name in ("tick", "widen", "files")]
        others.insert(0, self.hint("review.try", live=live))
        return [*deeds, *others, Hint("esc", "cancel", "cancel")]

    def on_mount(self) -> None:
        self._show()

    def first_focus(self) -> Widget:
        return self._reading

    def action_tick(self) -> None:
        if self.focused is not self._ticks:
            self.set_focus(self._ticks)
        elif tick := self._ticks.selected:
            self._choices, self.review = tick.toggled, self._revise(tick.toggled)
            self.workers.cancel_node(self)
            self._tried = ""
            self._show(keep_place=True)

    def action_files(self) -> None:
        self._showing_files = not self._showing_files
        self._show()

    def action_try(self) -> None:
        if not self.review.objections:
            self._showing_files = False
            self._report("Starting…")
            self._reading.show(self._summary)
            self.run_worker(self._try(), exclusive=True)

    async def _try(self) -> None:
        try:
            self._report(await self._trial(lambda done, of: self._report(f"{done / of:.0%} done…")))
        except (LeverframeError, OSError) as error:
            self._report(str(error))

    def _report(self, tried: Finding | str) -> None:
        if tried != self._tried:
            self._tried = tried
            self._show(keep_place=True)

    def _summary(self, width: int) -> Rows:
        return pages.summary(self.review, self._tried, width)

    def action_widen(self) -> None:
        self.close("widen")

    def action_on(self) -> None:
        self._accept("keep" if self.review.replaces else "on")

    def action_shadow(self) -> None:
        self._accept("shadow")

    def action_off(self) -> None:
        self._accept("off")

    def _accept(self, decision: Decision) -> None:
        if not self.review.objections:
            self.close(decision)

    def _show(self, keep_place: bool = False) -> None:
        page = partial(pages.files, self.review) if self._showing_files else self._summary
        self._reading.show(page, keep_place=keep_place)
        self._risk.show(partial(pages.verdict, self.review))
        ticks = list(self._list_ticks())
        self._ticks.styles.height = len(ticks)
        self._ticks.show(ticks)
        self.show_status()

    def _list_ticks(self) -> Iterable[Tick]:
        choices = self._choices

        def tick(label: str, ticked: bool, **toggled: object) -> Tick:
            return Tick(label, ticked, choices.model_copy(update=toggled))

        offered = (row for row in self.review.hooks if row.change != "gone")
        for phase in dict.fromkeys(row.phase for row in offered):
            without = sorted({*choices.without} ^ {phase})
            yield tick(f"Run in {phase}", phase not in choices.without, without=without)
        if self.review.kind == "claude":
            mandatory, network = choices.mandatory, choices.network
            yield tick(
                "Mandatory: refuse what it fails to check", mandatory, mandatory=not mandatory
            )
            yield tick("Also allow the network", network, network=not network)
            grants = sorted({*choices.grants} ^ {"approve"})
            yield tick('Let its "allow" approve calls', "approve" in choices.grants, grants=grants)
