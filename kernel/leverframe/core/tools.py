"""How a host's tool maps to the neutral `ToolCall`."""

import os.path
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from leverframe.core.errors import BadRequestError
from leverframe.core.events import ToolCall, ToolKind
from leverframe.core.values import freeze


def expand_home(path: str) -> str:
    """As hosts' file tools do it: `~name` is an ordinary name."""
    return os.path.expanduser(path) if path.partition("/")[0] == "~" else path


def _absolute(path: str, cwd: str) -> str:
    return os.path.normpath(os.path.join(cwd, expand_home(path)))


def _readings(path: str) -> tuple[str, ...]:
    """To some hosts `~` is a folder's name, so `~/..` leads back into the project."""
    climbs_out = path.startswith("~/") and os.path.normpath(path).partition("/")[0] != "~"
    return (path, f"./{path}") if climbs_out else (path,)


def _json_type(value: object) -> type:
    return float if type(value) is int else type(value)


@dataclass(frozen=True, slots=True)
class ToolShape:
    kind: ToolKind
    command: str = ""
    """The argument that holds shell text."""
    path: str = ""
    """The argument that holds a path."""
    names_paths: Callable[[Mapping[str, Any]], Iterable[str]] | None = None
    """Finds the paths of a tool that has several, such as those in a patch."""
    folder: str = ""
    """The argument that holds the folder to run in, if that can differ from the session's."""
    required: Mapping[str, type] = field(default_factory=dict)
    optional: Mapping[str, type] = field(default_factory=dict)

    def call(self, name: str, args: Mapping[str, Any], cwd: str, **fields: Any) -> ToolCall:
        """The neutral form of a call."""
        if self.folder and isinstance(folder := args.get(self.folder), str):
            cwd = _absolute(_readings(folder)[-1], cwd)
        command, paths = self._targets(args, cwd)
        return ToolCall(
            kind=self.kind, name=name, args=args, command=command, paths=paths, cwd=cwd, **fields
        )

    def with_args(self, call: ToolCall, args: Mapping[str, Any]) -> ToolCall:
        command, paths = self._targets(args, call.cwd)
        return replace(call, args=freeze(args), command=command, paths=paths)

    def require_target(self, call: ToolCall) -> None:
        """Refuse a call whose command or path is unreadable: no gate could judge it."""
        for key in (self.command, self.path):
            if key in self.required and not isinstance(call.args.get(key), str):
                raise BadRequestError(f"the {call.name} call has no text in `{key}`")

    def problem(self, original: ToolCall, patched: ToolCall) -> str | None:
        """How the patches broke the tool's schema, if they did."""
        if self.folder and patched.args.get(self.folder) != original.args.get(self.folder):
            return f"`{self.folder}` cannot be changed"
        for key in self.required:
            if key in original.args and key not in patched.args:
                return f"`{key}` is required"
        for key, value in patched.args.items():
            before = original.args.get(key)
            wanted = self.required.get(key) or self.optional.get(key) or _json_type(before)
            if value is not before and wanted not in (type(None), _json_type(value)):
                return f"`{key}` has the wrong type ({type(value).__name__})"
        return None

    def _targets(self, args: Mapping[str, Any], cwd: str) -> tuple[str, tuple[str, ...]]:
        command = args.get(self.command) if self.command else None
        named = [args.get(self.path, ".")] if self.path else []
        named += self.names_paths(args) if self.names_paths else ()
        texts = (path for path in named if isinstance(path, str))
        paths = (_absolute(each, cwd) for path in texts for each in _readings(path))
        return command if isinstance(command, str) else "", tuple(dict.fromkeys(paths))


UNKNOWN_TOOL = ToolShape("other")
