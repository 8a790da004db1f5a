"""From a ruling to Codex's reply. Codex checks it strictly: one unknown key makes it a failure."""

from typing import Any

from leverframe.core.arrival import Arrival
from leverframe.core.events import ToolCall, ToolResult
from leverframe.core.ruling import Ruling
from leverframe.core.values import encode
from leverframe.core.verdicts import REFUSALS
from leverframe.hosts.turns import Turn
from leverframe.hosts.words import context_of, in_place_of_a_result

_TAKE_NO_REPLY = ("PreModelRequest", "PostModelRequest", "SessionEnd")


def reply_to(arrival: Arrival, ruling: Ruling, turn: Turn) -> bytes:
    name = arrival.native.get("hook_event_name")
    turn.note(arrival, ruling)
    if name is None or name in _TAKE_NO_REPLY:
        turn.owe(ruling)
        return b"{}"
    reply: dict[str, Any] = {}
    output: dict[str, Any] = {}
    if ruling.verdict in REFUSALS:
        reply, output = _refusal(name, ruling.reason)
    elif name in ("Stop", "SubagentStop") and ruling.context:
        reply = {"decision": "block", "reason": "\n\n".join(context_of(ruling))}
    elif isinstance(ruling.patched, ToolCall):
        # A rewrite is taken only beside an "allow", which skips none of Codex's own approvals.
        output = {"permissionDecision": "allow", "updatedInput": ruling.patched.args}
    elif isinstance(result := ruling.patched, ToolResult):
        reply = {"decision": "block", "reason": in_place_of_a_result(result.text, _outcome(result))}
    elif ruling.approved:
        output = {"decision": {"behavior": "allow"}}
    if "contribute" in arrival.can and (context := turn.context(ruling)):
        output["additionalContext"] = context
    if output:
        reply["hookSpecificOutput"] = {"hookEventName": name, **output}
    if ruling.notice:
        reply["systemMessage"] = ruling.notice
    return encode(reply)


def _refusal(name: str, reason: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The reply's own fields, and those for this event."""
    match name:
        case "PreToolUse":
            return {}, {"permissionDecision": "deny", "permissionDecisionReason": reason}
        case "PermissionRequest":
            return {}, {"decision": {"behavior": "deny", "message": reason}}
        case "UserPromptSubmit":
            return {"decision": "block", "reason": reason}, {}
    return {"continue": False, "stopReason": reason}, {}


def _outcome(result: ToolResult) -> str:
    """Codex's own line with the exit status goes with the result that is blocked."""
    code = result.extra.get("exit_code")
    if code is None:
        return "its exit status is unknown" if result.call.kind == "shell" else "succeeded"
    return f"failed with exit code {code}" if code else "succeeded"
