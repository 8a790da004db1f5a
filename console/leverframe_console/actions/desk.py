"""What an action has to work with."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from textual.app import App
from textual.notifications import SeverityLevel

from leverframe.client.home import Home
from leverframe.core.errors import UnconfirmedError
from leverframe_console.dialogs.choice import Confirm
from leverframe_console.dialogs.dialog import Answer, Dialog
from leverframe_console.panels.board import Board
from leverframe_console.source import Source
from leverframe_console.tracker import Tracker
from leverframe_console.view import View

_LONGEST_TURN_S = 2
Actions = dict[str, Callable[..., Awaitable[None]]]


@dataclass
class Desk:
    app: App[Any]
    board: Board
    view: View
    source: Source
    tracker: Tracker
    home: Home
    ready: asyncio.Event = field(default_factory=asyncio.Event)
    """Clear while an action is at work, unless it is waiting for an answer to its dialog."""
    replay: "Desk | None" = None
    """That of the last replay opened from here."""

    def __post_init__(self) -> None:
        self.ready.set()

    @property
    def front(self) -> "Desk":
        """The one whose board gets the keys."""
        return self.replay if self.replay and self.replay.board in self.app.screen_stack else self

    @property
    def dialogs(self) -> list[Dialog[Any]]:
        return [
            each for each in self.app.screen_stack if isinstance(each, Dialog) and each.is_mounted
        ]

    async def take_turn(self) -> None:
        """Let the last key have its effect, so that the next acts on what the operator expects."""
        # An action whose dialog has just been answered gets to go on first.
        await asyncio.sleep(0)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_TURN_S):
                await self.ready.wait()
        self.ready.set()

    async def ask(self, dialog: Dialog[Answer]) -> Answer | None:
        await self.app.push_screen(dialog)
        self.ready.set()
        answer = await dialog.answer
        self.ready.clear()
        return answer

    async def confirm(self, title: str, text: str, deed: str) -> bool:
        return bool(await self.ask(Confirm(self.view, title, text, deed)))

    async def send(self, command: str, /, **arguments: object) -> None:
        """Run a control, say what it did, and show the state that the kernel then reports."""
        done = await self.source.call(command, **arguments)
        await self.tracker.refresh()
        self.app.clear_notifications()
        self.tell(done)

    async def send_confirmed(self, deed: str, command: str, /, **arguments: object) -> None:
        """If the kernel wants consent, ask for it in the kernel's own words."""
        try:
            await self.send(command, **arguments)
        except UnconfirmedError as warning:
            if await self.confirm(f"{deed}?", str(warning), deed):
                await self.send(command, **arguments, confirmed=True)

    def tell(self, text: str, severity: SeverityLevel = "information") -> None:
        self.app.notify(text, severity=severity, timeout=None if severity == "information" else 15)
