"""From a Codex hook payload to an arrival."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from leverframe.core import events
from leverframe.core.arrival import Arrival
from leverframe.core.phases import PHASES
from leverframe.core.usage import Tally, band_of
from leverframe.core.values import FrozenDict, strings
from leverframe.hosts.codex.events import BATCH, COMPACTED, COMPACTING_BY_HAND, EVENTS, FAILED
from leverframe.hosts.codex.rollout import Rollout, presence
from leverframe.hosts.codex.tools import media_of, name_of, shape_of, text_of
from leverframe.hosts.payload import (
    MACHINE_PROMPT,
    count,
    heading,
    optional,
    require_judgeable,
    required,
    rest_of,
)
from leverframe.hosts.profile import OTHER, HostEvent
from leverframe.hosts.turns import Recent, Turn, implied_by

# The fields that the neutral event carries, or that only repeat on every event.
_MAPPED = frozenset(
    {
        *("session_id", "transcript_path", "cwd", "hook_event_name", "agent_id", "model", "prompt"),
        *("tool_name", "tool_input", "tool_use_id", "tool_response", "last_assistant_message"),
    }
)
_CUT_SHORT = "Warning: truncated output"


@dataclass
class Agent(Turn):
    rollout: Rollout = field(default_factory=Rollout)


def decode(payload: Mapping[str, Any], hints: Mapping[str, str], agents: Recent[Agent]) -> Arrival:
    name, session = heading(payload, "codex")
    agent_id, transcript = (optional(payload, key, "") for key in ("agent_id", "transcript_path"))
    agent, row = agents.of(session, agent_id), _row(name, payload)
    if name in ("PostToolUse", "PreModelRequest"):
        agent.rollout.follow(transcript)
    elif name == "PermissionRequest":
        agent.wait_for_the_user()
    elif name == "UserPromptSubmit" and not agent_id:
        hints = {**hints, **presence(transcript)}
    event = _event(name, row, payload, agent)
    shape = shape_of(event.tool.name if event.tool else "")
    if isinstance(event, events.ToolCall):
        require_judgeable(event, shape, payload)
        if event.kind == "edit":
            required(event.args, "command", str)
    elif isinstance(event, events.ToolResult) and not event.ok:
        row = FAILED
    tallies = _tallies(payload)
    arrival = Arrival(
        host="codex",
        session=session,
        phase=row.phase,
        event=event,
        cwd=optional(payload, "workspace_cwd", "") or optional(payload, "cwd", "/"),
        can=row.can,
        agent=agent_id,
        shape=shape,
        usage={} if agent_id else _usage(payload, agent.rollout),
        tallies=tallies,
        hints=hints,
        native=payload,
    )
    if name == "PreModelRequest" and (results := _end_turn(agent, arrival.cwd)):
        return replace(
            arrival, implied=(implied_by(arrival, BATCH, events.ToolBatch(results=results)),)
        )
    return arrival


def _row(name: str, payload: Mapping[str, Any]) -> HostEvent:
    if name == "SessionStart" and payload.get("source") == "compact":
        return COMPACTED
    if name == "PreCompact" and payload.get("trigger") == "manual":
        return COMPACTING_BY_HAND
    return EVENTS.get(name, OTHER)


def _event(name: str, row: HostEvent, payload: Mapping[str, Any], agent: Agent) -> events.Event:
    def text(key: str) -> str:
        return optional(payload, key, "")

    extra = rest_of(payload, _MAPPED)
    match PHASES[row.phase].event:
        case events.ToolCall:
            return _call(payload, extra=extra)
        case events.ToolResult:
            return _result(payload, agent, extra)
        case events.Prompt:
            prompt = required(payload, "prompt", str, may_be_empty=True)
            # A subagent's prompts are written by its parent.
            typed = not (text("agent_id") or MACHINE_PROMPT.match(prompt))
            return events.Prompt(text=prompt, typed=typed, extra=extra)
        case events.ModelRequest:
            return events.ModelRequest(model=text("model"), extra=extra)
        case events.ModelResponse:
            error = " ".join(strings(payload.get("error"))) or "failed"
            failed = payload.get("status") == "failed"
            return events.ModelResponse(error=error if failed else "", extra=extra)
        case events.Start:
            return events.Start(source=text("source") or text("agent_type"), extra=extra)
        case events.Completion:
            return events.Completion(text=text("last_assistant_message"), extra=extra)
        case events.Compaction:
            return events.Compaction(trigger=text("trigger"), extra=extra)
    return events.Notice(name=name, text=text(row.text), extra=payload)


def _call(payload: Mapping[str, Any], **fields: Any) -> events.ToolCall:
    name, args = name_of(payload), optional(payload, "tool_input", FrozenDict())
    id, cwd = optional(payload, "tool_use_id", ""), optional(payload, "cwd", "/")
    return shape_of(name).call(name, args, cwd, id=id, **fields)


def _result(
    payload: Mapping[str, Any], agent: Agent, extra: Mapping[str, Any]
) -> events.ToolResult:
    call, response = _call(payload), payload.get("tool_response")
    # A shell command that Codex took for a patch gets no result of its own.
    agent.steps.pop(parent := optional(payload, "parent_tool_use_id", ""), None)
    agent.rollout.tools.pop(parent, None)
    exit_code, step = agent.rollout.exit_codes.get(call.id), agent.steps.get(call.id)
    known = {"exit_code": exit_code, "for_a_script": (parent or call.id).startswith("exec-")}
    return events.ToolResult(
        call=call,
        text=text_of(call.name, response),
        media=media_of(response),
        ok=not exit_code,
        duration_ms=step.duration_ms if step else None,
        extra={**extra, **known},
    )


def _end_turn(agent: Agent, cwd: str) -> tuple[events.ToolResult, ...]:
    """With whatever the model was shown that no event reported."""
    outputs, ids = agent.rollout.take_outputs(), set(agent.steps)
    is_complete = bool(ids) and not agent.open_steps()
    results = agent.end({id: text for id, (_, text) in outputs.items()})
    if not is_complete or any(result.text.startswith(_CUT_SHORT) for result in results):
        results += (
            events.ToolResult(call=shape_of("").call(tool, {}, cwd, id=id), text=text)
            for id, (tool, text) in outputs.items()
            if id not in ids
        )
    return tuple(results)


def _tallies(payload: Mapping[str, Any]) -> tuple[Tally, ...]:
    if not (used := optional(payload, "token_usage", FrozenDict())):
        return ()
    size = count(used, "input_tokens")
    read, written = count(used, "cached_input_tokens"), count(used, "cache_write_input_tokens")
    tally = Tally(
        optional(payload, "model", ""),
        band_of(size),
        input_tokens=max(size - read - written, 0),
        output_tokens=count(used, "output_tokens"),
        cache_read_tokens=read,
        cache_write_tokens=written,
    )
    return (tally,)


def _usage(payload: Mapping[str, Any], rollout: Rollout) -> dict[str, Any]:
    if payload.get("kind", "sampling") != "sampling":
        return {}
    reported = {
        "model": optional(payload, "model", ""),
        "context_window": rollout.context_window,
        "context_tokens": count(optional(payload, "token_usage", FrozenDict()), "total_tokens"),
    }
    return {name: value for name, value in reported.items() if value}
