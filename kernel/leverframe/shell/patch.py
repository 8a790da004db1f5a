"""The patch format of `apply_patch`, which agents use both as a tool and as a command."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from leverframe.core.events import ToolCall
from leverframe.core.values import strings
from leverframe.shell.commands import Command
from leverframe.shell.words import absolute

PATCH_PROGRAMS = ("apply_patch", "applypatch")

Action = Literal["add", "update", "delete"]

_ACTIONS: dict[str, Action] = {"Add": "add", "Update": "update", "Delete": "delete"}
# Hosts differ in the spaces that they allow, so whatever one of them could take for a header is.
_HEADER = re.compile(r"^[^\S\n]*\*\*\* (Add|Update|Delete) File:(.*)", re.MULTILINE)
_MOVE = re.compile(r"^[^\S\n]*\*\*\* Move to:(.*)", re.MULTILINE)
_ADDED = re.compile(r"^\+(.*)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class FileChange:
    """One file's part of a patch. To `add` replaces any file that is there."""

    action: Action
    path: str
    moved_to: str
    added: str
    """The lines that it gains."""

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path, self.moved_to) if self.moved_to else (self.path,)


def patch_of(source: ToolCall | Command) -> list[FileChange]:
    """What a call or command of `apply_patch` changes, with absolute paths. Others have none."""
    if isinstance(source, ToolCall):
        texts = list(strings(source.args)) if source.name in PATCH_PROGRAMS else []
    else:
        texts = [*source.arguments, source.stdin or ""] if source.program in PATCH_PROGRAMS else []
    return [change for text in texts for change in changes_in(text, source.cwd)]


def paths_in(key: str) -> Callable[[Mapping[str, Any]], list[str]]:
    """For the `ToolShape` of a tool whose argument `key` is a patch."""
    return lambda args: [path for change in changes_in(str(args.get(key))) for path in change.paths]


def changes_in(patch: str, cwd: str = "") -> Iterator[FileChange]:
    """Without a `cwd`, paths stay as they are written."""

    def path(name: str) -> str:
        return absolute(name.strip(), cwd) if cwd else name.strip()

    _, *parts = _HEADER.split(patch)
    for action, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        move = _MOVE.search(body)
        added = "\n".join(_ADDED.findall(body))
        yield FileChange(_ACTIONS[action], path(name), path(move[1]) if move else "", added)
