"""OpenCode's callbacks and bus events: the phase of each, and what a reply can do."""

from collections.abc import Mapping

from leverframe.hosts.profile import HostEvent, Profile, can

_CONTEXT = can("contribute")
_STEER = can("contribute", "inject", "abort")
_REFUSE = can("skip", "deny", "abort")

SUBAGENT_START = HostEvent("subagent.start", _CONTEXT, starts_kernel=True)
# By now the parent has the subagent's answer, so another turn would change nothing.
SUBAGENT_STOP = HostEvent("subagent.stop", can("abort"))
FAILED_RESULT = HostEvent("tool.failure", _STEER | {"modify"}, "blocks")
FAILED_RUN = HostEvent("run.failure")
STOPPED_RUN = HostEvent("run.end")
EVENTS: Mapping[str, HostEvent] = {
    "session.created": HostEvent("session.start", _CONTEXT, starts_kernel=True),
    "command.execute.before": HostEvent(
        "prompt.expand", can("contribute", "deny", "abort"), "blocks", True
    ),
    "chat.message": HostEvent("prompt.submit", _STEER | {"deny"}, "blocks", True),
    "attachment": HostEvent("tool.result.before", can("modify"), "blocks"),
    "chat.params": HostEvent("model.request.before", _STEER | {"modify"}, "blocks"),
    # A message injected here waits for the next event, which is sure to have a turn after it.
    "message.updated": HostEvent("model.response.after", can("contribute", "abort")),
    "tool.execute.before": HostEvent("tool.call.before", _STEER | _REFUSE | {"modify"}, "blocks"),
    "permission.asked": HostEvent("permission.request", _REFUSE | {"ask", "approve"}),
    "permission.replied": HostEvent("permission.denied", text="tool"),
    "tool.execute.after": HostEvent("tool.execute.after", _STEER | {"modify"}, "blocks"),
    "tool.error": FAILED_RESULT,
    "tool.history": HostEvent("tool.result.before", can("modify"), "blocks"),
    "tool.batch": HostEvent("tool.batch.after", _STEER),
    "experimental.session.compacting": HostEvent(
        "context.compact.before", can("contribute", "modify"), starts_kernel=True
    ),
    "session.compacted": HostEvent("context.compact.after", _CONTEXT),
    "session.idle": HostEvent("run.complete.before", can("inject", "abort")),
    "dispose": HostEvent("session.end"),
}

PROFILE = Profile(
    title="OpenCode",
    version="1.19.5",
    shell_tool="bash",
    events={
        **EVENTS,
        "session.created (subagent)": SUBAGENT_START,
        "session.idle (subagent)": SUBAGENT_STOP,
        "session.idle (error)": FAILED_RUN,
        "session.idle (stopped)": STOPPED_RUN,
    },
    limits={
        "force a turn": "not in `opencode run`, or for a subagent",
        "patch a request": "the model only on OpenAI-compatible providers",
    },
    blind_spots=(
        "`--pure` and `OPENCODE_PURE` switch plugins off, and OpenCode says nothing when one fails "
        "to load. `doctor` starts OpenCode to prove that ours loads.",
        "With `opencode attach` or `--attach`, the plugin that counts is the server's.",
        "Your other plugins can rewrite a call after it was judged, which raises an alert once the "
        "result arrives. Formatters, language servers and the built-in terminal raise no event.",
        "A file named as `@file` in a prompt, or in the task for a subagent, is not gated, though "
        "its secrets are redacted. The output of `` !`command` `` in a custom command is part of "
        "the prompt, so it is neither.",
        "Your `!` commands are not gated. Their output, and the text of a tool's error, is "
        "redacted for the model but first reaches the screen and OpenCode's database.",
        "A compaction cannot be cancelled.",
        "`permission.request` races OpenCode's own prompt, which `opencode run` answers at once. "
        "Gates on `tool.call.before` always come first.",
    ),
)
