"""The console. It wires a source to the board, and keys to actions.

Actions and dialogs are imported where they are used, so that the first paint comes sooner.
"""

import contextlib
import gc
import time
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.terminal_theme import TerminalTheme
from textual import events
from textual.app import App
from textual.binding import Binding
from textual.notifications import SeverityLevel

from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe_console import themes
from leverframe_console.attention import Attention
from leverframe_console.commands import Keymap
from leverframe_console.driver import Driver
from leverframe_console.escapes import visible
from leverframe_console.panels.board import Board
from leverframe_console.preferences import Preferences
from leverframe_console.source import Source
from leverframe_console.tracker import Tracker
from leverframe_console.view import View

if TYPE_CHECKING:
    from leverframe_console.actions.desk import Desk

_PRESENT_EVERY_S = 1
_LONGEST_TOAST = 600
_TOUR_S = 12


class Console(App[bool], inherit_bindings=False):
    """Its result is true if the demo is to run in its place."""

    TITLE = "Leverframe"
    CSS_PATH = "console.tcss"
    BINDINGS = [Binding("ctrl+q", "quit", priority=True)]
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    NOTIFICATION_TIMEOUT = 4

    def __init__(
        self,
        source: Source,
        view: View,
        home: Home,
        settings: Path | None = None,
        *,
        board: type[Board] = Board,
        tracker: Callable[..., Tracker] = Tracker,
    ) -> None:
        """`settings` is the file with the theme and keys, if not the one in `home`."""
        super().__init__(driver_class=Driver)
        self.view = view
        self.first_command = ""
        """The id of a command to run once the console has opened."""
        self._source = source
        self._home = home
        self._settings = settings or home.config
        self._attention = Attention(self._write)
        self._present_at = 0.0
        self._early: list[events.Event] | None = []
        """Keys typed before the first paint. A dialog must not open over a board with no layout."""
        self._preferences: Preferences | None = None
        for theme in (themes.DARK, themes.LIGHT):
            self.register_theme(theme)
        wanted = (Preferences.read(self._settings) or Preferences()).theme
        self.theme = wanted if wanted in self.available_themes else themes.DARK.name
        self.board = board(view)
        self.tracker = tracker(source, view, self.board.show_records, self._show_status)

    @cached_property
    def desk(self) -> "Desk":
        from leverframe_console.actions.desk import Desk

        return Desk(self, self.board, self.view, self._source, self.tracker, self._home)

    @property
    def ansi_theme(self) -> TerminalTheme:
        return themes.palette(self.current_theme)

    def get_default_screen(self) -> Board:
        return self.board

    async def on_ready(self) -> None:
        from leverframe_console.actions import dispatch, hosts  # noqa: F401
        from leverframe_console.pages.help import things_to_try

        # What is loaded by now stays for good, and collections need not walk it between keys.
        gc.freeze()
        gc.enable()
        self._read_preferences()
        self.run_worker(self.tracker.run())
        view = self.view
        if self.first_command:
            self.action_command(self.first_command)
        elif view.demo:
            self.notify(things_to_try(view), title="Things to try", timeout=_TOUR_S)
        elif not (view.status["sessions"] or view.read_only):
            self.run_worker(self._reporting(partial(hosts.welcome, self.desk)))
        early, self._early = self._early or [], None
        for event in early:
            await self.on_event(event)

    def on_unmount(self) -> None:
        self._attention.close()

    def on_decisions_near_top(self) -> None:
        self.desk.front.tracker.want_older()

    async def on_event(self, event: events.Event) -> None:
        if self._early is not None and isinstance(event, events.Key | events.Paste):
            self._early.append(event)
            return
        if isinstance(event, events.Key | events.MouseDown) and not event.is_forwarded:
            self._say_present()
            await self.desk.take_turn()
        await super().on_event(event)

    def action_command(self, id: str, *arguments: object) -> None:
        from leverframe_console.actions.dispatch import perform

        # What was said of the last command must not cover this one's dialog.
        self.clear_notifications()
        self.desk.ready.clear()
        self.run_worker(self._reporting(partial(perform, self.desk.front, id, *arguments)))

    async def action_quit(self) -> None:
        """From a dialog, the question of quitting included, it quits at once."""
        if self.screen is self.board:
            self.action_command("app.quit")
        else:
            self.exit()

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """No toast takes markup or escapes, whoever raises it."""
        text = "\n".join(map(visible, message[:_LONGEST_TOAST].split("\n")))
        super().notify(text, title=visible(title), severity=severity, timeout=timeout, markup=False)

    async def _reporting(self, work: Callable[[], Awaitable[Any]]) -> None:
        try:
            await work()
        except (LeverframeError, OSError) as error:
            self.notify(str(error), severity="warning")
        finally:
            self.desk.ready.set()

    def _show_status(self) -> None:
        # An answer can come in while the widgets are being taken down.
        if not self.is_running:
            return
        self._read_preferences()
        self.board.show_status()
        if self.desk.front is not self.desk:
            self.desk.front.board.show_status()
        for dialog in self.desk.dialogs:
            dialog.show_status()
        if not self.view.playhead:
            self._attention.update(self.view)

    def _read_preferences(self) -> None:
        """A saved change applies at once. A broken file changes nothing."""
        found = Preferences.read(self._settings)
        if found is None or found == self._preferences:
            return
        self._preferences = found
        self.view.keys = Keymap(found.keys)
        self.set_keymap(self.view.keys.changed)
        problems = self.view.keys.problems
        if found.theme in self.available_themes:
            self.theme = found.theme
        else:
            known = ", ".join(sorted(self.available_themes))
            problems.append(
                f"console.theme: There is no theme `{found.theme}`. Choose from: {known}."
            )
        for problem in problems:
            self.notify(problem, title=str(self._settings), severity="warning", timeout=30)

    def _say_present(self) -> None:
        async def say() -> None:
            with contextlib.suppress(LeverframeError):
                await self._source.call("present")

        if not self.view.read_only and time.monotonic() - self._present_at > _PRESENT_EVERY_S:
            self._present_at = time.monotonic()
            self.run_worker(say())

    def _write(self, sequence: str) -> None:
        if self._driver and not self.is_headless:
            self._driver.write(sequence)
