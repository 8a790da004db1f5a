"""What kind of tool a call is for, from its name and the names of its arguments.

A wrong guess must err towards a kind that the gates judge, so any `command` is shell text unless
the tool is plainly a file editor.
"""

import functools
import os.path
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

from leverframe.core.errors import BadRequestError, LeverframeError
from leverframe.core.events import ToolCall, ToolKind
from leverframe.core.tools import ToolShape, expand_home
from leverframe.core.values import strings
from leverframe.hosts.python.names import (
    PATH_KEYS,
    RUNNERS,
    SCRIPT_KEYS,
    is_command,
    is_path,
    set_of,
    words_of,
)
from leverframe.hosts.python.scripts import Script, implied_script, shell_script
from leverframe.shell.patch import PATCH_PROGRAMS, changes_in

_SHELLS = set_of("bash sh zsh shell terminal powershell")
_FOLDER_KEYS = set_of("cwd workdir working_dir working_directory directory dir")
_LOOSE_PATH_KEYS = set_of("source src destination dest dst target name location")
"""They hold a path only in a tool that is about files."""
_DESTINATIONS = set_of("destination dest dst target to new")
_ATTACHMENTS = set_of("attachment attachments")
_URL_KEYS = set_of("url urls uri endpoint")
_CONTENT_KEYS = set_of("content contents text data body")
_EDIT_KEYS = set_of("old new edits diff patch replacement")
_FILE_KINDS: Mapping[ToolKind, frozenset[str]] = {
    "edit": set_of("edit editor replace patch append insert modify update memory"),
    "write": set_of("write create save put delete remove rm unlink move mv rename copy cp"),
    "search": set_of("search grep glob find list ls"),
    "read": set_of("read cat view open load show get"),
}
_SENDERS = set_of("fetch http web browse browser download upload curl send post email webhook")
_AGENTS = set_of("agent subagent delegate")
_NO_SCRIPT = Script()
_LONGEST_PATH = 4096


@dataclass(frozen=True, slots=True)
class Tool:
    """Declares what a tool does. An argument that is not named here is inferred."""

    kind: ToolKind
    command: str = ""
    """The argument that holds shell text, or a list of words."""
    paths: tuple[str, ...] = ()
    """The arguments that hold a path, or a list of them."""
    folder: str = ""
    """The argument that holds the folder to work in."""

    def __post_init__(self) -> None:
        if self.kind not in get_args(ToolKind):
            kinds = ", ".join(get_args(ToolKind))
            raise LeverframeError(f"There is no tool kind `{self.kind}`. Choose from: {kinds}.")
        if isinstance(self.paths, str):
            raise LeverframeError(f'`paths` names several arguments. Write ("{self.paths}",).')


@dataclass(frozen=True, slots=True)
class Shape(ToolShape):
    """Python tools take lists, and several arguments, where other hosts' take one text."""

    script: Script = _NO_SCRIPT
    paths: tuple[str, ...] = ()
    within: str = ""
    """The sole argument, if it is an object that holds all the others."""

    def problem(self, original: ToolCall, patched: ToolCall) -> str | None:
        if "" in patched.args and "" not in original.args:
            return "its command is worked out from its arguments, so patch those"
        if self.within and len(patched.args) > 1:
            return f"its arguments are inside `{self.within}`, so patch that"
        return ToolShape.problem(self, original, patched)

    def require_target(self, call: ToolCall) -> None:
        if self.kind == "shell" and not self.script.keys and any(strings(call.args)):
            raise BadRequestError(
                f"it is unclear which argument of {call.name} holds the command. Declare it: "
                f'kinds={{"{call.name}": Tool("shell", command="ARGUMENT")}}'
            )

    def _targets(self, args: Mapping[str, Any], cwd: str) -> tuple[str, tuple[str, ...]]:
        if self.within:
            args = inner if isinstance(inner := args.get(self.within), dict) else {}
        if self.kind == "shell":
            return self.script.text(args), ()
        named = [path for key in self.paths for path in strings(args.get(key))]
        named += self.names_paths(args) if self.names_paths else ()
        if self.kind == "fetch":  # Its `file` may be the content itself.
            named = [path for path in named if len(path) <= _LONGEST_PATH]
        if self.kind == "search" and not named:
            named = ["."]
        paths = (os.path.normpath(os.path.join(cwd, expand_home(path))) for path in named)
        return "", tuple(dict.fromkeys(paths))


