"""Gemini CLI's tools: their arguments, and where the text of a result is."""

import os.path
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from leverframe.core.tools import UNKNOWN_TOOL, ToolShape
from leverframe.core.values import FrozenDict, strings
from leverframe.hosts.payload import medium, optional

_WRAPPED = re.compile(r"(<untrusted_context[^>\n]*>\n)(.*)(\n</untrusted_context>)", re.DOTALL)
# What follows a command's output. Its process group differs on each run, which would hide a loop.
_GROUP = re.compile(r"\nProcess Group PGID: \d+\Z")
_FAILURE = re.compile(
    r"\n(?:Exit Code: -?\d+|Signal: \w+)(?:\nBackground PIDs: [\d, ]+)?\Z"
    r"|\ACommand (?:was (?:automatically )?cancelled|injection detected)"
)
_MAX_DECODINGS = 4


def _as_resolved(key: str) -> Callable[[Mapping[str, Any]], Iterator[str]]:
    """Gemini CLI decodes `%2e`, drops NULs, and drops a leading `@` if no such file is there."""

    def paths(args: Mapping[str, Any]) -> Iterator[str]:
        path = optional(args, key, ".").replace("\0", "")
        bare = [path[1:].lstrip("/\\")] if path.startswith("@") else []
        for spelling in (path, *bare):
            yield spelling
            # It decodes a path that it has made absolute, and some of its tools do so again.
            for _ in range(_MAX_DECODINGS if "%" in spelling else 0):
                yield (spelling := unquote(os.path.join(".", spelling)))

    return paths


def _memory_file(args: Mapping[str, Any]) -> Iterator[str]:
    yield "GEMINI.md" if args.get("scope") == "project" else "~/.gemini/GEMINI.md"


_FILE: dict[str, Any] = {"path": "file_path", "names_paths": _as_resolved("file_path")}
_SEARCH = ToolShape(
    "search", path="dir_path", names_paths=_as_resolved("dir_path"), optional={"dir_path": str}
)
_MCP = ToolShape("mcp")
_SHAPES: Mapping[str, ToolShape] = {
    "run_shell_command": ToolShape(
        "shell",
        command="command",
        folder="dir_path",
        required={"command": str},
        optional={"description": str, "is_background": bool},
    ),
    "read_file": ToolShape(
        "read",
        **_FILE,
        required={"file_path": str},
        optional={"start_line": float, "end_line": float},
    ),
    "read_many_files": ToolShape(
        "read", names_paths=lambda args: strings(args.get("include")), required={"include": tuple}
    ),
    "write_file": ToolShape("write", **_FILE, required={"file_path": str, "content": str}),
    "replace": ToolShape(
        "edit",
        **_FILE,
        required={"file_path": str, "old_string": str, "new_string": str},
        optional={"allow_multiple": bool},
    ),
    # Releases that have it append to a file of memories.
    "save_memory": ToolShape("edit", names_paths=_memory_file, required={"fact": str}),
    "glob": _SEARCH,
    "grep_search": _SEARCH,
    "list_directory": _SEARCH,
    "web_fetch": ToolShape("fetch", optional={"prompt": str, "url": str}),
    "google_web_search": ToolShape("fetch", required={"query": str}),
    "invoke_agent": ToolShape("agent", required={"agent_name": str, "prompt": str}),
    "read_mcp_resource": _MCP,
}


def name_of(payload: Mapping[str, Any]) -> str:
    """An MCP tool is named as on other hosts, since Gemini CLI's name hides where it divides."""
    match payload.get("mcp_context"):
        case {"server_name": str(server), "tool_name": str(tool)}:
            return f"mcp__{server}__{tool}"
    return optional(payload, "tool_name", "")


def shape_of(tool: str) -> ToolShape:
    return _MCP if tool.startswith("mcp_") else _SHAPES.get(tool, UNKNOWN_TOOL)


def result_of(tool: str, response: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `ToolResult`. Of an error, the model reads only the message."""
    if error := error_of(response):
        return {"text": error, "ok": False}
    texts = (found[2] if (found := _WRAPPED.fullmatch(each)) else each for each in _texts(response))
    text, is_shell = "\n".join(texts), shape_of(tool).kind == "shell"
    if is_shell:
        text = _GROUP.sub("", text).removeprefix("Output: ")
    inline = (optional(part, "inlineData", FrozenDict()) for part in _parts(response))
    media = tuple(medium(each.get("mimeType"), each.get("data")) for each in inline if each)
    return {"text": text, "ok": not (is_shell and _FAILURE.search(text)), "media": media}


def error_of(response: Mapping[str, Any]) -> str:
    return optional(optional(response, "error", FrozenDict()), "message", "")


def wrapped_as(response: Mapping[str, Any], text: str) -> str:
    """Gemini CLI marks what the model must not obey, and other text in its place is no safer."""
    if found := next(filter(None, map(_WRAPPED.match, _texts(response))), None):
        return (
            found[1] + text.replace("</untrusted_context>", "&lt;/untrusted_context&gt;") + found[3]
        )
    return text


def _parts(response: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    content = response.get("llmContent")
    for part in content if isinstance(content, tuple) else (content,):
        yield part if isinstance(part, dict) else {"text": part}


def _texts(response: Mapping[str, Any]) -> Iterator[str]:
    return strings([part for part in _parts(response) if "inlineData" not in part])
