"""The hook entries that send Claude Code's events to a kernel."""

import re
import shlex
import shutil
import subprocess
from typing import Any

from leverframe.client.door import HookDoor
from leverframe.client.home import Home
from leverframe.hosts.claude.events import REGISTERED
from leverframe.hosts.profile import HostEvent

Handler = dict[str, Any]
Version = tuple[int, ...]

FAILS_CLOSED_SINCE: Version = (2, 1, 295)
"""Earlier versions ignore `onFailure`, and run the tool when an HTTP hook gives no answer."""
_PATIENT_S, _BRIEF_S = 900, 10
# Claude Code shows a failed hook's address to the model and the user, so the way out is part of it.
_WAY_OUT = "?if-this-fails=the-user-runs-leverframe-doctor"
# Shown beside the spinner, so only a call that is held leaves time to read it.
_WAITING = "Waiting for the Leverframe console"
_GONE = (
    "Leverframe is connected to Claude Code, but its install or state folder is gone. Reinstall it "
    "and run: leverframe connect claude. Or remove every hook that mentions leverframe from Claude "
    "settings (~/.claude/settings.json)."
)
_HINTS = (
    '"run=$LEVERFRAME_RUN" "pid=$CLAUDE_PID" "project=$CLAUDE_PROJECT_DIR" '
    '"entry=$CLAUDE_CODE_ENTRYPOINT"'
)
_OUR_URL = re.compile(r"http://127\.0\.0\.1:\d+/leverframe/claude/")


def installed_version() -> Version | None:
    """The version of the `claude` on the PATH, if there is one and it says."""
    try:
        output = subprocess.run(
            [shutil.which("claude") or "claude", "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
            check=False,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(rb"(\d+)\.(\d+)\.(\d+)", output)
    return tuple(map(int, found.groups())) if found else None


def handlers(home: Home, version: Version | None) -> dict[str, Handler]:
    """One for each event. An unknown version is taken to be an old one."""
    door = HookDoor.of(home)
    http_blocks = version is not None and version >= FAILS_CLOSED_SINCE
    entries = {}
    for name, event in REGISTERED.items():
        handler: Handler
        if event.starts_kernel or (event.missed == "blocks" and not http_blocks):
            handler = {"type": "command", "command": _command(home, name, event)}
        else:
            handler = {"type": "http", "url": door.url("claude", name) + _WAY_OUT}
            handler["headers"] = {"Authorization": f"Bearer {door.token}"}
        handler["timeout"] = _PATIENT_S if event.can or event.starts_kernel else _BRIEF_S
        if event.missed == "blocks":
            handler["onFailure"] = "block"
        if event.phase == "tool.call.before":
            handler["statusMessage"] = _WAITING
        entries[name] = handler
    return entries


def is_ours(handler: object) -> bool:
    match handler:
        case {"type": "http", "url": str(url)}:
            return bool(_OUR_URL.match(url))
        case {"type": "command", "command": str(command)}:
            return command.startswith("leverframe=")
    return False


def _command(home: Home, name: str, event: HostEvent) -> str:
    """The launcher replaces the shell with the client, so the rest runs only if it is gone."""
    mode = "start" if event.starts_kernel else "attach"
    return (
        f"leverframe={shlex.quote(str(home.launcher))}; set -- claude {name} {mode} {_HINTS}; "
        f"""[ -r "$leverframe" ] && . "$leverframe"; echo '{_GONE}' >&2; exit 2"""
    )
