"""The main screen: which panels show at which size, and which has the focus."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.screen import Screen
from textual.widget import Widget

from leverframe_console import commands, wording
from leverframe_console.panels.alerts import Alerts
from leverframe_console.panels.approvals import Approvals
from leverframe_console.panels.breakers import Breakers
from leverframe_console.panels.decisions import Decisions
from leverframe_console.panels.grants import Grants
from leverframe_console.panels.panel import Panel
from leverframe_console.panels.phases import Phases
from leverframe_console.panels.plugins import Plugins
from leverframe_console.panels.sessions import Sessions
from leverframe_console.panels.switches import Switches
from leverframe_console.text import fitted, plain
from leverframe_console.view import View
from leverframe_console.widgets.hints import Hint, Hints
from leverframe_console.widgets.pager import Pager
from leverframe_console.widgets.scroller import Lines
from leverframe_console.widgets.status_line import StatusLine

# The panels of a slot take turns in it.
_SLOTS: Sequence[Sequence[type[Panel[Any]]]] = (
    (Sessions,),
    (Approvals, Grants),
    (Breakers, Alerts),
    (Decisions,),
    (Phases,),
    (Plugins, Switches),
)
_FULL_FROM = (100, 30)
_BORDERS_FROM = (60, 16)
_FRAME_ROWS = 3


class Board(Screen[None], inherit_bindings=False):
    BINDINGS = commands.bindings("app")
    AUTO_FOCUS = ""
    VARIANTS: ClassVar[Sequence[type[Panel[Any]]]] = ()
    """Panels to use instead of the usual ones for their places."""
    PLACES: ClassVar[Sequence[str]] = ()
    """Further places whose commands get hints."""

    def __init__(self, view: View) -> None:
        super().__init__()
        self.view = view
        self.zoomed = False
        variants = {kind.place: kind for kind in self.VARIANTS}
        self._slots = [[variants.get(kind.place, kind)(view) for kind in slot] for slot in _SLOTS]
        self._fronts = [slot[0] for slot in self._slots]
        self.panels = {panel.place: panel for slot in self._slots for panel in slot}
        self.current = self.panels["decisions"]
        self._status = StatusLine(view)
        self._tabs = Lines("tabs")
        self._grid = Widget(id="grid")
        self._preview = Pager(id="preview")
        self._preview.can_focus = False
        self._previewed: object = None
        self._urgent = Lines("urgent")
        self._hints = Hints(last=3)
        self._alone = False

    def compose(self) -> ComposeResult:
        self._choose_layout()
        yield self._status
        yield self._tabs
        with self._grid:
            for panel in self.panels.values():
                yield panel
                if isinstance(panel, Decisions):
                    yield self._preview
        yield from self.below_panels()

    def below_panels(self) -> ComposeResult:
        yield from (self._urgent, self._hints)

    def on_mount(self) -> None:
        self.set_focus(self.current, scroll_visible=False)

    def on_resize(self) -> None:
        self.arrange_panels()

    def on_descendant_focus(self) -> None:
        if isinstance(self.focused, Panel) and self.focused is not self.current:
            self.go_to(self.focused.place)

    def on_table_moved(self) -> None:
        self._frame()

    def on_table_chosen(self) -> None:
        opens = (each for each in commands.at(self.current.place) if each.keys == "enter")
        if (command := next(opens, None)) and self.view.offers(command):
            self.app.call_later(self.app.run_action, command.action)

    def go_to(self, place: str) -> None:
        self.current = panel = self.panels[place]
        self._fronts = [
            panel if panel in slot else front
            for slot, front in zip(self._slots, self._fronts, strict=True)
        ]
        self.arrange_panels()
        self.set_focus(panel, scroll_visible=False)

    def cycle(self, step: int) -> None:
        places = commands.PANELS if self._alone else [panel.place for panel in self._fronts]
        self.go_to(places[(places.index(self.current.place) + step) % len(places)])

    def arrange_panels(self) -> None:
        self._choose_layout()
        self.show_status()

    def show_status(self) -> None:
        for panel in self.panels.values():
            if panel.display:
                panel.update()
        self._status.redraw()
        self._share_height()
        self._show_urgent()
        self._frame()

    def show_records(self) -> None:
        self.panels["decisions"].update()
        self._frame()

    def _choose_layout(self) -> None:
        self._alone = self.zoomed or not self._fits(_FULL_FROM)
        self.update_classes(
            {
                "-alone": self._alone,
                "-wide": self.app.size.width >= _FULL_FROM[0],
                "-tiny": not self._fits(_BORDERS_FROM),
                "-short": self.app.size.height < 22,
            }
        )
        for panel in self.panels.values():
            panel.display = panel is self.current if self._alone else panel in self._fronts

    def _fits(self, least: tuple[int, int]) -> bool:
        return self.app.size.width >= least[0] and self.app.size.height >= least[1]

    def _share_height(self) -> None:
        """Sessions get a row each, up to a limit. When they are many, the bottom row gives way."""
        height = self.app.size.height
        sessions = min(max(3, len(self.view.live)) + _FRAME_ROWS, height // 2 - 5)
        bottom = height // 6 if sessions > height // 4 else height * 2 // 9
        rows = "1fr" if self._alone else f"{sessions} {height // 6} 1fr {bottom}"
        self._grid.styles.grid_rows = rows

    def _frame(self) -> None:
        """Titles, tabs, the preview and the hints: all that depends on the focus and the cursor."""
        for slot, panel in zip(self._slots, self._fronts, strict=True):
            # In brackets, or "8 Alerts" would read as a count.
            shown = [panel] if self._alone else slot
            tabs = [self._tab(each, each is panel, key="[{}]") for each in shown]
            caption = [plain((panel.caption(), "not bold dim"))] if panel.caption() else []
            panel.entitle(plain((" · ", "dim")).join([*tabs, *caption]), plain(panel.footnote()))
        self._show_tabs()
        self._show_preview()
        keys = self.view.keys
        self._hints.show(
            [
                Hint(keys.label(command.id), command.hint, command.action)
                for place in (*self.PLACES, self.current.place, "app")
                for command in commands.at(place)
                if command.hint and self.view.offers(command)
            ]
        )

    def _tab(self, panel: Panel[Any], front: bool, named: bool = True, key: str = "{}") -> Text:
        count, style = panel.badge()
        tab = plain(
            (key.format(self.view.keys.label(f"app.{panel.place}")), "not bold dim"),
            (f" {panel.place.capitalize()}" * named, "bold" if front else "not bold dim"),
            (f"({count})" if count else "", style),
        )
        tab.stylize(Style.from_meta({"@click": commands.COMMANDS[f"app.{panel.place}"].action}))
        return tab

    def _show_tabs(self) -> None:
        if not self._alone:
            return
        panels = [self.panels[place] for place in commands.PANELS]
        # Short of room, the last tabs keep only their keys.
        for named in range(len(panels), -1, -1):
            line = plain(" ") + plain("  ").join(
                self._tab(each, each is self.current, each is self.current or index < named)
                for index, each in enumerate(panels)
            )
            if line.cell_len <= self.app.size.width:
                break
        self._tabs.draw([line])

    def _show_preview(self) -> None:
        panel, row = self.current, self.current.selected
        shown = None if row is None else (panel.place, panel.key(row))
        page = (lambda _: ()) if row is None else partial(panel.preview, row)
        self._preview.title = plain("" if row is None else panel.preview_title(row))
        self._preview.show(page, keep_place=shown == self._previewed)
        self._previewed = shown

    def _show_urgent(self) -> None:
        view, queue = self.view, self.view.queue
        self._urgent.display = self._alone and bool(queue) and self.current.place != "approvals"
        if queue:
            first = queue[0]
            left = f" ? {wording.countdown(first['expires'] - view.now)} "
            line = plain(
                (left, "bold yellow"), f"{view.name(first['session'])}: {view.subject(first)}"
            )
            key = plain((f"  {view.keys.label('app.review')}", "bold yellow"), " review ")
            key.stylize(Style.from_meta({"@click": commands.COMMANDS["app.review"].action}))
            key = plain() if view.playhead else key
            self._urgent.draw([fitted(line, self.app.size.width - key.cell_len) + key])
