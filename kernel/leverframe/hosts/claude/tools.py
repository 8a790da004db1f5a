"""Claude Code's tools: their arguments, and where the text of a result is."""

import os.path
from collections.abc import Mapping
from typing import Any

from leverframe.core.tools import UNKNOWN_TOOL, ToolShape
from leverframe.core.values import strings
from leverframe.hosts.payload import medium

_SHELL = ToolShape(
    "shell",
    command="command",
    required={"command": str},
    optional={"description": str, "timeout": float, "run_in_background": bool},
)
_SEARCH = ToolShape("search", path="path", required={"pattern": str}, optional={"path": str})
_AGENT = ToolShape("agent", required={"description": str, "prompt": str})
_MCP = ToolShape("mcp")
_SHAPES: Mapping[str, ToolShape] = {
    "Bash": _SHELL,
    "PowerShell": _SHELL,
    "Monitor": ToolShape("shell", command="command", optional={"command": str}),
    "Read": ToolShape(
        "read",
        path="file_path",
        required={"file_path": str},
        optional={"offset": float, "limit": float},
    ),
    "Write": ToolShape("write", path="file_path", required={"file_path": str, "content": str}),
    "Edit": ToolShape(
        "edit",
        path="file_path",
        required={"file_path": str, "old_string": str, "new_string": str},
        optional={"replace_all": bool},
    ),
    "MultiEdit": ToolShape("edit", path="file_path", required={"file_path": str, "edits": tuple}),
    "NotebookEdit": ToolShape(
        "edit", path="notebook_path", required={"notebook_path": str, "new_source": str}
    ),
    "Glob": _SEARCH,
    "Grep": _SEARCH,
    "WebFetch": ToolShape("fetch", required={"url": str, "prompt": str}),
    "WebSearch": ToolShape("fetch", required={"query": str}),
    "Agent": _AGENT,
    "Task": _AGENT,
}


def shape_of(tool: str) -> ToolShape:
    return _MCP if tool.startswith("mcp__") else _SHAPES.get(tool, UNKNOWN_TOOL)


def text_of(tool: str, response: Any) -> str:
    """What the model reads of a result. For an unfamiliar shape, every string in it."""
    match response:
        case {"stdout": str(out), "stderr": str(err)}:
            parts = [out, err]
        case {"file": {"content": str(text)}} | {"content": str(text), "numFiles": _}:
            parts = [text]
        case {"filenames": [*names]}:
            parts = list(strings(names))
        case {"type": "image" | "pdf"}:
            parts = []
        case {"filePath": str(path)} if shape_of(tool).kind in ("write", "edit"):
            parts = [path]
        case {"content": [*blocks]} | [*blocks]:
            parts = [text for block in blocks if not _is_media(block) for text in _words(block)]
        case {"result": str(text)}:
            parts = [text]
        case _:
            parts = list(strings(response))
    return "\n".join(filter(None, parts))


def saved_path(tool: str, response: Any) -> str:
    """Where the whole of an oversized result is. Only the host's own tools are believed."""
    match response:
        case {"persistedOutputPath": str(path)} if shape_of(tool).kind == "shell":
            return path if os.path.isabs(path) else ""
    return ""


def media_of(response: Any) -> tuple[Mapping[str, Any], ...]:
    match response:
        case {"type": "image" | "pdf", "file": {"base64": str(data)} as file}:
            return (medium(file.get("type", response["type"]), data),)
        case {"content": [*blocks]} | [*blocks]:
            return tuple(_block_medium(block) for block in blocks if _is_media(block))
    return ()


def _block_medium(block: Mapping[str, Any]) -> Mapping[str, Any]:
    """The Messages API nests the data under `source`, and MCP does not."""
    source = block["source"] if isinstance(block.get("source"), dict) else block
    kind = source.get("media_type") or source.get("mimeType") or block["type"]
    return medium(kind, source.get("data", ""))


def with_text(tool: str, response: Any, text: str) -> Any:
    """The result with other text, or `None` if its shape has no place for that.

    Claude Code ignores a replacement that lacks the original's shape.
    """
    blocks = [{"type": "text", "text": text}]
    match response:
        case _ if shape_of(tool).kind == "mcp":
            return blocks
        case str():
            return text
        case {"stdout": str(), "stderr": str()}:
            return response | {"stdout": text, "stderr": ""}
        case {"file": {"content": str()} as file}:
            return response | {"file": {**file, "content": text}}
        case {"file": {}}:
            lines = text.count("\n") + 1
            file = {"filePath": response["file"].get("filePath", ""), "content": text}
            return {
                "type": "text",
                "file": file | {"numLines": lines, "startLine": 1, "totalLines": lines},
            }
        case {"content": str(), "numFiles": _}:
            return response | {"content": text}
        case {"filenames": [*_]}:
            return response | {"filenames": text.splitlines()}
        case {"content": [*_]}:
            return response | {"content": blocks}
        case {"result": str()}:
            return response | {"result": text}
    return None


def _is_media(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") in ("image", "audio", "document")


def _words(block: object) -> list[str]:
    is_text = isinstance(block, dict) and block.get("type") == "text"
    return list(strings(block.get("text") if isinstance(block, dict) and is_text else block))