def shape_of(name: str, args: Mapping[str, Any], declared: Tool | None = None) -> Shape:
    match [*args.items()]:
        case [(key, dict() as inner)] if not (is_command(key) or is_path(key)):
            if not (shape := shape_of(name, inner, declared)).within:
                return replace(shape, within=key)
    # Editors in Anthropic's style read, create or edit, as their `command` says.
    verb = args.get("command")
    verb = verb if verb in ("view", "create") else ""
    language = args.get("language") or args.get("lang")
    language = language[:20].lower() if isinstance(language, str) else ""
    return _shape(name, tuple(args), verb, language, declared)


@functools.lru_cache(maxsize=1024)
def _shape(
    name: str, keys: tuple[str, ...], verb: str, language: str, declared: Tool | None
) -> Shape:
    if name in PATCH_PROGRAMS and not (declared or any(map(is_path, keys))):
        return Shape("edit", names_paths=_patched_paths)
    script = None if declared and declared.command else implied_script(name, keys, language)
    tool = declared or Tool("shell" if script else _kind(name, words_of(name), keys, verb))
    if tool.kind == "shell":
        folder = tool.folder or next((key for key in keys if key.lower() in _FOLDER_KEYS), "")
        script = script or shell_script(keys, folder, tool.command)
        return Shape("shell", command=script.holder, folder=folder, script=script)
    paths = tool.paths
    if tool.kind in _FILE_KINDS and not paths:
        named = (key for key in keys if is_path(key) or key.lower() in _LOOSE_PATH_KEYS)
        # Where a move or a copy goes to comes last, in whatever order the model wrote them.
        paths = tuple(sorted(named, key=lambda key: not _DESTINATIONS.isdisjoint(words_of(key))))
    elif tool.kind == "fetch" and not paths:
        paths = tuple(key for key in keys if is_path(key) or key.lower() in _ATTACHMENTS)
    folder = tool.folder or ("cwd" if "cwd" in keys else "")
    return Shape(tool.kind, folder=folder, paths=paths)


def _patched_paths(args: Mapping[str, Any]) -> Iterator[str]:
    for text in strings(args):
        for change in changes_in(text):
            yield from change.paths


def _kind(name: str, words: list[str], keys: tuple[str, ...], verb: str) -> ToolKind:
    endings = {word for key in keys for word in words_of(key)[-1:]}
    about_files = any(map(is_path, keys)) or (
        not PATH_KEYS.isdisjoint(words) and not _LOOSE_PATH_KEYS.isdisjoint(endings)
    )
    named = next((kind for kind, verbs in _FILE_KINDS.items() if verbs.intersection(words)), None)
    if any(map(is_command, keys)) and not (about_files and named == "edit"):
        return "shell"
    if _SHELLS.intersection(words) and (words[-1] in _SHELLS or SCRIPT_KEYS & endings):
        return "shell"
    if words[-1:] in (["command"], ["cmd"]) and RUNNERS.intersection(words):
        return "shell"
    if name.startswith("mcp__") and not about_files:
        return "mcp"
    if _URL_KEYS & endings or _SENDERS.intersection(words):
        return "fetch"
    if about_files:
        if verb:
            return "read" if verb == "view" else "write"
        if named:
            return named
        if any(_EDIT_KEYS.intersection(words_of(key)) for key in keys):
            return "edit"
        return "write" if _CONTENT_KEYS & endings else "read"
    if {"grep", "glob"}.intersection(words):
        return "search"
    return "agent" if _AGENTS.intersection(words) else "other"
