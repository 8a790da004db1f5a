"""A real kernel and journal in the test's own process, with hooks written as closures."""

import asyncio
import contextlib
import json

from leverframe.engine import intake
from leverframe.engine.clock import Clock
from leverframe.engine.controls import Controls
from leverframe.engine.kernel import Kernel
from tests.support import payloads
from tests.support.plugins import trust, write_plugin

FUNCTIONS = {}
"""The generated plugins take their hooks from here, by folder."""


def hook(function, effect="gate", phase="tool.call.before", name=None, **declared):
    name = name or ("run" if function.__name__ == "<lambda>" else function.__name__)
    return function, {"name": name, "phase": phase, "effect": effect, **declared}


class Bench:
    def __init__(self, home, cwd):
        self.home = home
        self.cwd = cwd
        self.now = 1_800_000_000.0
        self.folders = []
        self.settings = ""
        self._stack = contextlib.AsyncExitStack()

    def clock(self):
        return Clock(wall=lambda: self.now, steady=lambda: self.now)

    async def __aenter__(self):
        self.kernel = await self._stack.enter_async_context(Kernel.open(self.home, self.clock()))
        self.controls = Controls(self.kernel)
        return self

    async def __aexit__(self, *_):
        await self._stack.aclose()

    async def restart(self):
        await self.__aexit__()
        await self.__aenter__()

    async def plugin(self, name, *hooks, extra="", **top):
        """Load a plugin made of `hook(...)`s, after those already loaded."""
        folder = self.home.config.parent / "plugins" / name
        FUNCTIONS[str(folder)] = {declared["name"]: function for function, declared in hooks}
        source = f"from {__name__} import FUNCTIONS\nglobals().update(FUNCTIONS[{str(folder)!r}])\n"
        await self.load(
            write_plugin(folder, [declared for _, declared in hooks], source, extra, **top)
        )
        assert not self.kernel.roster.plugins[name].problem

    async def load(self, folder):
        self.folders = list(dict.fromkeys([*self.folders, folder]))
        await self.configure(self.settings)

    async def configure(self, settings):
        self.settings = settings
        trust(self.home, *self.folders, extra=settings)
        await self.kernel.reload()
        assert "settings" not in self.kernel.recorder.alerts, self.alerts

    async def send(self, payload):
        """From the host's bytes to its reply. A reply that is not JSON comes back as text."""
        payload = {**payload, "cwd": str(self.cwd)} if payload.get("cwd") == "/" else payload
        reply = await intake.answer(self.kernel, "claude", json.dumps(payload).encode(), {})
        return payloads.Reply(json.loads(reply)) if reply.startswith(b"{") else reply.decode()

    async def event(self, name, **fields):
        return await self.send(payloads.event(name, **fields))

    async def bash(self, command="ls", **fields):
        return await self.send(payloads.bash(command, **fields))

    async def result(self, stdout, **fields):
        return await self.send(payloads.bash_result(stdout, **fields))

    async def settle(self):
        """Wait for the observers."""
        await asyncio.gather(*self.kernel.aftermath.tasks)
        self.kernel.journal.flush()

    def records(self, kind=None):
        self.kernel.journal.flush()
        return self.kernel.journal.latest(100_000, kind=kind)

    @property
    def last(self):
        return self.records("decision")[-1]

    def runs(self, field="status"):
        """One field of each hook of the test's own plugins in the last decision, in order."""
        ours = {folder.name for folder in self.folders}
        return [(run["plugin"], run[field]) for run in self.last["hooks"] if run["plugin"] in ours]

    @property
    def alerts(self):
        return [alert["text"] for alert in self.kernel.recorder.alerts.values()]

    def on_disk(self):
        """Every byte in the state folder."""
        self.kernel.journal.flush()
        return b"".join(path.read_bytes() for path in self.home.state.rglob("*") if path.is_file())


async def until(condition):
    async with asyncio.timeout(20):
        while not (value := condition()):
            await asyncio.sleep(0.002)
    return value
