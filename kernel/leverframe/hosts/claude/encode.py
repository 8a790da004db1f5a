"""From a ruling to Claude Code's reply. A pass is `{}`: "allow" would skip the user's prompt."""

from pathlib import Path
from typing import Any

from leverframe.core.arrival import Arrival
from leverframe.core.events import ToolCall, ToolResult
from leverframe.core.redaction import Redactor
from leverframe.core.ruling import Ruling
from leverframe.core.values import encode, map_strings
from leverframe.core.verdicts import REFUSALS, STOPS
from leverframe.hosts.claude.events import EVENTS
from leverframe.hosts.claude.tools import text_of, with_text
from leverframe.hosts.saved import scrub
from leverframe.hosts.words import context_of, summary_guidance

_TOOL_GATES = ("PreToolUse", "PreSkillShellCommand")
_FINISHING = ("Stop", "SubagentStop", "TeammateIdle")


def reply_to(arrival: Arrival, ruling: Ruling) -> bytes:
    name = arrival.native["hook_event_name"]
    if name == "PreCompact" and ruling.verdict not in REFUSALS:
        return summary_guidance(ruling).encode(errors="replace")
    output = {}
    if isinstance(ruling.patched, ToolCall):
        output["updatedInput"] = ruling.patched.args
    elif isinstance(ruling.patched, ToolResult):
        output["updatedToolOutput"] = _tool_output(arrival, ruling.patched, ruling)
    return _reply(name, ruling, output)


def refusal_of(name: str, reason: str) -> bytes | None:
    if name in EVENTS and "deny" in EVENTS[name].can:
        return _reply(name, Ruling(verdict="deny", reason=reason), {})
    return None


def _reply(name: str, ruling: Ruling, output: dict[str, Any]) -> bytes:
    reply: dict[str, Any] = {}
    refused, context = ruling.verdict in REFUSALS, "\n\n".join(context_of(ruling))
    if ruling.verdict == "abort":
        # By itself this lets the tool run first, so the refusal below goes with it.
        reply |= {"continue": False, "stopReason": ruling.reason}
    if name in _TOOL_GATES:
        if ruling.verdict in STOPS:
            output["permissionDecision"] = "deny" if refused else "ask"
            output["permissionDecisionReason"] = ruling.reason
    elif name == "PermissionRequest":
        if refused:
            ending = ruling.verdict == "abort"
            output["decision"] = {"behavior": "deny", "message": ruling.reason, "interrupt": ending}
        elif ruling.approved:
            output["decision"] = {"behavior": "allow"}
    elif name in _FINISHING:
        if context:
            reply |= {"decision": "block", "reason": context}
        context = ""
    elif refused and (ruling.verdict != "abort" or "deny" in EVENTS[name].can):
        reply |= {"decision": "block", "reason": ruling.reason}
        context = ""
    if context:
        output["additionalContext"] = context
    if output:
        reply["hookSpecificOutput"] = {"hookEventName": name, **output}
    if ruling.notice:
        reply["systemMessage"] = ruling.notice
    return encode(reply)


def _tool_output(arrival: Arrival, result: ToolResult, ruling: Ruling) -> Any:
    original = arrival.native.get("tool_response")
    redact = Redactor(ruling.redactions)
    response = map_strings(original, redact)
    if result.saved and ruling.redactions:
        scrub(Path(result.saved), redact)
    if text_of(result.call.name, response) == result.text:
        return response
    if (replaced := with_text(result.call.name, response, result.text)) is not None:
        return replaced
    # An unfamiliar shape. Short words may be its type tags; the text goes where the prose was.
    slots = iter([result.text])
    return map_strings(response, lambda text: text if _is_tag(text) else next(slots, ""))


def _is_tag(text: str) -> bool:
    return len(text) <= 16 and text.islower() and text.replace("_", "").isalpha()
