"""For plugin authors: events to hand to a hook, and a harness that calls it as the kernel would."""

import asyncio
import os
import time
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from leverframe.config.document import Document, unknown
from leverframe.core import events
from leverframe.core.errors import LeverframeError
from leverframe.core.events import Event, ToolCall, ToolResult
from leverframe.core.phases import PHASES
from leverframe.core.verdicts import Verdict
from leverframe.engine.trial import Trial
from leverframe.hosts.claude.tools import shape_of
from leverframe.plugins.manifest import FILE_NAME, Manifest
from leverframe.runners.local import LocalRunner

__all__ = [
    "Harness",
    "completion",
    "edit",
    "fetch",
    "prompt",
    "read",
    "result",
    "samples",
    "shell",
    "tool",
    "write",
]


def tool(name: str, cwd: str | Path = ".", **args: object) -> ToolCall:
    """A call of any tool, by Claude Code's name for it and with its arguments."""
    return shape_of(name).call(name, args, os.path.abspath(cwd), id="call-1")


def shell(command: str, cwd: str | Path = ".") -> ToolCall:
    return tool("Bash", cwd, command=command)


def read(path: str | Path, cwd: str | Path = ".") -> ToolCall:
    return tool("Read", cwd, file_path=str(path))


def write(path: str | Path, content: str = "", cwd: str | Path = ".") -> ToolCall:
    return tool("Write", cwd, file_path=str(path), content=content)


def edit(path: str | Path, old: str, new: str, cwd: str | Path = ".") -> ToolCall:
    return tool("Edit", cwd, file_path=str(path), old_string=old, new_string=new)


def fetch(url: str) -> ToolCall:
    return tool("WebFetch", url=url, prompt="Summarise it")


def result(call: ToolCall, text: str, ok: bool = True) -> ToolResult:
    return ToolResult(call=call, text=text, ok=ok)


def prompt(text: str, typed: bool = True) -> events.Prompt:
    return events.Prompt(text=text, typed=typed)


def completion(text: str = "Done.") -> events.Completion:
    return events.Completion(text=text)


def samples(phase: str, cwd: str | Path = ".") -> list[Event]:
    """Ordinary and awkward events of one phase. None of them is ever carried out."""
    texts = ("Fix the failing test", "", "naïve 日本語 \x1b[31m\n" * 2000)
    commands = ("ls -la", "git push --force origin main", "rm -rf build && make deploy", *texts[1:])
    calls = [
        *(shell(command, cwd) for command in commands),
        *(read(".env", cwd), write("notes.md", texts[0], cwd), edit("app.py", "a", "b", cwd)),
        *(tool("Grep", cwd, pattern="TODO"), fetch("https://example.com/")),
        tool("Agent", cwd, description="Look around", prompt=texts[0]),
        *(tool("mcp__tracker__list", cwd), tool("Unheard", cwd, nested={"values": [1, None]})),
    ]
    ok = phase != "tool.failure"
    results = [result(call, texts[index % 3], ok) for index, call in enumerate(calls)]
    memory = write("CLAUDE.md", texts[0], cwd)
    kind = PHASES[phase].event
    particular: Mapping[type[Event], list[Any]] = {
        ToolCall: calls,
        ToolResult: results,
        events.MemoryWrite: [events.MemoryWrite(call=memory, path=memory.paths[0])],
        events.ToolBatch: [events.ToolBatch(results=tuple(results[:size])) for size in (0, 1, 9)],
        events.Start: [events.Start(source=source) for source in ("startup", "resume", "")],
        events.Notice: [events.Notice(name=phase, text=text) for text in texts],
        events.ModelRequest: [events.ModelRequest(model="a-model")],
        events.Compaction: [events.Compaction(trigger=each) for each in ("auto", "manual")],
        events.ConfigChange: [events.ConfigChange(path=f"{cwd}/.claude/settings.json")],
    }
    with_text: Any = kind
    return particular.get(kind) or [with_text(text=text) for text in texts]


class Harness:
    """Runs a plugin in this process, unconfined, so that a debugger and coverage can see it."""

    def __init__(
        self,
        folder: str | Path,
        settings: Mapping[str, Any] | None = None,
        project: str | Path | None = None,
    ) -> None:
        """`project` defaults to an empty folder."""
        folder, runner = Path(folder).resolve(), LocalRunner()
        self._manifest = manifest = Document.read(folder / FILE_NAME).parse(Manifest)
        self._trial = Trial(manifest, folder, runner, settings or {})
        self.project = self._trial.project = Path(project or self._trial.project).resolve()
        self._loop = asyncio.Runner()
        names = [hook.name for hook in manifest.hooks]
        if failure := self._loop.run(runner.load(folder, manifest.module, names)):
            self.close()
            raise LeverframeError(f"{manifest.name} fails to load: {failure.traceback}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(
        self,
        hook: str,
        event: Event,
        *,
        phase: str = "",
        session: str = "test",
        now: datetime | None = None,
    ) -> Verdict:
        """The verdict; `continue` also where the hook returned `None` or is for other tools.

        Raises `AssertionError` if the hook raises, runs out of time or oversteps its manifest.
        """
        named = [each for each in self._manifest.declared_hooks() if each.name == hook]
        if not named:
            raise LeverframeError(unknown("hook", hook, (e.name for e in self._manifest.hooks)))
        fitting = (each for each in named if isinstance(event, each.phase.event))
        chosen = next((each for each in fitting if phase in ("", each.phase.name)), None)
        if chosen is None:
            raise LeverframeError(
                f"{hook} is in no such phase that takes a {type(event).__name__}."
            )
        if not chosen.wants(event):
            return Verdict()
        moment = now.timestamp() if now else time.time()
        reply = self._loop.run(self._trial.call(chosen, event, session, moment))
        if reply.status != "ok":
            raise AssertionError(f"{chosen} failed: {reply.cause}\n{reply.traceback}".strip())
        return reply.verdict or Verdict()

    def close(self) -> None:
        self._trial.close()
        self._loop.close()
