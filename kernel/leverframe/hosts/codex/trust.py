"""Asking Codex which hooks it would run. Only the user, in Codex, can make it trust one."""

import contextlib
import json
import os
import signal
import subprocess
import threading
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from leverframe.core.errors import LeverframeError
from leverframe.hosts.connector import Finding
from leverframe.hosts.handlers import is_ours

PATIENCE_S = 30
_SUBJECT = "Codex's trust"


def review(
    events: Collection[str], options: Sequence[str] = (), bypassed: bool = False, folder: str = ""
) -> Finding:
    """`options` change Codex's settings. `bypassed`: the user has it run unreviewed hooks."""
    try:
        listing = list_hooks(Path(os.path.abspath(folder)), options)
    except (LeverframeError, OSError) as error:
        return Finding("fail", _SUBJECT, f"Cannot tell whether Codex runs the hooks: {error}")
    ours = [
        hook
        for hook in listing.get("hooks", ())
        if is_ours({"type": "command", "command": hook.get("command")})
    ]
    listed = {hook["eventName"].lower() for hook in ours}
    if missing := [name for name in events if name.lower() not in listed]:
        said = " ".join(map(str, [*listing.get("errors", ()), *listing.get("warnings", ())]))
        cause = said or "It may be too old, or have `hooks` switched off under [features]."
        which = ", ".join(missing) if ours else "any event"
        return Finding("fail", _SUBJECT, f"Codex has loaded no hook of ours for {which}. {cause}")
    trusted = [hook for hook in ours if bypassed or hook["trustStatus"] in ("trusted", "managed")]
    if skipped := len(ours) - sum(hook["enabled"] for hook in trusted):
        return Finding(
            "fail",
            _SUBJECT,
            f"Codex skips {skipped} of Leverframe's {len(ours)} hooks, so it is not supervised "
            "yet. Start `codex`, enter /hooks, and trust and enable each of them.",
        )
    return Finding("ok", _SUBJECT, f"all {len(ours)} hooks are trusted and enabled")


def list_hooks(folder: Path, options: Sequence[str] = ()) -> Any:
    """The answer to `hooks/list`, from an app server of our own."""
    requests = (
        {
            "id": 1,
            "method": "initialize",
            "params": {"clientInfo": {"name": "leverframe", "version": "1"}},
        },
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(folder)]}},
    )
    with subprocess.Popen(
        ["codex", *options, "app-server"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    ) as server:
        assert server.stdin is not None
        assert server.stdout is not None
        # By its group, because `codex` is often a script that starts the real program.
        watchdog = threading.Timer(PATIENCE_S, os.killpg, (server.pid, signal.SIGKILL))
        watchdog.start()
        try:
            server.stdin.write("".join(f"{json.dumps(each)}\n" for each in requests).encode())
            for line in server.stdout:
                with contextlib.suppress(ValueError):
                    match json.loads(line):
                        case {"id": 2, "result": {"data": [listing]}}:
                            return listing
                        case {"id": _, "error": {"message": message}}:
                            raise LeverframeError(f"`codex app-server` says: {message}")
        finally:
            server.stdin.close()
            server.wait()
            watchdog.cancel()
    raise LeverframeError("`codex app-server` gave no list of hooks.")
