"""An event as Claude Code would send it to a handler, whichever host it came from."""

from collections.abc import Mapping
from typing import Any

from leverframe.core import events
from leverframe.core.arrival import Arrival
from leverframe.core.events import Event, ToolCall, ToolResult
from leverframe.core.session import Session
from leverframe.hosts.claude.tools import text_of, with_text
from leverframe.plugins.claude.matching import subject, tool_name

# Claude Code's names for the arguments of file tools, and those of other hosts.
_ARGUMENTS = {
    "old_string": ("oldString", "oldText"),
    "new_string": ("newString", "newText"),
    "replace_all": ("replaceAll",),
}


def payload_for(name: str, event: Event, arrival: Arrival, session: Session) -> dict[str, Any]:
    """A handler sees what the hooks before it have patched, as any hook does."""
    if arrival.host == "claude":
        return dict(arrival.native) | _patched(event, arrival)
    common = {
        "session_id": arrival.session,
        "transcript_path": "",
        "cwd": event.tool.cwd if event.tool else arrival.cwd,
        "hook_event_name": name,
        "permission_mode": "default",
    }
    agent = {"agent_id": arrival.agent} if arrival.agent else {}
    continued = bool(session.forced_turns.get(arrival.agent))
    return {**event.extra, **common, **agent, **_own_fields(name, event, continued)}


def patch_for(updated: Mapping[str, Any], call: ToolCall, arrival: Arrival) -> dict[str, Any]:
    """The `args` patch for an `updatedInput`, which stands for the whole input."""
    if arrival.host == "claude":
        return dict.fromkeys(call.args) | dict(updated)
    theirs = {"command": arrival.shape.command, "file_path": arrival.shape.path}
    theirs |= {ours: key for ours, keys in _ARGUMENTS.items() for key in keys if key in call.args}
    shown = _input(call)
    changed = {key: value for key, value in updated.items() if shown.get(key) != value}
    return {theirs.get(key) or key: value for key, value in changed.items()}


def _patched(event: Event, arrival: Arrival) -> dict[str, Any]:
    if isinstance(event, ToolCall):
        return {"tool_input": event.args}
    if not isinstance(event, ToolResult) or event == arrival.event:
        return {}
    if not event.ok:
        return {"error": event.text}
    response = arrival.native.get("tool_response")
    if text_of(event.call.name, response) == event.text:
        return {}
    return {"tool_response": with_text(event.call.name, response, event.text) or event.text}


def _own_fields(name: str, event: Event, continued: bool) -> dict[str, Any]:
    match event:
        case ToolCall():
            return _call(event)
        case ToolResult():
            return _result(event)
        case events.ToolBatch():
            return {"tool_calls": [*map(_result, event.results)]}
        case events.Prompt():
            return {"prompt": event.text}
        case events.Completion():
            return {"last_assistant_message": event.text, "stop_hook_active": continued}
        case events.Start() | events.Compaction() if name != "PreCompact":
            field = "agent_type" if name == "SubagentStart" else "source"
            return {field: subject(event, field)}
        case events.Compaction():
            return {"trigger": event.trigger, "custom_instructions": event.constraints}
        case events.Task():
            return {"task_id": event.id, "task_subject": event.text}
        case events.ConfigChange():
            return {"source": event.source, "file_path": event.path}
    field = {"SessionEnd": "reason", "StopFailure": "error"}.get(name, "message")
    return {field: event.text} if isinstance(event, events.Notice) else {}


def _call(call: ToolCall) -> dict[str, Any]:
    return {"tool_name": tool_name(call), "tool_input": _input(call), "tool_use_id": call.id}


def _input(call: ToolCall) -> dict[str, Any]:
    args = dict(call.args)
    args |= {ours: args[key] for ours, keys in _ARGUMENTS.items() for key in keys if key in args}
    if call.kind == "shell":
        args["command"] = call.command
    elif call.kind in ("read", "write", "edit") and call.paths:
        args["file_path"] = call.paths[0]
    return args


def _result(result: ToolResult) -> dict[str, Any]:
    call, text = result.call, result.text
    if not result.ok:
        return _call(call) | {"error": text}
    responses: dict[str, Any] = {
        "shell": {"stdout": text, "stderr": "", "interrupted": False},
        "read": {"type": "text", "file": {"filePath": call.subject, "content": text}},
    }
    return _call(call) | {"tool_response": responses.get(call.kind, text)}
