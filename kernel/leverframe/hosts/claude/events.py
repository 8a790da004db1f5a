"""Claude Code's hook events: the phase of each, what a reply can do, and how it is registered."""

from collections.abc import Mapping

from leverframe.hosts.profile import OTHER, HostEvent, Profile, can

_CONTEXT = can("contribute")
_STEER = can("contribute", "inject")
_PROMPT = can("contribute", "deny", "abort")
_FINISH = can("inject", "abort")
_REFUSE = can("skip", "deny", "abort")

RELAYED = HostEvent("tool.result.before", can("modify"))
"""Output that our shell prefix asks about before Claude Code gets it."""
COMPACTED = HostEvent("context.compact.after", _CONTEXT)
"""The SessionStart that follows a compaction."""
EVENTS: Mapping[str, HostEvent] = {
    # Claude Code skips HTTP hooks on these two.
    "Setup": HostEvent("setup", starts_kernel=True, text="trigger"),
    "SessionStart": HostEvent("session.start", _CONTEXT, starts_kernel=True),
    "UserPromptSubmit": HostEvent("prompt.submit", _PROMPT | {"inject"}, "blocks", True),
    "UserPromptExpansion": HostEvent("prompt.expand", _PROMPT, "blocks", True),
    "PreToolUse": HostEvent("tool.call.before", _REFUSE | _STEER | {"modify", "ask"}, "blocks"),
    "PreSkillShellCommand": HostEvent("tool.call.before", _REFUSE, "blocks"),
    "PermissionRequest": HostEvent("permission.request", _REFUSE | {"ask", "approve"}, "blocks"),
    "PostToolUse": HostEvent("tool.execute.after", _STEER | {"modify", "abort"}),
    "PostToolUseFailure": HostEvent("tool.failure", _STEER),
    # Nothing can hold back a result whose hook was missed, except ending the turn here.
    "PostToolBatch": HostEvent("tool.batch.after", _STEER | {"abort"}, "blocks"),
    # Only a command's output reaches the summarising request.
    "PreCompact": HostEvent(
        "context.compact.before", can("skip", "modify", "contribute"), "blocks", True
    ),
    "SubagentStart": HostEvent("subagent.start", _CONTEXT),
    "SubagentStop": HostEvent("subagent.stop", _FINISH),
    "TeammateIdle": HostEvent("teammate.idle", _FINISH),
    "Stop": HostEvent("run.complete.before", _FINISH),
    "TaskCreated": HostEvent("task.created", can("deny"), "blocks"),
    "TaskCompleted": HostEvent("task.completed", can("deny"), "blocks"),
    # Blocking on a missed answer would keep `disconnect` from reaching a live session.
    "ConfigChange": HostEvent("config.change", can("deny")),
    "StopFailure": HostEvent("run.failure", text="error"),
    "Interrupt": HostEvent("run.end", text="reason"),
    "SessionEnd": HostEvent("session.end", text="reason"),
    "Notification": HostEvent("notification", text="message"),
    "PermissionDenied": HostEvent("permission.denied", text="tool_name"),
    "InstructionsLoaded": HostEvent("instructions.loaded", text="file_path"),
    "CwdChanged": HostEvent("cwd.changed", text="new_cwd"),
    "FileChanged": HostEvent("file.changed", text="file_path"),
    "WorktreeCreate": HostEvent("worktree.create", text="name"),
    "WorktreeRemove": HostEvent("worktree.remove", text="worktree_path"),
    # Context can be added after compaction only at the SessionStart that follows it.
    "PostCompact": HostEvent("host.other", text="trigger"),
    "PreModelSwitch": HostEvent("host.other", text="to_model"),
    "PostModelSwitch": HostEvent("host.other", text="to_model"),
    "DirectoryAdded": HostEvent("host.other", text="directory"),
    "Elicitation": HostEvent("host.other", text="message"),
    "ElicitationResult": HostEvent("host.other", text="action"),
    "MessageDisplay": OTHER,
}

# A WorktreeCreate hook replaces the built-in step, so one that only observed would break it.
REGISTERED = {name: event for name, event in EVENTS.items() if name != "WorktreeCreate"}

# Elsewhere an "ask" is not proven to reach a person, so it becomes a denial.
MODES_THAT_ASK = ("default", "acceptEdits")

PROFILE = Profile(
    title="Claude Code",
    version="2.1.358",
    events={**REGISTERED, "SessionStart (compact)": COMPACTED},
    blind_spots=(
        "`disableAllHooks` in any settings file, `--bare`, `--safe-mode`, and the variables "
        "`CLAUDE_CODE_SIMPLE` and `CLAUDE_CODE_SAFE_MODE` switch hooks off. `doctor` finds the "
        "setting and the variables, and a change to the setting mid-session raises an alert.",
        "A file named with `@file` in a prompt raises no tool event.",
        "Your other hooks run beside ours and can rewrite a call after it was judged; a Claude "
        "Code mod can overrule a denial. Either raises an alert once the result arrives.",
        "There are no model phases. Token counts come from the transcript, which lags by about a "
        "turn.",
        "A result whose hook got no answer is not withheld. The turn ends there, and the model "
        "sees the result with your next prompt.",
    ),
)
