"""From an event that carrier.mjs sends to an arrival."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from leverframe.core import events
from leverframe.core.arrival import Arrival
from leverframe.core.phases import PHASES
from leverframe.core.values import FrozenDict
from leverframe.hosts.carrier import wire
from leverframe.hosts.carrier.results import media_of, text_of
from leverframe.hosts.carrier.wire import Payload
from leverframe.hosts.payload import count, number, optional, required
from leverframe.hosts.pi.events import EVENTS, FAILED_RESULT, FAILED_RUN
from leverframe.hosts.pi.requests import LAYOUTS
from leverframe.hosts.pi.tools import SHELL, saved_path, shape_of
from leverframe.hosts.profile import OTHER, HostEvent

_SOURCES = {"new": "clear", "reload": "resume"}
_NOTHING = FrozenDict()


def decode(payload: Payload, hints: Mapping[str, str]) -> Arrival:
    name = required(payload, "hook_event_name", str)
    row, model = _row(name, payload), optional(payload, "model", _NOTHING)
    attended = payload.get("mode") == "tui"
    # Over RPC, nothing proves that the client shows the question to anyone.
    can = row.can if attended else row.can - {"ask"}
    if name == "context" and optional(model, "api", "") not in LAYOUTS:
        can -= {"modify"}
    spent = _spending(name, payload)
    usage: dict[str, Any] = {"context_window": count(model, "contextWindow")}
    usage |= {"model": optional(model, "id", "")} if name == "session_start" else {}
    return wire.arrival_of(
        "pi",
        payload,
        row,
        _event(name, row, payload),
        can=can,
        shape=shape_of(optional(payload, "tool_name", "")),
        tallies=spent.get("tallies", ()),
        usage={key: value for key, value in usage.items() if value} | spent.get("usage", {}),
        hints={**hints, "interactive": "yes" if attended else "no"},
    )


def _row(name: str, payload: Payload) -> HostEvent:
    match name, payload:
        case "tool_result", {"isError": True}:
            return FAILED_RESULT
        case "agent_before_settle", {"outcome": "error"}:
            return FAILED_RUN
        case "session_shutdown", {"reason": "reload"}:
            return OTHER
    return EVENTS.get(name, OTHER)


def _event(name: str, row: HostEvent, payload: Payload) -> events.Event:
    def text(key: str) -> str:
        return optional(payload, key, "")

    cwd = wire.folder_of(payload)
    match PHASES[row.phase].event:
        case events.ToolCall:
            return wire.call_to_judge(payload, shape_of(text("tool_name")))
        case events.ToolResult if name == "user_bash":
            return events.ToolResult(
                call=SHELL.call("bash", {"command": text("command")}, cwd),
                text=text("output"),
                ok=not payload.get("exitCode"),
                saved=saved_path("bash", {"details": payload}, ""),
            )
        case events.ToolResult:
            result = _result(payload, cwd)
            saved = saved_path(result.call.name, payload["result"], result.text)
            nested = {"for_a_script": True} if payload.get("parentToolCallId") else {}
            return replace(result, saved=saved, extra=nested)
        case events.ToolBatch:
            results: tuple[Any, ...] = optional(payload, "results", ())
            batch = (_result(each, cwd) for each in results if isinstance(each, dict))
            return events.ToolBatch(results=tuple(batch))
        case events.Prompt:
            prompt = required(payload, "text", str, may_be_empty=True)
            return events.Prompt(text=prompt, typed=text("source") != "extension")
        case events.ModelRequest:
            model = optional(payload, "model", _NOTHING)
            return events.ModelRequest(
                model=optional(model, "id", ""),
                max_tokens=count(model, "maxTokens") or None,
                system=text("system"),
                messages=optional(payload, "messages", ()),
            )
        case events.ModelResponse:
            failed = text("stopReason") == "error"
            error = (text("errorMessage") or "error") if failed else ""
            return events.ModelResponse(text=text_of(payload.get("content")), error=error)
        case events.Start:
            return events.Start(source=_SOURCES.get(text("reason"), text("reason")))
        case events.Completion:
            return events.Completion(text=text_of(payload.get("content")))
        case events.Compaction:
            return events.Compaction(
                trigger="manual" if text("reason") == "manual" else "auto",
                constraints=text("customInstructions"),
                summary=text("summary"),
            )
    return events.Notice(
        name="interrupted" if payload.get("aborted") else name, text=text(row.text)
    )


def _result(fields: Payload, cwd: str) -> events.ToolResult:
    content = required(fields, "result", dict).get("content")
    return events.ToolResult(
        call=wire.call_in(fields, shape_of(optional(fields, "tool_name", "")), cwd),
        text=text_of(content),
        ok=not fields.get("isError"),
        media=media_of(content),
        duration_ms=number(fields, "durationMs"),
    )


def _spending(name: str, payload: Payload) -> dict[str, Any]:
    usage, model = optional(payload, "usage", _NOTHING), optional(payload, "model", _NOTHING)
    return wire.spending(
        optional(payload, "answeredBy", "") or optional(model, "id", ""),
        sets_context=name == "message_end",
        input_tokens=count(usage, "input"),
        output_tokens=count(usage, "output"),
        cache_read_tokens=count(usage, "cacheRead"),
        cache_write_tokens=count(usage, "cacheWrite"),
        cache_write_1h_tokens=count(usage, "cacheWrite1h"),
    )
