"""OpenCode's tools: their arguments, and the paths that those name."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from leverframe.core.tools import UNKNOWN_TOOL, ToolShape
from leverframe.shell.patch import paths_in


def _on_a_path(kind: Any, key: str, required: Mapping[str, type], **optional: type) -> ToolShape:
    return ToolShape(kind, path=key, required=required, optional=optional)


_FILE = {"filePath": str}
_SEARCH = _on_a_path("search", "path", {"pattern": str}, path=str, include=str)
_MCP = ToolShape("mcp")
_SHAPES: Mapping[str, ToolShape] = {
    "bash": ToolShape(
        "shell",
        command="command",
        folder="workdir",
        required={"command": str},
        optional={"description": str, "timeout": float},
    ),
    "read": _on_a_path("read", "filePath", _FILE, offset=float, limit=float),
    "write": _on_a_path("write", "filePath", _FILE | {"content": str}),
    "edit": _on_a_path(
        "edit", "filePath", _FILE | {"oldString": str, "newString": str}, replaceAll=bool
    ),
    "multiedit": _on_a_path("edit", "filePath", _FILE | {"edits": tuple}),
    "apply_patch": ToolShape(
        "edit", names_paths=paths_in("patchText"), required={"patchText": str}
    ),
    "glob": _SEARCH,
    "grep": _SEARCH,
    "list": _on_a_path("search", "path", {}, path=str),
    "webfetch": ToolShape("fetch", required={"url": str}),
    "websearch": ToolShape("fetch", required={"query": str}),
    "task": ToolShape("agent", required={"description": str, "prompt": str}),
    "read_mcp_resource": _MCP,
}


def shape_of(tool: str, servers: Iterable[object] = ()) -> ToolShape:
    """Only its name tells an MCP tool from a plugin's: it begins with that of its server."""
    if tool in _SHAPES:
        return _SHAPES[tool]
    prefixes = tuple(re.sub(r"[^a-zA-Z0-9_-]", "_", str(name)) + "_" for name in servers)
    return _MCP if tool.startswith(prefixes) else UNKNOWN_TOOL
