"""Passes on a running command's output, less its secrets. The shell prefix starts it.

Its arguments are `STATE CONFIG SCRIPT`. The command writes to the file on descriptor 9, and
standard input closes when the command ends. Like the hook client, this starts without the site
packages.
"""

import json
import os
import select
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache
from importlib.machinery import SourceFileLoader
from types import ModuleType

EVENT = "LeverframeOutput"
_SPOOL = 9
_TIMEOUT_S = 30
_PIECE_BYTES = 4 << 20
_MAX_HELD_BYTES = 64 << 10
_MAX_BACKLOG_BYTES = 1 << 30
_POLL_S, _QUIET_S = 0.05, 0.5


def relay(state: str, script: str) -> None:
    # By its path, because importing it through the package would load the whole plugin API.
    hook = ModuleType("hook")
    SourceFileLoader("hook", f"{os.path.dirname(__file__)}/hook.py").exec_module(hook)
    event = {
        "hook_event_name": EVENT,
        "session_id": os.environ.get("CLAUDE_CODE_SESSION_ID") or "unknown",
        "cwd": os.environ.get("PWD", "/"),
        "tool_name": "Bash",
        "tool_input": {"command": script},
    }
    for piece in _pieces():
        text = piece.decode(errors="surrogateescape")
        body = json.dumps(event | {"tool_response": text}).encode()
        head = f"POST /leverframe/claude/{EVENT} HTTP/1.0\r\nContent-Length: {len(body)}\r\n"
        status, reply = hook.post(state, head, body, _TIMEOUT_S)
        if status != b"200":
            text = _mask_without_kernel(state)(text)
        else:
            text = json.loads(reply).get("hookSpecificOutput", {}).get("updatedToolOutput", text)
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
        sys.stdout.buffer.flush()


def _pieces() -> Iterator[bytes]:
    """The output as it comes, cut only where no secret can be."""
    held, grew = b"", time.monotonic()
    for data in _follow():
        if data:
            held, grew = held + data, time.monotonic()
        if cut := _safe_cut(held, quiet=time.monotonic() - grew > _QUIET_S):
            yield held[:cut]
            held = held[cut:]
    if held:
        yield held


def _safe_cut(held: bytes, quiet: bool) -> int:
    floor = max(0, len(held) - _MAX_HELD_BYTES)
    cut = max(held.rfind(b"\n", floor), held.rfind(b"\r", floor)) + 1
    if quiet or (floor and not cut):
        return max(cut, held.rfind(b" ", floor) + 1) or (floor if floor > _PIECE_BYTES else 0)
    opening = held.rfind(b"-----BEGIN", floor, cut)
    if opening >= 0 and held.find(b"-----END", opening, cut) < 0:
        return opening
    return cut


def _follow() -> Iterator[bytes]:
    """What is new in the file, or nothing after a pause, until the command has ended."""
    offset, last, ended = 0, b"", False
    while not ended:
        ended = bool(select.select([0], [], [], _POLL_S)[0])
        # `echo > /dev/stderr` starts the file again.
        if os.pread(_SPOOL, len(last), offset - len(last)) != last:
            offset, last = 0, b""
        # Background children may print for ever, so each round stops at the size that it found.
        size = os.fstat(_SPOOL).st_size
        yield b""
        while offset < size and (data := os.pread(_SPOOL, _PIECE_BYTES, offset)):
            offset, last = offset + len(data), data[-64:]
            yield data
            # The host stops a runaway command by the size of its output, which it sees too late.
            if os.fstat(_SPOOL).st_size - offset > _MAX_BACKLOG_BYTES:
                os.ftruncate(_SPOOL, 0)
                yield b"\n[Leverframe dropped over 1 GiB of output that came too fast to check.]\n"


@cache
def _mask_without_kernel(state: str) -> Callable[[str], str]:
    """Switches and the allow-list are the kernel's to know, so this masks every secret."""
    import site

    site.main()
    from leverframe.core.secrets import Detector

    try:
        with open(f"{state}/fingerprint-key", "rb") as file:
            return Detector(file.read()).mask
    except OSError:
        return Detector(os.urandom(24)).mask


def run() -> None:
    try:
        relay(sys.argv[1], sys.argv[3])
    except Exception as error:  # noqa: BLE001 - the agent must learn why the output stops here
        print(f"\n[Leverframe could not check the rest of the output, and withheld it: {error}]")
