"""From a ruling to Claude Code's reply. A pass is `{}`: "allow" would skip the user's prompt."""

import contextlib
from pathlib import Path
from typing import Any

from leverframe.client.files import write_atomically
from leverframe.core.arrival import Arrival
from leverframe.core.events import Compaction, ToolCall, ToolResult
from leverframe.core.redaction import Redactor
from leverframe.core.ruling import Ruling
from leverframe.core.values import encode, map_strings
from leverframe.core.verdicts import REFUSALS, STOPS
from leverframe.hosts.claude.events import EVENTS
from leverframe.hosts.claude.tools import text_of, with_text
from leverframe.hosts.words import context_of

_TOOL_GATES = ("PreToolUse", "PreSkillShellCommand")
_FINISHING = ("Stop", "SubagentStop", "TeammateIdle")


def reply_to(arrival: Arrival, ruling: Ruling) -> bytes:
    name = arrival.native["hook_event_name"]
    if name == "PreCompact" and ruling.verdict not in REFUSALS:
        return _summary_guidance(ruling)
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
        _scrub(Path(result.saved), redact)
    if text_of(result.call.name, response) == result.text:
        return response
    if (replaced := with_text(result.call.name, response, result.text)) is not None:
        return replaced
    # An unfamiliar shape. Short words may be its type tags; the text goes where the prose was.
    slots = iter([result.text])
    return map_strings(response, lambda text: text if _is_tag(text) else next(slots, ""))


def _scrub(path: Path, redact: Redactor) -> None:
    # The reply must leave whatever happens here. Reading the file is redacted in any case.
    with contextlib.suppress(OSError):
        text = redact(path.read_bytes().decode(errors="surrogateescape"))
        write_atomically(path, text.encode(errors="surrogateescape"))


def _is_tag(text: str) -> bool:
    return len(text) <= 16 and text.islower() and text.replace("_", "").isalpha()


def _summary_guidance(ruling: Ruling) -> bytes:
    """Plain text, which Claude Code adds to the summarising request."""
    lines = [ruling.patched.guidance] if isinstance(ruling.patched, Compaction) else []
    lines += [f"Keep this in the summary: {pin.text}" for pin in ruling.offers if pin.kind == "pin"]
    text = "\n".join(lines)
    return f"[Leverframe] {text}".encode(errors="replace") if text else b""
