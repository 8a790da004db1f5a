"""From an event that carrier.mjs sends to an arrival."""

import os.path
from collections.abc import Mapping
from typing import Any

from leverframe.core import events
from leverframe.core.arrival import Arrival
from leverframe.core.phases import PHASES
from leverframe.core.tools import ToolShape
from leverframe.core.values import FrozenDict
from leverframe.hosts.carrier import wire
from leverframe.hosts.carrier.results import media_of, text_of
from leverframe.hosts.carrier.wire import Payload
from leverframe.hosts.opencode import events as rows
from leverframe.hosts.opencode.tools import shape_of
from leverframe.hosts.payload import count, number, optional, required
from leverframe.hosts.profile import OTHER, HostEvent

# A server's client may be a script, and the guards for unattended runs are the safer guess.
_ATTENDED = ("tui", "web", "acp")
_NOTHING = FrozenDict()


def decode(payload: Payload, hints: Mapping[str, str]) -> Arrival:
    name, agent = required(payload, "hook_event_name", str), optional(payload, "agent", "")
    row, mode = _row(name, payload, agent), payload.get("mode")
    can = row.can
    # `opencode run` answers its own prompts at once, and exits as soon as the agent is idle.
    if mode == "run" and name in ("permission.asked", "session.idle"):
        can &= {"abort"}
    spent = _spending(payload, agent)
    window = 0 if agent else count(payload, "context")
    return wire.arrival_of(
        "opencode",
        payload,
        row,
        _event(name, row, payload),
        can=can,
        agent=agent,
        shape=_shape(payload, payload),
        tallies=spent.get("tallies", ()),
        usage=({"context_window": window} if window else {}) | spent.get("usage", {}),
        hints={**hints, "interactive": "yes" if mode in _ATTENDED else "no"},
    )


def shown_in(result: Payload) -> str:
    """The field that the model reads. An MCP tool's result has blocks in place of text."""
    return "content" if "content" in result else "output"


def _row(name: str, payload: Payload, agent: str) -> HostEvent:
    match name, payload:
        case "session.created", _ if agent:
            return rows.SUBAGENT_START
        case "session.idle", _ if agent:
            return rows.SUBAGENT_STOP
        case "session.idle", {"error": {"name": str(error)}}:
            return rows.STOPPED_RUN if error == "MessageAbortedError" else rows.FAILED_RUN
        case "session.idle", {"finish": "tool-calls"}:
            return rows.STOPPED_RUN  # The user has refused a permission.
        case "session.idle", _ if "finish" not in payload:
            return rows.STOPPED_RUN
        case "tool.execute.after", _ if not _succeeded(payload):
            return rows.FAILED_RESULT
    return rows.EVENTS.get(name, OTHER)


def _event(name: str, row: HostEvent, payload: Payload) -> events.Event:
    def text(key: str) -> str:
        return optional(payload, key, "")

    match PHASES[row.phase].event:
        case events.ToolCall:
            return wire.call_to_judge(payload, _shape(payload, payload))
        case events.ToolResult if name == "attachment":
            call = ToolShape("read").call("attachment", {}, wire.folder_of(payload))
            return events.ToolResult(call=call, text=text("text"), partial=True)
        case events.ToolResult:
            return _result(payload, payload)
        case events.ToolBatch:
            results: tuple[Any, ...] = optional(payload, "results", ())
            batch = (_result(each, payload) for each in results if isinstance(each, dict))
            return events.ToolBatch(results=tuple(batch))
        case events.Prompt if name == "command.execute.before":
            return events.Prompt(text=f"/{text('command')} {text('arguments')}".rstrip())
        case events.Prompt:
            return _prompt(required(payload, "parts", tuple))
        case events.ModelRequest:
            return events.ModelRequest(
                model=text("modelID"),
                temperature=number(payload, "temperature"),
                max_tokens=count(payload, "maxOutputTokens") or None,
                messages=optional(payload, "messages", ()),
            )
        case events.ModelResponse:
            return events.ModelResponse(text=text("text"), error=_error(payload))
        case events.Start if row is rows.SUBAGENT_START:
            return events.Start(source=text("agentType"))
        case events.Start:
            return events.Start(source="resume" if payload.get("resumed") else "startup")
        case events.Completion:
            return events.Completion(text=text("text"))
        case events.Compaction:
            return events.Compaction(summary=text("summary"))
    name = "interrupted" if row is rows.STOPPED_RUN else name
    return events.Notice(name=name, text=text(row.text) or _error(payload))


def _shape(fields: Payload, payload: Payload) -> ToolShape:
    return shape_of(optional(fields, "tool_name", ""), optional(payload, "servers", ()))


def _prompt(parts: tuple[Any, ...]) -> events.Prompt:
    """OpenCode marks what it writes itself: attached files, and background tasks' reports."""
    texts = [part for part in parts if isinstance(part, dict)]
    typed = [part for part in texts if not part.get("synthetic")]
    text = "\n".join(optional(part, "text", "") for part in typed or texts)
    return events.Prompt(text=text, typed=bool(typed) or not texts)


def _result(fields: Payload, payload: Payload) -> events.ToolResult:
    shape, result = _shape(fields, payload), optional(fields, "result", _NOTHING)
    saved = optional(optional(result, "metadata", _NOTHING), "outputPath", "")
    return events.ToolResult(
        call=wire.call_in(fields, shape, wire.folder_of(payload)),
        text=text_of(result.get(shown_in(result))) if result else optional(fields, "text", ""),
        ok=_succeeded(fields),
        # Only the host's own tool is believed, since this file may be rewritten.
        saved=saved if shape.kind == "shell" and os.path.isabs(saved) else "",
        media=media_of(result.get("content"), result.get("attachments")),
        duration_ms=number(fields, "durationMs"),
    )


def _succeeded(fields: Payload) -> bool:
    """A command that was killed has an `exit` of null."""
    metadata = optional(optional(fields, "result", _NOTHING), "metadata", fields)
    exited_badly = fields.get("tool_name") == "bash" and metadata.get("exit", 0) != 0
    return not (exited_badly or fields.get("isError") or fields.get("status") == "error")


def _error(payload: Payload) -> str:
    error = optional(payload, "error", _NOTHING)
    if error.get("name") == "MessageAbortedError":
        return ""
    return " ".join(str(error[key]) for key in ("name", "status") if error.get(key))


def _spending(payload: Payload, agent: str) -> dict[str, Any]:
    tokens = optional(payload, "tokens", _NOTHING)
    cache = optional(tokens, "cache", _NOTHING)
    return wire.spending(
        optional(payload, "modelID", ""),
        sets_context=not (agent or payload.get("summary")),
        input_tokens=count(tokens, "input"),
        output_tokens=count(tokens, "output") + count(tokens, "reasoning"),
        cache_read_tokens=count(cache, "read"),
        cache_write_tokens=count(cache, "write"),
    )
