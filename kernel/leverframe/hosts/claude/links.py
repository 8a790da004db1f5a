"""Proof of each link from Claude Code to the kernel, using the entries as they are installed."""

import http.client
import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.hosts.claude import prefix_check
from leverframe.hosts.claude.blockers import blockers, user_settings
from leverframe.hosts.claude.connect import connected_handlers
from leverframe.hosts.claude.entries import FAILS_CLOSED_SINCE, Handler, handlers, installed_version
from leverframe.hosts.connector import Finding


def check_links(home: Home) -> Iterator[Finding]:
    version, path = installed_version(), user_settings()
    if version:
        yield Finding("ok", "Claude Code", f"version {'.'.join(map(str, version))}")
    else:
        yield Finding("warn", "Claude Code", "There is no `claude` on the PATH.")
    try:
        entries = connected_handlers(path)
    except LeverframeError as error:
        yield Finding("fail", "Hook entries", str(error))
        return
    if not (connected := bool(entries)):
        yield Finding(
            "fail",
            "Hook entries",
            f"None in {path}, so only `leverframe run claude` is supervised. "
            "Run `leverframe connect claude`.",
        )
        entries = handlers(home, version)
    elif entries in (handlers(home, version), handlers(home, None)):
        yield Finding("ok", "Hook entries", f"{len(entries)} events in {path}")
    elif version is None and entries == handlers(home, FAILS_CLOSED_SINCE):
        yield Finding("warn", "Hook entries", "They block only on Claude Code 2.1.295 or later.")
    else:
        yield Finding(
            "fail",
            "Hook entries",
            f"Those in {path} were edited, or made for another version or state folder. "
            "Run `leverframe connect claude`.",
        )
    yield from (Finding("fail", "Claude settings", problem) for problem in blockers(Path.cwd()))
    if connected:
        yield from prefix_check.check(home, path)
    for link, name in (
        ("Prompt link", "UserPromptSubmit"),
        ("Tool link", "PreToolUse"),
        ("Result link", "PostToolUse"),
    ):
        if name in entries:
            yield _round_trip(link, entries[name])


def _round_trip(link: str, handler: Handler) -> Finding:
    nonce = os.urandom(8).hex()
    probe = json.dumps({"leverframe_probe": nonce}).encode()
    try:
        reply = _post(handler, probe) if handler["type"] == "http" else _pipe(handler, probe)
    except (OSError, http.client.HTTPException, subprocess.TimeoutExpired) as error:
        return Finding("fail", link, f"No answer over {handler['type']}: {error}")
    if reply != f"journalled {nonce}".encode():
        return Finding("fail", link, f"Wrong answer: {reply[:500].decode(errors='replace')}")
    return Finding("ok", link, f"answered over {handler['type']}, and journalled")


def _post(handler: Handler, body: bytes) -> bytes:
    url = urlsplit(handler["url"])
    connection = http.client.HTTPConnection(url.netloc, timeout=10)
    try:
        connection.request("POST", url.path, body, handler.get("headers", {}))
        return connection.getresponse().read(4096)
    finally:
        connection.close()


def _pipe(handler: Handler, body: bytes) -> bytes:
    argv = ["/bin/sh", "-c", handler["command"]]
    done = subprocess.run(argv, input=body, capture_output=True, timeout=60, check=False)
    return done.stderr if done.returncode else done.stdout
