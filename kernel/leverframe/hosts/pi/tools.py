"""Pi's tools: their arguments, and the paths that those can mean."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from leverframe.core.tools import UNKNOWN_TOOL, ToolShape

_ODD_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
# A command that is cut off has no `details`, and only this says where its output is.
_SAVED = re.compile(r"Full output: (/[^\n]*/pi-(?:bash|powershell)-[\w-]+\.log)\]\n\n[^\n]*\Z")


def _other_spellings(args: Mapping[str, Any]) -> Iterator[str]:
    """Pi takes a URL, tries plain spaces for odd ones, and in some versions drops a leading `@`."""
    if isinstance(path := args.get("path"), str):
        for spelling in (path, _ODD_SPACE.sub(" ", path)):
            yield spelling
            yield (bare := spelling.removeprefix("@"))
            if bare.startswith("file://"):
                yield unquote(urlsplit(bare.replace("[", "%5B").replace("]", "%5D")).path)


def _on_a_path(kind: Any, required: Mapping[str, type], **optional: type) -> ToolShape:
    return ToolShape(
        kind, path="path", names_paths=_other_spellings, required=required, optional=optional
    )


SHELL = ToolShape(
    "shell", command="command", required={"command": str}, optional={"timeout": float}
)
_SEARCH = _on_a_path("search", {"pattern": str}, path=str, limit=float)
_MCP = ToolShape("mcp")
_SHAPES: Mapping[str, ToolShape] = {
    "bash": SHELL,
    "powershell": SHELL,
    "read": _on_a_path("read", {"path": str}, offset=float, limit=float),
    "write": _on_a_path("write", {"path": str, "content": str}),
    "edit": _on_a_path("edit", {"path": str, "edits": tuple}),
    "grep": _SEARCH,
    "find": _SEARCH,
    "ls": _on_a_path("search", {}, path=str, limit=float),
    "read_mcp_resource": _MCP,
}


def shape_of(tool: str) -> ToolShape:
    return _MCP if tool.startswith("mcp__") else _SHAPES.get(tool, UNKNOWN_TOOL)


def saved_path(tool: str, result: Mapping[str, Any], text: str) -> str:
    """Where the whole of an oversized result is. Only the host's own tools are believed."""
    if shape_of(tool) is not SHELL:
        return ""
    match result:
        case {"details": {"fullOutputPath": str(path)}} if path.startswith("/"):
            return path
    found = _SAVED.search(text[-2000:])
    return found[1] if found else ""
