"""From a Claude Code hook payload to an arrival."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from leverframe.client import relay
from leverframe.core import events
from leverframe.core.arrival import Arrival
from leverframe.core.phases import PHASES
from leverframe.core.values import FrozenDict, strings
from leverframe.hosts.claude.blockers import blockers_in
from leverframe.hosts.claude.events import COMPACTED, EVENTS, MODES_THAT_ASK, RELAYED
from leverframe.hosts.claude.prefix import command_in
from leverframe.hosts.claude.tools import media_of, saved_path, shape_of, text_of
from leverframe.hosts.payload import (
    MACHINE_PROMPT,
    count,
    heading,
    number,
    optional,
    require_judgeable,
    required,
    rest_of,
)
from leverframe.hosts.profile import OTHER, HostEvent

# The fields that the neutral event carries, or that only repeat on every event.
_MAPPED = frozenset(
    {
        *("session_id", "transcript_path", "cwd", "hook_event_name", "prompt_id", "agent_id"),
        *("effort", "context_window", "model", "tool_name", "tool_input", "tool_use_id"),
        *("tool_response", "tool_calls", "duration_ms", "prompt", "last_assistant_message"),
        # Streamed text: a secret that is split between two deltas could not be masked.
        "delta",
    }
)
_READS_USAGE = ("SessionStart", "PostToolBatch", "Stop", "SubagentStop", "SessionEnd")
# With -p the entry point is `sdk-cli`.
_ATTENDED_ENTRIES = ("cli", "claude-vscode", "claude-desktop")
_SCHEDULERS = ("CronCreate", "ScheduleWakeup")


def decode(payload: Mapping[str, Any], hints: Mapping[str, str]) -> Arrival:
    name, session = heading(payload, "claude")
    row = _row(name, payload)
    cwd = optional(payload, "cwd", "/")
    event = _event(name, row, payload, cwd)
    shape = shape_of(event.tool.name if event.tool else "")
    can = row.can
    if isinstance(event, events.ToolCall):
        require_judgeable(event, shape, payload)
        if name == "PreToolUse" and payload.get("permission_mode", "default") not in MODES_THAT_ASK:
            can -= {"ask"}
    agent = optional(payload, "agent_id", "")
    # A turn that starts a subagent ends only with it, which is too late to be counted.
    reads_usage = name in _READS_USAGE or (name == "PreToolUse" and shape.kind == "agent")
    return Arrival(
        host="claude",
        session=session,
        phase=row.phase,
        event=event,
        cwd=hints.get("project") or cwd,
        can=can,
        agent=agent,
        shape=shape,
        usage={} if agent else _usage(payload),
        transcript=_transcript(payload, agent) if reads_usage else "",
        hints=_with_interactive(hints),
        wakeups=_wakeups(payload, event),
        summary=_summary(payload) if name == "SubagentStop" and row is OTHER else "",
        warning=_warning(event),
        native=payload,
    )


def _row(name: str, payload: Mapping[str, Any]) -> HostEvent:
    if name == "SessionStart" and payload.get("source") == "compact":
        return COMPACTED
    if name == "SubagentStop" and payload.get("agent_type") == "":
        return OTHER  # Compaction ends with one, though no subagent started.
    return RELAYED if name == relay.EVENT else EVENTS.get(name, OTHER)


def _event(name: str, row: HostEvent, payload: Mapping[str, Any], cwd: str) -> events.Event:
    def text(key: str) -> str:
        return optional(payload, key, "")

    extra = rest_of(payload, _MAPPED)
    match PHASES[row.phase].event:
        case events.ToolCall:
            return _call(payload, cwd, extra=extra)
        case events.ToolResult if name == "PostToolUseFailure":
            extra = rest_of(extra, ["error"])
            return _result(payload, cwd, text("error"), ok=False, extra=extra)
        case events.ToolResult if row is RELAYED:
            script = _call(payload, cwd).command
            call = shape_of("Bash").call("Bash", {"command": command_in(script)}, cwd)
            return events.ToolResult(call=call, text=text("tool_response"), partial=True)
        case events.ToolResult:
            return _result(payload, cwd, payload.get("tool_response"), extra=extra)
        case events.ToolBatch:
            calls: tuple[Any, ...] = optional(payload, "tool_calls", ())
            results = (
                _result(call, cwd, call.get("tool_response"))
                for call in calls
                if isinstance(call, dict)
            )
            return events.ToolBatch(results=tuple(results), extra=extra)
        case events.Prompt:
            prompt = required(payload, "prompt", str, may_be_empty=True)
            by_person = payload.get("source", "user") in ("user", "sdk")
            # `source` is often absent.
            typed = by_person and not MACHINE_PROMPT.match(prompt)
            return events.Prompt(text=prompt, typed=typed, extra=extra)
        case events.Start:
            return events.Start(source=text("source") or text("agent_type"), extra=extra)
        case events.Completion:
            return events.Completion(text=text("last_assistant_message"), extra=extra)
        case events.Compaction:
            return events.Compaction(
                trigger=text("trigger"), constraints=text("custom_instructions"), extra=extra
            )
        case events.Task:
            return events.Task(id=text("task_id"), text=text("task_subject"), extra=extra)
        case events.ConfigChange:
            return events.ConfigChange(path=text("file_path"), source=text("source"), extra=extra)
    extra = rest_of(payload, ["delta"])
    return events.Notice(name=name, text=text(row.text), extra=extra)


def _call(payload: Mapping[str, Any], cwd: str, **fields: Any) -> events.ToolCall:
    name, args = optional(payload, "tool_name", ""), optional(payload, "tool_input", FrozenDict())
    return shape_of(name).call(name, args, cwd, id=optional(payload, "tool_use_id", ""), **fields)


def _result(
    payload: Mapping[str, Any], cwd: str, response: Any, **fields: Any
) -> events.ToolResult:
    call = _call(payload, cwd)
    return events.ToolResult(
        call=call,
        text=text_of(call.name, response),
        saved=saved_path(call.name, response),
        media=media_of(response),
        duration_ms=number(payload, "duration_ms"),
        **fields,
    )


def _usage(payload: Mapping[str, Any]) -> dict[str, Any]:
    window = count(optional(payload, "context_window", FrozenDict()), "context_window_size")
    reported = {"model": optional(payload, "model", ""), "context_window": window}
    return {field: value for field, value in reported.items() if value}


def _with_interactive(hints: Mapping[str, str]) -> Mapping[str, str]:
    if not hints.get("entry"):
        return hints
    return {**hints, "interactive": "yes" if hints["entry"] in _ATTENDED_ENTRIES else "no"}


def _transcript(payload: Mapping[str, Any], agent: str) -> str:
    main = optional(payload, "transcript_path", "")
    if not (agent and main):
        return main
    # A subagent's own is named only when it stops, and it can spend a great deal before that.
    usual = f"{main.removesuffix('.jsonl')}/subagents/agent-{agent}.jsonl"
    return optional(payload, "agent_transcript_path", usual)


def _wakeups(payload: Mapping[str, Any], event: events.Event) -> tuple[str, ...]:
    scheduled: tuple[Any, ...] = optional(payload, "session_crons", ())
    if event.tool and event.tool.name in _SCHEDULERS:
        scheduled = (event.tool.args,)
    return tuple(strings([each.get("prompt") for each in scheduled if isinstance(each, dict)]))


def _summary(payload: Mapping[str, Any]) -> str:
    """PostCompact has it too, but comes after the last chance to add context."""
    _, opened, rest = optional(payload, "last_assistant_message", "").rpartition("<summary>")
    return rest.partition("</summary>")[0] if opened else ""


def _warning(event: events.Event) -> str:
    if isinstance(event, events.ConfigChange) and event.path.endswith(".json"):
        return " ".join(blockers_in(Path(event.path)))
    return ""
