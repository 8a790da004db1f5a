"""What can be told of a session between its events: agents die, and turns end unannounced."""

import os
from pathlib import Path

from leverframe.core.session import Session
from leverframe.core.status import SessionState

QUIET_AFTER_S = 120
QUIET_IN_TOOL_AFTER_S = 660


def state_of(session: Session, now: float) -> SessionState:
    if session.imported:
        return "imported"
    if session.activity == "ended":
        return "ended"
    silent_s = now - session.seen
    if silent_s > 2 and _is_gone(session.hints.get("pid", "")):
        return "lost"
    if session.abort or session.paused:
        return "aborted" if session.abort else "paused"
    patience_s = QUIET_IN_TOOL_AFTER_S if session.tool else QUIET_AFTER_S
    return "quiet" if session.activity == "running" and silent_s > patience_s else session.activity


def branch_of(project: str) -> str:
    """Read from HEAD, which is far cheaper than asking git. A detached one gives its commit."""
    git = Path(project, ".git")
    try:
        if git.is_file():
            git = Path(project, _first_line(git).removeprefix("gitdir: "))
        head = _first_line(git / "HEAD")
    except (OSError, ValueError):
        return ""
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else head[:8]


def _first_line(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.readline(4096).strip()


def _is_gone(pid: str) -> bool:
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except (OSError, ValueError, OverflowError):
        pass
    return False
