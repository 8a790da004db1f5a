"""Pi's extension events: the phase of each, and what a reply can do."""

from collections.abc import Mapping

from leverframe.hosts.profile import HostEvent, Profile, can

_CONTEXT = can("contribute")
_STEER = can("contribute", "inject", "abort")

FAILED_RESULT = HostEvent("tool.failure", _STEER | {"modify"}, "blocks")
FAILED_RUN = HostEvent("run.failure", text="errorMessage")
EVENTS: Mapping[str, HostEvent] = {
    "session_start": HostEvent("session.start", _CONTEXT, starts_kernel=True),
    "input": HostEvent("prompt.submit", _STEER | {"deny"}, "blocks", True),
    "context": HostEvent("model.request.before", _STEER | {"modify"}, "blocks"),
    # A message injected here waits for the next event, where a turn that it forces is counted.
    "message_end": HostEvent("model.response.after", can("contribute", "abort")),
    "tool_call": HostEvent(
        "tool.call.before", _STEER | {"modify", "ask", "skip", "deny"}, "blocks"
    ),
    "tool_result": HostEvent("tool.execute.after", _STEER | {"modify"}, "blocks"),
    "user_bash": HostEvent("tool.result.before", can("modify"), "blocks"),
    "turn_end": HostEvent("tool.batch.after", _STEER),
    "session_before_compact": HostEvent(
        "context.compact.before", can("contribute", "modify", "skip", "abort"), "blocks", True
    ),
    "session_compact": HostEvent("context.compact.after", _CONTEXT),
    "agent_before_settle": HostEvent("run.complete.before", can("inject", "abort")),
    "agent_settled": HostEvent("run.end"),
    "session_shutdown": HostEvent("session.end", text="reason"),
}

PROFILE = Profile(
    title="Pi",
    version="1.11.0",
    shell_tool="bash",
    events={
        **EVENTS,
        "tool_result (error)": FAILED_RESULT,
        "agent_before_settle (error)": FAILED_RUN,
    },
    limits={"patch a request": "a new model must have the same provider"},
    blind_spots=(
        "`--no-extensions`, another `--agent-dir`, or switching the extension off in `pi config` "
        "starts Pi without it. `doctor` finds the last, and `run` works despite all three.",
        "Your other extensions can rewrite a call after it was judged, which raises an alert once "
        "the result arrives. What they run or send by themselves raises no event.",
        "A file named as `@file` on the command line is part of the prompt, so it is not redacted.",
        "Your `!` commands are not gated. Their output is redacted for the model, but stays as it "
        "is on screen and in Pi's session file.",
        "Pi has no subagents of its own. An extension that starts another Pi starts another "
        "session, which is supervised only after `connect`.",
        "Requests for a summary raise no model phases, though a compaction's tokens are counted.",
    ),
)
