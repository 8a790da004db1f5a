"""From a Gemini CLI hook payload to an arrival."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from leverframe.core import events
from leverframe.core.arrival import Arrival
from leverframe.core.errors import BadRequestError
from leverframe.core.phases import PHASES
from leverframe.core.values import FrozenDict
from leverframe.hosts.gemini import model
from leverframe.hosts.gemini.conversation import MAIN, Conversation, new_call_id
from leverframe.hosts.gemini.events import EVENTS, FAILED
from leverframe.hosts.gemini.tools import name_of, result_of, shape_of
from leverframe.hosts.payload import (
    MACHINE_PROMPT,
    heading,
    optional,
    require_judgeable,
    required,
    rest_of,
)
from leverframe.hosts.profile import OTHER, HostEvent
from leverframe.hosts.turns import Recent, implied_by

# The fields that the neutral event carries, or that only repeat on every event. `mcp_context`
# has the server's command line and address, which often hold a key.
_MAPPED = frozenset(
    {
        *("session_id", "transcript_path", "cwd", "hook_event_name", "timestamp", "mcp_context"),
        *("tool_name", "tool_input", "tool_response", "prompt", "prompt_response"),
        *("llm_request", "llm_response"),
    }
)
# Without a terminal, context from SessionStart is put in front of the prompt.
_OUR_CONTEXT = re.compile(r"\A<hook_context>.*?</hook_context>\s*", re.DOTALL)
# A forced turn, and Gemini CLI's own nudges, arrive as prompts.
_NOT_TYPED = ("[Leverframe: ", "System: ", "[System]")


def decode(
    payload: Mapping[str, Any], hints: Mapping[str, str], conversations: Recent[Conversation]
) -> Arrival:
    name, session = heading(payload, "gemini")
    if name in ("PreToolUse", "PostToolUse"):
        raise BadRequestError(f"{name} is not an event of Gemini CLI")
    row, conversation = EVENTS.get(name, OTHER), conversations.of(session)
    if "interactive" in hints:
        conversation.is_interactive = hints["interactive"] == "yes"
    arrival = Arrival(
        host="gemini",
        session=session,
        phase=row.phase,
        event=_event(name, row, payload),
        cwd=optional(payload, "cwd", "/"),
        can=row.can,
        hints=hints,
        # It fires before every request, whether or not anything is then compressed.
        is_fragment=name == "PreCompress" and payload.get("trigger") != "manual",
        native=payload,
    )
    match name:
        case "BeforeTool":
            return _as_call(arrival, conversation)
        case "AfterTool":
            return _as_result(arrival, conversation)
        case "BeforeModel":
            return model.as_request(arrival, conversation)
        case "AfterModel":
            return model.as_response(arrival, conversation)
        case "AfterAgent":
            failures = model.unanswered(conversation.agent(MAIN))
            return replace(arrival, implied=tuple(implied_by(arrival, *each) for each in failures))
        case "BeforeAgent":
            conversation.begin_run()
        case "Notification" if payload.get("notification_type") == "ToolPermission":
            conversation.agent(conversation.speaker).wait_for_the_user()
    return arrival


def _event(name: str, row: HostEvent, payload: Mapping[str, Any]) -> events.Event:
    """For a result, only its call."""

    def text(key: str) -> str:
        return optional(payload, key, "")

    extra = rest_of(payload, _MAPPED)
    match PHASES[row.phase].event:
        case events.ToolCall | events.ToolResult:
            tool, args = name_of(payload), optional(payload, "tool_input", FrozenDict())
            return shape_of(tool).call(tool, args, text("cwd"), id=new_call_id(), extra=extra)
        case events.Prompt:
            prompt = _OUR_CONTEXT.sub("", required(payload, "prompt", str, may_be_empty=True))
            by_machine = prompt.startswith(_NOT_TYPED) or MACHINE_PROMPT.match(prompt)
            return events.Prompt(text=prompt, typed=bool(prompt) and not by_machine, extra=extra)
        case events.ModelRequest:
            return model.request_in(payload)
        case events.Start:
            return events.Start(source=text("source"), extra=extra)
        case events.Completion:
            return events.Completion(text=text("prompt_response"), extra=extra)
        case events.Compaction:
            return events.Compaction(trigger=text("trigger"), extra=extra)
    return events.Notice(name=name, text=text(row.text), extra=extra)


def _as_call(arrival: Arrival, conversation: Conversation) -> Arrival:
    call = arrival.event.tool
    assert call is not None
    require_judgeable(call, shape := shape_of(call.name), arrival.native)
    # With nobody there, its own prompt makes Gemini CLI quit as if all were well.
    can = arrival.can if conversation.is_interactive else arrival.can - {"ask"}
    agent = MAIN if call.kind == "agent" else conversation.speaker
    return replace(arrival, shape=shape, can=can, agent=agent)


def _as_result(arrival: Arrival, conversation: Conversation) -> Arrival:
    call = arrival.event.tool
    assert call is not None
    agent, step = conversation.step_for(call.name, call.args)
    result = events.ToolResult(
        call=replace(call, id=step.call.id) if step else call,
        duration_ms=step.duration_ms if step else None,
        extra=call.extra,
        **result_of(call.name, optional(arrival.native, "tool_response", FrozenDict())),
    )
    if step:
        # At once, so that the result of an identical call beside it is matched with the other.
        step.result = replace(result, text="")
    phase = arrival.phase if result.ok else FAILED.phase
    return replace(arrival, phase=phase, event=result, shape=shape_of(call.name), agent=agent)
