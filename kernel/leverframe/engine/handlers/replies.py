"""From a Claude Code handler's exit status and output to a verdict."""

import functools
import json
import operator
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from leverframe.core import verdicts
from leverframe.core.arrival import Arrival
from leverframe.core.errors import BadReplyError
from leverframe.core.events import Event, ToolCall, ToolResult
from leverframe.core.verdicts import Verdict
from leverframe.engine.handlers.payloads import patch_for
from leverframe.hosts.claude.tools import text_of
from leverframe.plugins.claude.manifest import HandlerHook

ALLOWED = "allowed"
"""The note on a verdict whose handler said "allow"."""
_BLOCKING_STATUS = 2
_MAX_TEXT = 10_000


class _Lenient(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, strict=True)


class _Permission(_Lenient):
    behavior: Literal["allow", "deny"]
    message: str | None = None
    interrupt: bool = False
    updated_input: dict[str, Any] | None = None


class _Specific(_Lenient):
    hook_event_name: str
    additional_context: str | None = None
    permission_decision: Literal["allow", "deny", "ask", "defer"] | None = None
    permission_decision_reason: str | None = None
    updated_input: dict[str, Any] | None = None
    updated_tool_output: Any = None
    decision: _Permission | None = None


class _Reply(_Lenient):
    stop_reason: str | None = None
    system_message: str | None = None
    decision: Literal["approve", "block"] | None = None
    reason: str | None = None
    hook_specific_output: _Specific | None = None


def verdict_of(
    hook: HandlerHook, event: Event, arrival: Arrival, status: int, out: str, err: str
) -> Verdict | None:
    """Raises `BadReplyError` where Claude Code would count the handler as failed."""
    handler, out, err = hook.handler, out.strip(), err.strip()
    blocks = handler.rewakes if hook.effect == "observe" else handler.slot.block
    if status == _BLOCKING_STATUS and blocks:
        return _block(hook, err or (out if handler.rewakes else ""))
    if out.startswith("{") and out.endswith("}"):
        parts = list(_from_json(hook, event, arrival, out))
        verdict = functools.reduce(operator.or_, parts, Verdict())
        if status == 0 or verdict.kind != "continue":
            return verdict
    if status:
        ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        raise BadReplyError(f"it {ending}: {err[-1000:]}".removesuffix(": "))
    if out and handler.slot.prints_context:
        return _context(hook, out)
    steers_summary = out and handler.event == "PreCompact" and "modify" in hook.acts
    return verdicts.modify(guidance=out) if steers_summary else None


def _from_json(hook: HandlerHook, event: Event, arrival: Arrival, out: str) -> Iterator[Verdict]:
    name = hook.handler.event
    try:
        data = json.loads(out)
        reply = _Reply.model_validate(data)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        field = ".".join(map(str, error["loc"]))
        raise BadReplyError(f"`{field}` in its reply is wrong: {error['msg']}") from None
    except (ValueError, RecursionError) as error:
        raise BadReplyError(f"its reply is not valid JSON: {error}") from None
    specific = reply.hook_specific_output or _Specific.model_validate({"hookEventName": name})
    if specific.hook_event_name != name:
        raise BadReplyError(f"its reply is for {specific.hook_event_name}, not {name}")

    if reply.system_message and not hook.second_look:
        yield verdicts.annotate(tell_user=reply.system_message[:_MAX_TEXT])
    if data.get("continue") is False:
        if "abort" in hook.acts:
            yield verdicts.abort(reply.stop_reason or "Its hook ended the run.", rule=hook.name)
        else:
            yield verdicts.annotate(stop_reason=(reply.stop_reason or "")[:_MAX_TEXT])
        return
    if specific.additional_context and not hook.second_look:
        yield _context(hook, specific.additional_context)
    if hook.effect == "observe":
        return
    reason = specific.permission_decision_reason or reply.reason or reply.system_message or ""
    if isinstance(event, ToolCall):
        yield from _about_call(hook, event, arrival, reply, specific, reason)
    elif reply.decision == "block" and hook.handler.slot.block:
        yield _block(hook, reason)
    if isinstance(event, ToolResult) and "modify" in hook.acts:
        for_mcp = data.get("hookSpecificOutput", {}) or {}
        output = specific.updated_tool_output
        output = for_mcp.get("updatedMCPToolOutput") if output is None else output
        if output is not None:
            yield verdicts.modify(text=text_of(event.call.name, output), rule=hook.name)


def _about_call(
    hook: HandlerHook,
    call: ToolCall,
    arrival: Arrival,
    reply: _Reply,
    specific: _Specific,
    reason: str,
) -> Iterator[Verdict]:
    if hook.handler.event == "PermissionRequest":
        match specific.decision:
            case _Permission(behavior="deny", message=message, interrupt=ends):
                refuse = verdicts.abort if ends else verdicts.deny
                yield refuse(message or reason or "Its hook gave no reason.", rule=hook.name)
            # What it allows with other input is not the call that the gates have judged.
            case _Permission(behavior="allow", updated_input=other) if other in (None, call.args):
                granted = "approve" in hook.grants
                yield verdicts.approve(rule=hook.name) if granted else _allowed(hook)
        return
    old_style = {"approve": "allow", "block": "deny", None: None}[reply.decision]
    decision = specific.permission_decision or old_style
    if decision == "allow":
        yield _allowed(hook)
    elif decision in ("ask", "defer") and "ask" in hook.acts:
        yield verdicts.ask(reason or "Its hook wants a person to decide.", rule=hook.name)
    elif decision:
        yield _block(hook, reason)
        return
    if specific.updated_input is not None and "modify" in hook.acts and not hook.second_look:
        patch = patch_for(specific.updated_input, call, arrival)
        yield verdicts.modify(reason, args=patch, rule=hook.name)


def _allowed(hook: HandlerHook) -> Verdict:
    granted = "approve" in hook.grants
    return verdicts.annotate(**{ALLOWED: granted or "ignored: the plugin lacks the approve grant"})


def _block(hook: HandlerHook, reason: str) -> Verdict:
    reason = reason[: 10 * _MAX_TEXT] or "Its hook gave no reason."
    kind = "inject" if hook.effect == "observe" else hook.handler.slot.block
    stops: dict[str, Any] = {"deny": verdicts.deny, "skip": verdicts.skip, "abort": verdicts.abort}
    verdict: Verdict = stops.get(kind, verdicts.inject)(reason, rule=hook.name)
    return verdict


def _context(hook: HandlerHook, text: str) -> Verdict:
    if "contribute" in hook.acts:
        return verdicts.contribute(text)
    return verdicts.inject(text, rule=hook.name) if "inject" in hook.acts else Verdict()
