"""Codex's hook events: the phase of each, and what a reply can do."""

from collections.abc import Mapping

from leverframe.hosts.profile import HostEvent, Profile, can

_CONTEXT = can("contribute")
_STEER = can("contribute", "inject")
_FINISH = can("inject", "abort")
# Codex takes an "ask", or an attempt to end the run, for a broken reply.
_REFUSE = can("skip", "deny")

EVENTS: Mapping[str, HostEvent] = {
    "SessionStart": HostEvent("session.start", _CONTEXT, starts_kernel=True),
    "UserPromptSubmit": HostEvent("prompt.submit", _STEER | {"deny", "abort"}, "blocks", True),
    "PreModelRequest": HostEvent("model.request.before"),
    "PostModelRequest": HostEvent("model.response.after"),
    "PreToolUse": HostEvent("tool.call.before", _REFUSE | _STEER | {"modify"}, "blocks"),
    "PermissionRequest": HostEvent("permission.request", _REFUSE | {"approve"}, "blocks"),
    "PostToolUse": HostEvent("tool.execute.after", _STEER | {"modify"}, "blocks"),
    # To stop a compaction also ends the turn.
    "PreCompact": HostEvent("context.compact.before", can("abort"), starts_kernel=True),
    # Context can be added after compaction only at the SessionStart that follows it.
    "PostCompact": HostEvent("host.other", text="trigger"),
    "SubagentStart": HostEvent("subagent.start", _CONTEXT),
    "SubagentStop": HostEvent("subagent.stop", _FINISH),
    "Stop": HostEvent("run.complete.before", _FINISH),
    "Interrupt": HostEvent("run.end"),
    "SessionEnd": HostEvent("session.end", text="reason"),
}
FAILED = HostEvent("tool.failure", EVENTS["PostToolUse"].can, "blocks")
BATCH = HostEvent("tool.batch.after", _CONTEXT)
COMPACTING_BY_HAND = HostEvent("context.compact.before", can("skip", "abort"))
COMPACTED = HostEvent("context.compact.after", _CONTEXT)

PROFILE = Profile(
    title="Codex CLI",
    version="0.177.4",
    events={
        **EVENTS,
        "PostToolUse (failed)": FAILED,
        "PreModelRequest (after calls)": BATCH,
        "PreCompact (manual)": COMPACTING_BY_HAND,
        "SessionStart (compact)": COMPACTED,
    },
    limits={"redact": "by blocking the result", "abort": "every later call is denied"},
    blind_spots=(
        "Codex silently skips hooks that you have not trusted or have switched off, and all hooks "
        "under `--disable hooks`, or if a profile or a trusted project's settings say the same. "
        "`doctor` and `run` ask Codex which it would run.",
        "Your other hooks can rewrite a call after it was judged, which raises an alert once the "
        "result arrives.",
        "Text typed into a program that is already running (`write_stdin`) raises no event. "
        "`shell-gate` asks before a bare shell or interpreter starts, but not before other "
        "programs with a prompt, such as `psql` or `ssh`. To allow one allows whatever is typed.",
        "Some output reaches the model with no event, so it cannot be redacted: what a command "
        "prints before Codex stops waiting for it, an MCP tool's error, and the middle of a very "
        "long output that a script reads. A secret in any of them raises an alert, unless "
        "`--ephemeral` leaves no transcript to find it in.",
        "A script is ended by a denial, and by a result that had to be redacted. The model is told "
        "why, and gets the redacted result.",
        "Of a changed result, Codex shows the model about 10 kB, and names a file with the whole.",
        "Web search runs at the provider and raises no event.",
        "A patch that is given as a shell command is judged twice, as a command and as a patch, so "
        "it can be asked about twice.",
        "A turn is seen to end only once the next request is leaving, so what a hook says about it "
        "reaches the model one request later.",
        "A hook cannot guide a compaction's summary. Pinned context is restored afterwards.",
    ),
)
