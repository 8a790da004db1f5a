"""The console's panels as a replay has them: less what no record says, and with a position bar."""

from collections.abc import Sequence
from itertools import groupby

from textual import events
from textual.app import ComposeResult

from leverframe.core.status import BreakerStatus, PhaseStatus, PluginStatus, SessionStatus
from leverframe.core.switches import Target
from leverframe_console import commands, wording
from leverframe_console.pages.layout import Rows, field
from leverframe_console.panels.approvals import Approvals
from leverframe_console.panels.board import Board
from leverframe_console.panels.breakers import Breakers
from leverframe_console.panels.decisions import Decisions
from leverframe_console.panels.grants import Grants
from leverframe_console.panels.phases import Phases
from leverframe_console.panels.plugins import Plugins
from leverframe_console.panels.sessions import Sessions
from leverframe_console.panels.switches import Switches
from leverframe_console.text import Part, plain, wrapped
from leverframe_console.view import Playhead, View
from leverframe_console.widgets.scroller import Lines
from leverframe_console.widgets.table import Cell, Column

_NO_HOOK_YET = "No hook has run yet."


class Bar(Lines):
    """Where the replay is, with a mark wherever a decision changed the path. A click seeks."""

    def __init__(self, view: View) -> None:
        super().__init__()
        self._view = view
        self._track = range(0)

    def redraw(self) -> None:
        playhead = _playhead(self._view)
        today = wording.date(self._view.now).partition(" ")[0]
        ends = wording.date(playhead.ends).removeprefix(f"{today} ")
        state = (
            "▶ playing" if playhead.playing else "■ the end" if playhead.share == 1 else "‖ paused"
        )
        left = plain((f" {state:9} ", "bold magenta"), f"{playhead.speed:>3g}x  ")
        right = plain(f" {int(playhead.share * 100):>3}%", (f"  to {ends} ", "dim"))
        self._track = range(left.cell_len, max(left.cell_len + 2, self.size.width - right.cell_len))
        last = len(self._track) - 1
        head = round(playhead.share * last)
        cells: list[wording.Styled] = [
            *[("━", "magenta")] * head,
            *[("─", "dim")] * (last + 1 - head),
        ]
        for share in playhead.turns:
            place = round(share * last)
            cells[place] = ("╋", "magenta") if place < head else ("┼", "yellow")
        cells[head] = ("●", "bold")
        track = ((glyph * len(list(run)), style) for (glyph, style), run in groupby(cells))
        self.draw([left + plain(*track) + right])

    def on_click(self, event: events.Click) -> None:
        action = commands.COMMANDS["replay.play"].action
        if event.x >= self._track.start:
            share = (event.x - self._track.start) / (len(self._track) - 1)
            action = f"app.command('replay.seek', {share})"
        self.app.call_later(self.app.run_action, action)


class _Sessions(Sessions):
    def cells(self, row: SessionStatus) -> Sequence[Cell]:
        counts = () if _playhead(self.view).counted else ("CALLS", "DENIED")
        cells = zip(self.columns, super().cells(row), strict=True)
        return [("…", "dim") if column.title in counts else cell for column, cell in cells]


class _Approvals(Approvals):
    def when_empty(self) -> str:
        return "No call was waiting at this point."


class _Grants(Grants):
    def when_empty(self) -> str:
        return "No grant that this session was given was in force at this point."


class _Switches(Switches):
    def when_empty(self) -> str:
        return "Nothing was switched off for this session at this point."


class _Decisions(Decisions):
    def footnote(self) -> Part:
        feed = self.view.feed
        return (
            super().footnote()
            if feed.before and not self.cursor
            else self.position * (not feed.following)
        )

    def when_empty(self) -> str:
        if self.view.feed.before:
            return super().when_empty()
        key = self.view.keys.label("replay.forward")
        return f"Nothing to show up to this point. Press {key} to step on."


class _Phases(Phases):
    def listed(self) -> Sequence[PhaseStatus]:
        return [row for row in super().listed() if row["hosts"]]

    def cells(self, row: PhaseStatus) -> Sequence[Cell]:
        title, _, *rest = super().cells(row)
        playhead = _playhead(self.view)
        count = wording.amount(playhead.phases[row["name"]]) if playhead.counted else ("…", "dim")
        return title, count, *rest

    def update(self) -> None:
        super().update()
        if not self.has_focus:
            self.place_cursor(0)


class _Plugins(Plugins):
    columns = (
        Column("PLUGIN", 14, grow=1),
        Column("MODE", 8),
        Column("VERSION", 10, drop=1),
        Column("HOOKS SEEN", 12, grow=4, drop=2),
    )

    def cells(self, row: PluginStatus) -> Sequence[Cell]:
        hooks = ", ".join(dict.fromkeys(hook["hook"] for hook in row["hooks"]))
        mode = self.view.mode_word(Target(row["name"]), row["mode"])
        return row["name"], mode, (row["version"], "dim"), (hooks, "dim")

    def when_empty(self) -> str:
        return _NO_HOOK_YET

    def preview_title(self, row: PluginStatus) -> str:
        return f"Plugin {row['name']}"

    def preview(self, row: PluginStatus, width: int) -> Rows:
        seen = f"Version {row['version']}. These hooks have been called:"
        yield from wrapped(
            width, (seen if row["hooks"] else "It has not been called lately.", "dim")
        )
        for hook in row["hooks"]:
            about = (f" {hook['hook']}", (f" in {hook['phase']}", "dim"))
            yield from wrapped(width, wording.MODES[hook["mode"]], *about)


class _Breakers(Breakers):
    columns = (
        Column("HOOK", 13, grow=1),
        Column("STATE", 8),
        Column("FAILS", 5, drop=2, right=True),
        Column("LAST ERROR", 10, grow=1, drop=1),
    )

    def cells(self, row: BreakerStatus) -> Sequence[Cell]:
        failures = (str(row["failures"]), "red" if row["failures"] else "dim")
        return *super().cells(row)[:2], failures, (row["last_error"], "dim")

    def when_empty(self) -> str:
        return _NO_HOOK_YET

    def preview(self, row: BreakerStatus, width: int) -> Rows:
        yield from field(width, "State", wording.BREAKER_STATES[row["state"]])
        yield from field(width, "Failures", f"{row['failures']} in a row in this session")
        yield from field(width, "Last error", (row["last_error"], "red"))


class ReplayBoard(Board):
    BINDINGS = commands.bindings("replay")
    VARIANTS = (_Sessions, _Approvals, _Grants, _Switches, _Decisions, _Phases, _Plugins, _Breakers)
    PLACES = ("replay",)

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._bar = Bar(view)

    def below_panels(self) -> ComposeResult:
        yield from (self._urgent, self._bar, self._hints)

    def show_status(self) -> None:
        super().show_status()
        self._bar.redraw()

    def on_screen_suspend(self) -> None:
        """What a dialog was opened about is still there when it closes."""
        _playhead(self.view).playing = False


def _playhead(view: View) -> Playhead:
    assert view.playhead
    return view.playhead
