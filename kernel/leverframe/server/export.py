"""Keeping the exporter running while the settings ask for one.

It is a process of its own, so that neither encoding spans nor waiting for a collector takes any of
the kernel's time. The kernel keeps its place in the journal, and raises its alert.
"""

import asyncio
import contextlib
import importlib.util
import json
import shlex
import sys

from leverframe.config.settings import OtelSettings
from leverframe.engine.kernel import Kernel

_KEY = "otel"
_RESTART_AFTER_S = 10
_NOT_INSTALLED = (
    "[otel] names an endpoint, but the OpenTelemetry SDK is not installed. "
    f"Run `{shlex.quote(sys.executable)} -m pip install 'leverframe[otel]'`, "
    "and then `leverframe stop`."
)


class Export:
    def __init__(self, kernel: Kernel) -> None:
        """Make it before the first decision, which is then the first to be exported."""
        self._kernel = kernel
        self._after: int | None = kernel.journal.saved(_KEY)
        """The last record that the collector has. `None` while the export is off."""
        self._complained = False
        self._take_place()

    async def run(self) -> None:
        kernel = self._kernel
        while True:
            settings, self._complained = kernel.settings.otel, False
            self._take_place()
            async with asyncio.TaskGroup() as group:
                running = group.create_task(self._keep_running(settings))
                while kernel.settings.otel == settings:
                    await kernel.reloaded.wait()
                running.cancel()

    def _take_place(self) -> None:
        """What was decided while the export was off never leaves."""
        last = self._kernel.journal.last_id
        if self._kernel.settings.otel.endpoint:
            self._move(last if self._after is None else min(self._after, last))
        else:
            self._kernel.recorder.clear(_KEY)
            self._move(None)

    def _move(self, after: int | None) -> None:
        if after != self._after:
            self._after = after
            self._kernel.journal.save(_KEY, after)
            self._kernel.journal.flush()

    async def _keep_running(self, settings: OtelSettings) -> None:
        while settings.endpoint:
            try:
                self._complain(await self._export(settings))
            except OSError as error:
                self._complain(f"The OpenTelemetry exporter cannot start: {error}.")
            await asyncio.sleep(_RESTART_AFTER_S)

    async def _export(self, settings: OtelSettings) -> str:
        """Run one exporter to its end, and say what is wrong."""
        if not importlib.util.find_spec("opentelemetry"):
            return _NOT_INSTALLED
        home, pipe = self._kernel.home, asyncio.subprocess.PIPE
        # It has the kernel's environment, which holds no OTEL_* variable and no proxy.
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "leverframe.otel.exporter", home.config, home.state),
            stdin=pipe,
            stdout=pipe,
            stderr=asyncio.subprocess.STDOUT,
        )
        assert process.stdin
        assert process.stdout
        last_words = ""
        try:
            # Headers hold keys, so they go through the pipe. The exporter ends when that closes.
            orders = {"after": self._after, **settings.model_dump()}
            process.stdin.write(f"{json.dumps(orders)}\n".encode())
            async for line in process.stdout:
                if line.startswith(b'{"after"'):
                    self._take_report(**json.loads(line))
                else:
                    last_words = line.decode(errors="replace").strip()
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        missing = last_words.startswith("ModuleNotFoundError")
        return _NOT_INSTALLED if missing else f"The OpenTelemetry exporter ended. {last_words}"

    def _take_report(self, after: int, problem: str) -> None:
        if problem:
            self._complain(problem)
        else:
            self._kernel.recorder.clear(_KEY)
            self._complained = False
        self._move(after)

    def _complain(self, text: str) -> None:
        """Once for an outage, however long it lasts and whatever else goes wrong meanwhile."""
        if not self._complained:
            self._complained = True
            self._kernel.recorder.alert(_KEY, text)
