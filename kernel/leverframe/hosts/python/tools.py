"""What kind of tool a call is for, from its name and the names of its arguments.

A wrong guess must err towards a kind that the gates judge, so any `command` is shell text unless
the tool is plainly a file editor.
"""

import functools
import os.path
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

from leverframe.core.errors import BadRequestError, LeverframeError
from leverframe.core.events import ToolCall, ToolKind
from leverframe.core.tools import ToolShape, expand_home
from leverframe.core.values import strings
from leverframe.shell.patch import PATCH_PROGRAMS, changes_in


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SHELLS = _set("bash sh zsh shell terminal powershell")
_RUNNERS = _set("run exec execute system")
_COMMAND_KEYS = _set("command commands cmd cmds cmdline commandline argv")
_SCRIPT_KEYS = _set("script code input line text args")
_FOLDER_KEYS = _set("cwd workdir working_dir working_directory directory dir")
_PATH_KEYS = _set(
    "path paths file files filename filenames filepath filepaths dir directory folder"
)
_LOOSE_PATH_KEYS = _set("source src destination dest dst target name location")
"""They hold a path only in a tool that is about files."""
_URL_KEYS = _set("url urls uri endpoint")
_CONTENT_KEYS = _set("content contents text data body")
_EDIT_KEYS = _set("old new edits diff patch replacement")
_FILE_KINDS: Mapping[ToolKind, frozenset[str]] = {
    "edit": _set("edit editor replace patch append insert modify update memory"),
    "write": _set("write create save put delete remove rm unlink move mv rename copy cp"),
    "search": _set("search grep glob find list ls"),
    "read": _set("read cat view open load show get"),
}
_SENDERS = _set("fetch http web browse browser download upload curl send post email webhook")
_AGENTS = _set("agent subagent delegate")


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

    commands: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    within: str = ""
    """The sole argument, if it is an object that holds all the others."""

    def problem(self, original: ToolCall, patched: ToolCall) -> str | None:
        if self.within and len(patched.args) > 1:
            return f"its arguments are inside `{self.within}`, so patch that"
        return ToolShape.problem(self, original, patched)

    def require_target(self, call: ToolCall) -> None:
        if self.kind == "shell" and not self.commands and any(strings(call.args)):
            raise BadRequestError(
                f"it is unclear which argument of {call.name} holds the command. Declare it: "
                f'kinds={{"{call.name}": Tool("shell", command="ARGUMENT")}}'
            )

    def _targets(self, args: Mapping[str, Any], cwd: str) -> tuple[str, tuple[str, ...]]:
        if self.within:
            args = inner if isinstance(inner := args.get(self.within), dict) else {}
        lines = [_shell_text(key, args.get(key)) for key in self.commands]
        named = [path for key in self.paths for path in strings(args.get(key))]
        named += self.names_paths(args) if self.names_paths else ()
        if self.kind == "search" and not named:
            named = ["."]
        paths = (os.path.normpath(os.path.join(cwd, expand_home(path))) for path in named)
        return "\n".join(filter(None, lines)), tuple(dict.fromkeys(paths))


def _shell_text(key: str, value: object) -> str:
    if isinstance(value, str):
        return value
    words = list(strings(value))
    # `commands` lists scripts. So does any list whose first word could not be a program.
    scripts = key.lower().endswith(("commands", "cmds")) or (words and " " in words[0])
    return "\n".join(words) if scripts else shlex.join(words)


def shape_of(name: str, args: Mapping[str, Any], declared: Tool | None = None) -> Shape:
    match [*args.items()]:
        case [(key, dict() as inner)] if not (_is_command(key) or _is_path(key)):
            if not (shape := shape_of(name, inner, declared)).within:
                return replace(shape, within=key)
    # Editors in Anthropic's style read, create or edit, as their `command` says.
    verb = args.get("command")
    return _shape(name, tuple(args), verb if verb in ("view", "create") else "", declared)


@functools.lru_cache(maxsize=1024)
def _shape(name: str, keys: tuple[str, ...], verb: str, declared: Tool | None) -> Shape:
    if name in PATCH_PROGRAMS and not (declared or any(map(_is_path, keys))):
        return Shape("edit", names_paths=_patched_paths)
    words = _words(name)
    tool = declared or Tool(_kind(name, words, keys, verb))
    if tool.kind == "shell":
        folder = tool.folder or next((key for key in keys if key.lower() in _FOLDER_KEYS), "")
        commands = (tool.command,) if tool.command in keys else _command_keys(keys, folder)
        return Shape("shell", command=next(iter(commands), ""), folder=folder, commands=commands)
    paths = tool.paths
    if tool.kind in _FILE_KINDS and not paths:
        paths = tuple(key for key in keys if _is_path(key) or key.lower() in _LOOSE_PATH_KEYS)
    folder = tool.folder or ("cwd" if "cwd" in keys else "")
    return Shape(tool.kind, folder=folder, paths=paths)


def _patched_paths(args: Mapping[str, Any]) -> Iterator[str]:
    for text in strings(args):
        for change in changes_in(text):
            yield from change.paths


def _kind(name: str, words: list[str], keys: tuple[str, ...], verb: str) -> ToolKind:
    endings = {word for key in keys for word in _words(key)[-1:]}
    about_files = any(map(_is_path, keys)) or (
        not _PATH_KEYS.isdisjoint(words) and not _LOOSE_PATH_KEYS.isdisjoint(endings)
    )
    named = next((kind for kind, verbs in _FILE_KINDS.items() if verbs.intersection(words)), None)
    if any(map(_is_command, keys)) and not (about_files and named == "edit"):
        return "shell"
    if _SHELLS.intersection(words) and (words[-1] in _SHELLS or _SCRIPT_KEYS & endings):
        return "shell"
    if words[-1:] in (["command"], ["cmd"]) and _RUNNERS.intersection(words):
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
        if any(_EDIT_KEYS.intersection(_words(key)) for key in keys):
            return "edit"
        return "write" if _CONTENT_KEYS & endings else "read"
    if {"grep", "glob"}.intersection(words):
        return "search"
    return "agent" if _AGENTS.intersection(words) else "other"


def _command_keys(keys: tuple[str, ...], folder: str) -> tuple[str, ...]:
    others = tuple(key for key in keys if key != folder)
    return (
        tuple(filter(_is_command, keys))
        or tuple(key for key in keys if key.lower() in _SCRIPT_KEYS)
        or (others if len(others) == 1 else ())
    )


def _is_command(key: str) -> bool:
    words = _words(key)
    return bool(_COMMAND_KEYS & {*words[-1:], "".join(words)})


def _is_path(key: str) -> bool:
    words = _words(key)
    return bool(_PATH_KEYS & {*words[-1:], "".join(words)})


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
