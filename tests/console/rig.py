"""A real console on a real kernel's control socket, and someone to press its keys."""

import asyncio
import contextlib
import threading

from textual._context import visible_screen_stack

from leverframe import ask, deny
from leverframe.client.control import Control
from leverframe_console.app import Console
from leverframe_console.cli.replay import replay_console
from leverframe_console.dialogs.request import Request
from leverframe_console.source import KernelSource
from leverframe_console.view import View
from tests.support.bench import hook, until


def guard(call, ctx):
    if "deploy" in call.subject:
        return ask("Deploys need a person.", rule="deploy")
    return deny("That is forbidden.", rule="forbidden") if "forbidden" in call.subject else None


GUARD = hook(guard, mandatory=True, pure=True)


class Operator:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.view, self.board = app, pilot, app.view, app.board
        self._reviewed = None

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.app.desk.take_turn()

    @property
    def screen(self):
        """What is on the terminal, as text."""
        # Textual caches a dialog's first rendering, which has no backdrop without this.
        visible_screen_stack.set(self.app._background_screens)
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def toasts(self):
        return "\n".join(toast.message for toast in self.app._notifications)

    @property
    def feed(self):
        return [row["subject"] for row in self.view.feed.rows if row["kind"] == "decision"]

    async def sees(self, *texts):
        try:
            await self._until(lambda: all(text in self.screen for text in texts))
        except TimeoutError:
            raise AssertionError(f"{texts} never showed:\n{self.screen}") from None

    async def is_told(self, text):
        try:
            await self._until(lambda: text in self.toasts)
        except TimeoutError:
            raise AssertionError(f"No toast said {text!r}:\n{self.toasts}") from None

    async def type(self, text):
        await self.press(*text, "enter")

    async def select(self, place, key):
        """Go to a panel and put the cursor on the row with this key."""
        await self.press(self.view.keys.label(f"app.{place}"))
        panel = self.board.panels[place]
        await until(lambda: key in map(panel.key, panel.rows))
        panel.move(panel.find(key) - panel.cursor)

    async def select_decision(self, subject):
        await until(lambda: subject in self.feed)
        rows = [row for row in self.view.feed.rows if row.get("subject") == subject]
        await self.select("decisions", rows[-1]["id"])

    async def review(self):
        """Open the next request, and wait until it can be allowed."""
        await until(lambda: self.view.queue and self.view.queue[0]["id"] != self._reviewed)
        self._reviewed = self.view.queue[0]["id"]
        await self.press("w")
        await until(lambda: isinstance(self.app.screen, Request) and self.app.screen.armed)

    async def _until(self, condition):
        async with asyncio.timeout(20):
            while not condition():
                await asyncio.sleep(0.02)


@contextlib.asynccontextmanager
async def console(home, size=(120, 36), read_only=False):
    control = Control(home)
    view = View(await asyncio.to_thread(control.call, "status"), read_only=read_only)
    app = Console(KernelSource(control, attends=not read_only), view, home)
    async with _operating(app, size) as operator:
        yield operator


@contextlib.asynccontextmanager
async def replay(home, session, size=(120, 36)):
    async with _operating(replay_console(home, session), size) as operator:
        yield operator


@contextlib.asynccontextmanager
async def _operating(app, size):
    async with app.run_test(size=size, notifications=True) as pilot:
        operator = Operator(app, pilot)
        await until(lambda: app.tracker.attached and operator.screen.strip())
        yield operator


class HandOff:
    """A step of a scripted model that waits, so that the operator can act between two calls."""

    def __init__(self, step):
        self._step, self._reached, self._released = step, threading.Event(), threading.Event()

    def __call__(self):
        self._reached.set()
        assert self._released.wait(60), "the operator never finished"
        return self._step

    @contextlib.asynccontextmanager
    async def meanwhile(self):
        await until(self._reached.is_set)
        try:
            yield
        finally:
            self._released.set()
