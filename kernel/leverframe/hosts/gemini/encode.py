"""From a ruling to Gemini CLI's reply."""

import json
from typing import Any

from leverframe.core.arrival import Arrival
from leverframe.core.events import ModelRequest, ToolCall, ToolResult
from leverframe.core.ruling import Ruling
from leverframe.core.values import FrozenDict
from leverframe.core.verdicts import REFUSALS
from leverframe.hosts.gemini.conversation import Agent
from leverframe.hosts.gemini.tools import error_of, wrapped_as
from leverframe.hosts.payload import optional
from leverframe.hosts.words import context_of, in_place_of_a_result

_TAKE_CONTEXT = ("SessionStart", "BeforeAgent", "AfterTool")
# Gemini CLI cuts a result to about this length, but not an error, which could fill the context.
_HEAD_CHARS, _TAIL_CHARS = 16_000, 48_000


def reply_to(arrival: Arrival, ruling: Ruling, agent: Agent) -> bytes:
    name, event = arrival.native.get("hook_event_name"), ruling.patched or arrival.event
    agent.note(arrival, ruling)
    if isinstance(event, ModelRequest) and ruling.verdict not in REFUSALS:
        agent.answer, agent.model = [], event.model
    reply: dict[str, Any] = {}
    if ruling.verdict in REFUSALS:
        reply = _refusal(name, ruling)
    elif name == "AfterAgent":
        reply = _denial("\n\n".join(context_of(ruling))) if ruling.context else {}
    elif isinstance(event, ToolResult):
        reply = _after_tool(arrival, event, agent.context(ruling))
    elif name in _TAKE_CONTEXT:
        reply = _with_context(name, agent.context(ruling))
    else:
        agent.owe(ruling)
        reply = _patch(ruling)
    if ruling.verdict == "ask":
        reply |= {"decision": "ask", "reason": ruling.reason, "systemMessage": ruling.reason}
    elif ruling.notice:
        reply["systemMessage"] = ruling.notice
    # In ASCII, because Gemini CLI breaks any character that falls between two reads.
    return json.dumps(reply).encode()


def _denial(reason: str) -> dict[str, Any]:
    return {"decision": "deny", "reason": reason}


def _refusal(name: str | None, ruling: Ruling) -> dict[str, Any]:
    # A prompt that is stopped stays in the history, unlike one that is denied.
    if ruling.verdict != "abort" or name == "BeforeAgent":
        return _denial(ruling.reason)
    ran = "The tool did run. " if name == "AfterTool" else ""
    return {"continue": False, "stopReason": ran + ruling.reason}


def _after_tool(arrival: Arrival, result: ToolResult, context: str) -> dict[str, Any]:
    """Context is dropped from an error, and a result that is blocked becomes one."""
    response = optional(arrival.native, "tool_response", FrozenDict())
    if result is arrival.event and not (context and error_of(response)):
        return _with_context("AfterTool", context)
    text = wrapped_as(response, _bounded(result.text))
    if not error_of(response):
        text = in_place_of_a_result(text, "succeeded" if result.ok else "failed")
    return _denial("\n\n".join(filter(None, (text, context))))


def _bounded(text: str) -> str:
    if len(text) <= _HEAD_CHARS + _TAIL_CHARS:
        return text
    # At line ends, so that no mark is cut in two.
    head, tail = text[:_HEAD_CHARS], text[-_TAIL_CHARS:]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    left_out = len(text) - len(head) - len(tail)
    return f"{head}\n[Leverframe left out {left_out:,} characters. Ask for less at once.]\n{tail}"


def _with_context(name: str, context: str) -> dict[str, Any]:
    return _output(name, additionalContext=context) if context else {}


def _patch(ruling: Ruling) -> dict[str, Any]:
    match ruling.patched:
        case ToolCall(args=args):
            return _output("BeforeTool", tool_input=args)
        case ModelRequest() as request:
            # A setting that is left out is unset, so all of them are restated.
            own = {"temperature": request.temperature, "maxOutputTokens": request.max_tokens}
            settings = {**request.options, **own}
            config = {key: value for key, value in settings.items() if value is not None}
            return _output("BeforeModel", llm_request={"model": request.model, "config": config})
    return {}


def _output(name: str, **fields: Any) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": name, **fields}}
