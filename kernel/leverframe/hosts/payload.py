"""Reading a hook's payload, in what the agent programs have in common."""

import re
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from leverframe.core.errors import BadRequestError
from leverframe.core.events import ToolCall
from leverframe.core.tools import ToolShape
from leverframe.core.usage import MAX_COUNT
from leverframe.core.values import FrozenDict

T = TypeVar("T")

# What a host submits by itself opens with a tag like these.
MACHINE_PROMPT = re.compile(r"\s*<(?:[a-z]+(?:[-_][a-z]+)+|channel|tick)[\s>]")
# Their payloads look alike, but each host names its transcripts in its own way.
_TRANSCRIPT = re.compile(
    r"(?:(?P<codex>/rollout-\d{4}-[^/]+)|(?P<gemini>/chats/session-\d{4}-[^/]+)"
    r"|(?P<claude>/projects/[^/]+/[-0-9a-f]{36}))\.jsonl?\Z"
)


def heading(payload: Mapping[str, Any], host: str) -> tuple[str, str]:
    """The event's name and its session.

    Hosts import each other's hooks, and would take a refusal in another's words for a pass.
    """
    found = _TRANSCRIPT.search(optional(payload, "transcript_path", "")[-400:])
    if found and (sender := found.lastgroup) != host:
        raise BadRequestError(
            f"{sender} ran a hook entry that was made for {host}. Remove that entry from "
            f"{sender}'s settings, and run `leverframe connect {sender}`"
        )
    return required(payload, "hook_event_name", str), required(payload, "session_id", str)


def require_judgeable(call: ToolCall, shape: ToolShape, payload: Mapping[str, Any]) -> None:
    required(payload, "tool_name", str)
    required(payload, "tool_input", dict)
    if not required(payload, "cwd", str).startswith("/"):
        raise BadRequestError("`cwd` is not an absolute path")
    shape.require_target(call)


def rest_of(payload: Mapping[str, Any], mapped: Collection[str]) -> FrozenDict:
    return FrozenDict({key: value for key, value in payload.items() if key not in mapped})


def medium(kind: object, base64: object) -> Mapping[str, Any]:
    """An entry of `ToolResult.media`."""
    return FrozenDict(type=str(kind), bytes=len(str(base64).rstrip("=")) * 3 // 4)


def count(payload: Mapping[str, Any], key: str) -> int:
    value = payload.get(key)
    return value if type(value) is int and 0 <= value <= MAX_COUNT else 0


def number(payload: Mapping[str, Any], key: str) -> Any:
    value: Any = payload.get(key)
    return value if type(value) in (int, float) and 0 <= value <= MAX_COUNT else None


def optional(payload: Mapping[str, Any], key: str, default: T) -> T:
    value = payload.get(key)
    return value if isinstance(value, type(default)) else default


def required(payload: Mapping[str, Any], key: str, kind: type[T], may_be_empty: bool = False) -> T:
    value = payload.get(key)
    if not isinstance(value, kind) or (value == "" and not may_be_empty):
        raise BadRequestError(
            f"`{key}` is missing or is not {'text' if kind is str else 'an object'}"
        )
    return value
