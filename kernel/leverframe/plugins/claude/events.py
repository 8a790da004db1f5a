"""Where a handler for each of Claude Code's events runs, and what it can do there."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from leverframe.core.hooks import Effect
from leverframe.core.verdicts import Act

Block = Literal["deny", "skip", "inject", "abort", ""]


@dataclass(frozen=True)
class Slot:
    phases: tuple[str, ...]
    effect: Effect = "observe"
    acts: tuple[Act, ...] = ()
    block: Block = ""
    """What exit status 2, or `"decision": "block"`, comes to."""
    match_on: str = ""
    """The payload field that a matcher is tried on. With none, matchers are ignored."""
    prints_context: bool = False
    """Whether plain output is for the model."""
    timeout_s: float = 600
    loses: str = ""
    """What its reply can do in Claude Code, and cannot here."""


def _prompt(phase: str, match_on: str, timeout_s: float) -> Slot:
    acts: tuple[Act, ...] = ("contribute", "deny", "abort")
    return Slot((phase,), "gate", acts, "deny", match_on, True, timeout_s)


def _finish(phase: str, match_on: str = "") -> Slot:
    return Slot((phase,), "contribute", ("inject",), "inject", match_on)


def _refusal(phase: str, match_on: str = "") -> Slot:
    return Slot((phase,), "gate", ("deny",), "deny", match_on)


def _watched(phase: str, match_on: str = "", loses: str = "", timeout_s: float = 600) -> Slot:
    return Slot((phase,), match_on=match_on, loses=loses, timeout_s=timeout_s)


SLOTS: Mapping[str, Slot] = {
    "PreToolUse": Slot(
        ("tool.call.before",),
        "transform",
        ("modify", "contribute", "ask", "deny", "abort"),
        "deny",
        "tool_name",
    ),
    "PreSkillShellCommand": _refusal("tool.call.before", "tool_name"),
    "PermissionRequest": Slot(
        ("permission.request",), "gate", ("deny", "abort", "approve"), "", "tool_name"
    ),
    # In the earlier of a result's two phases, since only there can its text be replaced.
    "PostToolUse": Slot(
        ("tool.result.before",),
        "transform",
        ("modify", "contribute", "inject", "abort"),
        "inject",
        "tool_name",
    ),
    "PostToolUseFailure": Slot(
        ("tool.failure",), "contribute", ("contribute", "inject"), "inject", "tool_name"
    ),
    "PostToolBatch": Slot(("tool.batch.after",), "gate", ("contribute", "abort"), "abort"),
    "UserPromptSubmit": _prompt("prompt.submit", "", 30),
    "UserPromptExpansion": _prompt("prompt.expand", "command_name", 600),
    "SessionStart": Slot(
        ("session.start", "context.compact.after"),
        "contribute",
        ("contribute",),
        match_on="source",
        prints_context=True,
    ),
    "SubagentStart": Slot(("subagent.start",), "contribute", ("contribute",), "", "agent_type"),
    "Stop": _finish("run.complete.before"),
    "SubagentStop": _finish("subagent.stop", "agent_type"),
    "TeammateIdle": _finish("teammate.idle"),
    "PreCompact": Slot(
        ("context.compact.before",), "transform", ("modify", "skip"), "skip", "trigger"
    ),
    "TaskCreated": _refusal("task.created"),
    "TaskCompleted": _refusal("task.completed"),
    "ConfigChange": _refusal("config.change", "source"),
    "Setup": _watched("setup", "trigger", "add context"),
    "SessionEnd": _watched("session.end", "reason", timeout_s=1.5),
    "StopFailure": _watched("run.failure", "error"),
    "Interrupt": _watched("run.end"),
    "Notification": _watched("notification", "notification_type"),
    "PermissionDenied": _watched("permission.denied", "tool_name", "ask for a retry"),
    "InstructionsLoaded": _watched("instructions.loaded", "load_reason"),
    "CwdChanged": _watched("cwd.changed", "", "watch paths"),
    "FileChanged": _watched("file.changed", "file_path", "have Claude Code watch files"),
    "WorktreeRemove": _watched("worktree.remove"),
    "PostCompact": _watched("host.other", "trigger"),
    "PreModelSwitch": _watched("host.other", "", "cancel the switch", 30),
    "PostModelSwitch": _watched("host.other", "", "add context"),
    "DirectoryAdded": _watched("host.other", "source"),
    "Elicitation": _watched("host.other", "mcp_server_name", "answer or decline"),
    "ElicitationResult": _watched("host.other", "mcp_server_name", "change the answer"),
    "MessageDisplay": _watched("host.other", "", "change what is displayed", 10),
}
