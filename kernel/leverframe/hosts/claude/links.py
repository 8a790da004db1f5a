"""Proof of each link from Claude Code to the kernel, using the entries as they are installed."""

from collections.abc import Iterator
from pathlib import Path

from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.hosts.claude import prefix_check
from leverframe.hosts.claude.blockers import blockers, user_settings
from leverframe.hosts.claude.connect import connected_handlers
from leverframe.hosts.claude.entries import FAILS_CLOSED_SINCE, handlers
from leverframe.hosts.claude.events import REGISTERED
from leverframe.hosts.connector import Finding
from leverframe.hosts.handlers import round_trips, version_of


def check_links(home: Home) -> Iterator[Finding]:
    version, path = version_of("claude"), user_settings()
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
    yield from round_trips(entries, REGISTERED)
