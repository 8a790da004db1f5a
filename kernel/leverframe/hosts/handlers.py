"""Hook entries in a host's settings: the command that reaches the kernel, and proof of that."""

import http.client
import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from leverframe.client.home import Home
from leverframe.hosts.connector import Finding
from leverframe.hosts.profile import HostEvent

Handler = dict[str, Any]
Version = tuple[int, ...]

WAITING = "Waiting for the Leverframe console"
"""For hosts that show it beside the spinner, so only a call that is held leaves time to read it."""

_OUR_URL = re.compile(r"http://127\.0\.0\.1:\d+/leverframe/claude/")
_LINKS = {
    "prompt.submit": "Prompt link",
    "tool.call.before": "Tool link",
    "tool.execute.after": "Result link",
}
_RAN = "The tool did run, but its result is withheld."


def version_of(program: str) -> Version | None:
    """The version of the program on the PATH, if there is one and it says."""
    try:
        output = subprocess.run(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
            check=False,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(rb"(\d+)\.(\d+)\.(\d+)", output)
    return tuple(map(int, found.groups())) if found else None


def is_ours(handler: object) -> bool:
    match handler:
        case {"type": "http", "url": str(url)}:
            return bool(_OUR_URL.match(url))
        case {"type": "command", "command": str(command)}:
            return command.startswith("leverframe=")
    return False


def command(home: Home, host: str, name: str, event: HostEvent, hints: str, gone: str) -> str:
    """It exits with 2 if there is no answer. `gone` says what to do when the install is."""
    return "; ".join(_steps(home, host, name, event, hints, gone))


def strict_command(
    home: Home, host: str, name: str, event: HostEvent, hints: str, gone: str
) -> str:
    """For a host that obeys nothing but the exit status when a hook fails.

    However the client ends, a missed answer exits with 2 where that must block, and with 1
    elsewhere: on the event that ends a turn, 2 would force another one for ever.
    """
    setting, launch = _steps(home, host, name, event, hints, gone)
    said = _RAN if event.phase == "tool.execute.after" else "Leverframe gave no answer."
    status = 2 if event.missed == "blocks" else 1
    return f"{setting}; ({launch}) || {{ echo '{said}' >&2; exit {status}; }}"


def _steps(
    home: Home, host: str, name: str, event: HostEvent, hints: str, gone: str
) -> tuple[str, str]:
    """The launcher replaces the shell with the client, so the rest runs only if it is gone."""
    mode = "start" if event.starts_kernel else "attach"
    return (
        f"leverframe={shlex.quote(str(home.launcher))}; set -- {host} {name} {mode} {hints}",
        f"""[ -r "$leverframe" ] && . "$leverframe"; echo '{gone}' >&2; exit 2""",
    )


def round_trips(
    handlers: Mapping[str, Handler], events: Mapping[str, HostEvent], shell: str = "/bin/sh"
) -> Iterator[Finding]:
    """Send a probe through the entries for prompts, calls and results, as they are installed."""
    for phase, link in _LINKS.items():
        name = next(name for name, event in events.items() if event.phase == phase)
        if name in handlers:
            yield _round_trip(link, handlers[name], shell)


def _round_trip(link: str, handler: Handler, shell: str) -> Finding:
    nonce, kind = os.urandom(8).hex(), handler["type"]
    probe = json.dumps({"leverframe_probe": nonce}).encode()
    try:
        reply = _post(handler, probe) if kind == "http" else _pipe(handler, probe, shell)
    except (OSError, http.client.HTTPException, subprocess.TimeoutExpired) as error:
        return Finding("fail", link, f"No answer over {kind}: {error}")
    if reply != f"journalled {nonce}".encode():
        return Finding("fail", link, f"Wrong answer: {reply[:500].decode(errors='replace')}")
    return Finding("ok", link, f"answered over {kind}, and journalled")


def _post(handler: Handler, body: bytes) -> bytes:
    url = urlsplit(handler["url"])
    connection = http.client.HTTPConnection(url.netloc, timeout=10)
    try:
        connection.request("POST", url.path, body, handler.get("headers", {}))
        return connection.getresponse().read(4096)
    finally:
        connection.close()


def _pipe(handler: Handler, body: bytes, shell: str) -> bytes:
    argv = [shell, "-c", handler["command"]]
    done = subprocess.run(argv, input=body, capture_output=True, timeout=60, check=False)
    return done.stderr if done.returncode else done.stdout
