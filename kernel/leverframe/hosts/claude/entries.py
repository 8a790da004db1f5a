"""The hook entries that send Claude Code's events to a kernel."""

from leverframe.client.door import HookDoor
from leverframe.client.home import Home
from leverframe.hosts.claude.events import REGISTERED
from leverframe.hosts.handlers import WAITING, Handler, Version, command

FAILS_CLOSED_SINCE: Version = (2, 1, 295)
"""Earlier versions ignore `onFailure`, and run the tool when an HTTP hook gives no answer."""
_PATIENT_S, _BRIEF_S = 900, 10
# Claude Code shows a failed hook's address to the model and the user, so the way out is part of it.
_WAY_OUT = "?if-this-fails=the-user-runs-leverframe-doctor"
_GONE = (
    "Leverframe is connected to Claude Code, but its install or state folder is gone. Reinstall it "
    "and run: leverframe connect claude. Or remove every hook that mentions leverframe from Claude "
    "settings (~/.claude/settings.json)."
)
_HINTS = (
    '"run=$LEVERFRAME_RUN" "pid=$CLAUDE_PID" "project=$CLAUDE_PROJECT_DIR" '
    '"entry=$CLAUDE_CODE_ENTRYPOINT"'
)


def handlers(home: Home, version: Version | None) -> dict[str, Handler]:
    """One for each event. An unknown version is taken to be an old one."""
    door = HookDoor.of(home)
    http_blocks = version is not None and version >= FAILS_CLOSED_SINCE
    entries = {}
    for name, event in REGISTERED.items():
        handler: Handler
        if event.starts_kernel or (event.missed == "blocks" and not http_blocks):
            text = command(home, "claude", name, event, _HINTS, _GONE)
            handler = {"type": "command", "command": text}
        else:
            handler = {"type": "http", "url": door.url("claude", name) + _WAY_OUT}
            handler["headers"] = {"Authorization": f"Bearer {door.token}"}
        handler["timeout"] = _PATIENT_S if event.can or event.starts_kernel else _BRIEF_S
        if event.missed == "blocks":
            handler["onFailure"] = "block"
        if event.phase == "tool.call.before":
            handler["statusMessage"] = WAITING
        entries[name] = handler
    return entries
