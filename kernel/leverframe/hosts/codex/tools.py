"""Codex's tools as its hooks see them: their arguments, and the text of a result."""

from collections.abc import Mapping
from typing import Any

from leverframe.core.tools import UNKNOWN_TOOL, ToolShape
from leverframe.hosts.claude import tools as claude
from leverframe.hosts.payload import optional
from leverframe.shell.patch import paths_in

_MCP = ToolShape("mcp")
_SHAPES: Mapping[str, ToolShape] = {
    "Bash": ToolShape("shell", command="command", required={"command": str}),
    "apply_patch": ToolShape("edit", names_paths=paths_in("command"), required={"command": str}),
    "view_image": ToolShape("read", path="path", required={"path": str}),
    "spawn_agent": ToolShape("agent"),
    "read_mcp_resource": _MCP,
}

# Codex gives text, or an MCP result, which is one of the shapes that Claude Code's tools have.
text_of, media_of = claude.text_of, claude.media_of


def name_of(payload: Mapping[str, Any]) -> str:
    """For newer models, the tools for subagents have their namespace run into their names."""
    return optional(payload, "tool_name", "").removeprefix("collaboration")


def shape_of(tool: str) -> ToolShape:
    return _MCP if tool.startswith("mcp__") else _SHAPES.get(tool, UNKNOWN_TOOL)
