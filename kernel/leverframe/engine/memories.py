"""Telling when a call changes what an agent will remember in later sessions."""

import os
import re
from collections.abc import Iterator

from leverframe.core.events import MemoryWrite, ToolCall
from leverframe.core.tools import expand_home
from leverframe.core.values import strings
from leverframe.shell import Command, Shell, ShellError, absolute, display, files_changed, patch_of

_MEMORY = re.compile(
    r"/(claude|agents|gemini)(\.local|\.override)?\.md$|/\.claude/rules(/|$)|/memory-bank/"
    r"|/\.(claude|codex|gemini|serena)/(.*/)?(agent-)?memor(y|ies)(-local)?(/|$)",
    re.IGNORECASE,
)
_HINTS = (".md", "memor", ".claude")
_CODE_WRITES = re.compile(r"""write|append|["'][wa]\+?["']""", re.IGNORECASE)
_TOOL_WRITES = re.compile(r"write|edit|create|append|replace|insert|update|patch|move")
_NOT_WRITTEN = ("old", "instruction", "scope")
_PATH_KEY = re.compile(r"path|file_?name|destination", re.IGNORECASE)


def memory_write(call: ToolCall) -> MemoryWrite | None:
    writes = [(path, text) for path, text in _writes(call) if _MEMORY.search(path)]
    if not writes:
        return None
    paths, texts = (tuple(dict.fromkeys(column)) for column in zip(*writes, strict=True))
    return MemoryWrite(
        call=call, path=paths[0], paths=paths, text="\n".join(texts) if all(texts) else ""
    )


def _writes(call: ToolCall) -> Iterator[tuple[str, str]]:
    """Paths that may be memory, each with the new text as far as the call shows it."""
    if call.kind == "shell":
        about = f"{call.command} {call.cwd}".lower()
        if any(hint in about for hint in _HINTS):
            yield from _shell_writes(call)
        return
    paths: list[str] = []
    added = _added_by_patch(call)
    if call.kind in ("write", "edit"):
        paths += call.paths
    elif call.kind == "mcp" and _TOOL_WRITES.search(call.name):
        named = strings([value for key, value in call.args.items() if _PATH_KEY.search(key)])
        paths += (absolute(expand_home(path), call.cwd) for path in named)
    for path in paths:
        real = os.path.realpath(path) if os.path.islink(path) else path
        if _MEMORY.search(real) or _MEMORY.search(real := path):
            yield real, added.get(path, "") if added else "\n".join(_new_text(call.args))


def _added_by_patch(source: ToolCall | Command) -> dict[str, str]:
    """A move brings along text that the patch does not show."""
    added: dict[str, str] = {}
    for change in patch_of(source):
        gained = "" if change.moved_to else change.added
        added[change.path] = "\n".join(filter(None, (added.get(change.path), gained)))
    return added


def _new_text(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            if not (key.startswith(_NOT_WRITTEN) or _PATH_KEY.search(key)):
                yield from _new_text(item)
    elif isinstance(value, tuple):
        for item in value:
            yield from _new_text(item)
    elif isinstance(value, str):
        yield value


def _shell_writes(call: ToolCall) -> Iterator[tuple[str, str]]:
    def named_in(text: str, cwd: str) -> Iterator[tuple[str, str]]:
        return ((absolute(os.path.expanduser(name), cwd), "") for name in _named(text))

    try:
        commands = Shell(home=os.path.expanduser("~")).commands(call.command, call.cwd)
    except ShellError:
        yield from named_in(call.command, call.cwd)
        return
    for command in commands:
        stdin = command.stdin if command.program in (">", ">>", "tee") else None
        text = stdin if stdin and stdin.known else ""
        added = _added_by_patch(command)
        yield from ((display(path), added.get(path, text)) for path in files_changed(command))
        if command.code and not command.wraps and _CODE_WRITES.search(command.code):
            yield from named_in(command.code, command.cwd)


def _named(text: str) -> Iterator[str]:
    return (word for word in re.findall(r"[\w./~-]+", text) if _MEMORY.search(f"/{word}"))
