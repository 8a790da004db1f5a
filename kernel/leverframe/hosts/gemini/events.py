"""Gemini CLI's hook events: the phase of each, and what a reply can do."""

from collections.abc import Mapping

from leverframe.hosts.profile import HostEvent, Profile, can

_STEER = can("contribute", "inject")

EVENTS: Mapping[str, HostEvent] = {
    "SessionStart": HostEvent("session.start", can("contribute"), starts_kernel=True),
    "BeforeAgent": HostEvent("prompt.submit", _STEER | {"deny", "abort"}, "blocks", True),
    # To add a message, a reply must restate the history, which Gemini CLI can then misalign.
    "BeforeModel": HostEvent("model.request.before", can("modify", "abort"), "blocks"),
    "AfterModel": HostEvent("model.response.after", can("contribute", "abort")),
    "BeforeTool": HostEvent(
        "tool.call.before", can("modify", "ask", "skip", "deny", "abort"), "blocks"
    ),
    "AfterTool": HostEvent("tool.execute.after", _STEER | {"modify", "abort"}, "blocks"),
    "PreCompress": HostEvent("context.compact.before"),
    "AfterAgent": HostEvent("run.complete.before", can("inject", "abort")),
    "Notification": HostEvent("notification", text="message"),
    "SessionEnd": HostEvent("session.end", text="reason"),
}
FAILED = HostEvent("tool.failure", EVENTS["AfterTool"].can, "blocks")
UNANSWERED = HostEvent("model.response.after", can("contribute", "abort"), "blocks")
BATCH = HostEvent("tool.batch.after", can("contribute", "abort"), "blocks")
COMPACTED = HostEvent("context.compact.after", can("contribute"), "blocks")
DELEGATED = HostEvent("subagent.start", can("contribute"), "blocks")

PROFILE = Profile(
    title="Gemini CLI",
    version="0.72.0",
    events={
        **EVENTS,
        "AfterTool (failed)": FAILED,
        "BeforeModel (after calls)": BATCH,
        "BeforeModel (after a failed request)": UNANSWERED,
        "BeforeModel (after a compaction)": COMPACTED,
        "BeforeModel (a subagent's first)": DELEGATED,
    },
    shell_tool="run_shell_command",
    limits={"redact": "by blocking the result", "patch a request": "model and sampling only"},
    blind_spots=(
        "Gemini CLI runs no hooks in a folder that you have not trusted, under "
        "`hooksConfig.enabled: false`, or with `leverframe` in `hooksConfig.disabled`. `doctor` "
        "finds the settings, and a folder that is marked as untrusted.",
        "Your other hooks can rewrite a call after it was judged, which raises an alert once the "
        "result arrives.",
        "A file named with `@file` and a command typed after `!` raise no tool event.",
        "Its own helper requests (routing, compaction, web search and fetch, summaries of tool "
        "output) raise no event, and their tokens are not counted. If you set "
        "`tools.disableLLMCorrection` to false, one sends the file of a failed edit unredacted.",
        "Events do not say which agent they come from. That is worked out from the model request "
        "before them, so subagents that run side by side can be taken for each other.",
        "When the file that `replace` names does not exist, Gemini CLI edits the workspace's only "
        "file whose path ends that way. The gates judge the path as it was written.",
        "A turn is seen to end only once the next request is leaving. An abort stops that request, "
        "but what a hook says reaches the model with the next result or prompt.",
        "A compaction cannot be cancelled or guided, and an automatic one is seen only afterwards.",
        "Esc raises no event, so the session shows as running until its next prompt. A call that "
        "is held stays in the queue, and Gemini CLI waits for the answer, but then never runs it.",
        "Under `--sandbox` hooks run in the container, cannot reach the kernel, and block.",
    ),
)
