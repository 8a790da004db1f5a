"""The command-hook client: it pipes one event to the kernel and prints the reply.

Its arguments are `STATE CONFIG HOST EVENT start|attach [HINT=VALUE ...]`.

It runs once for each event, so it imports only what is built into the interpreter. Whatever goes
wrong, it names the cause and exits with 2, which hosts take as a refusal.
"""

import _socket
import posix
import sys

# Shorter than any host's timeout, because hosts let the call through when theirs runs out.
TIMEOUT_S = 880
OUTDATED = b"426"
# Together, longer than the parent takes to replace a kernel that hangs.
_QUIET_S, _PULSE_S = 2, 12


def installed() -> str:
    """Changes whenever the package is installed anew."""
    stat = posix.stat(__file__)
    return f"{stat.st_ino}-{stat.st_mtime_ns}"


def relay(state: str, config: str, host: str, event: str, mode: str, *hints: str) -> int:
    body = sys.stdin.buffer.read()
    head = f"POST /leverframe/{host}/{event} HTTP/1.0\r\nContent-Length: {len(body)}\r\n"
    head += "".join(f"Leverframe-Hint: {hint}\r\n" for hint in hints if hint.isprintable())
    if mode == "start":
        head += f"Leverframe-Installed: {installed()}\r\n"
    status, reply = post(state, head, body)
    if mode == "start" and status in (b"", OUTDATED):
        reply = _start(state, config)
        if not reply:
            status, reply = post(state, head, body)
    if status == b"200" and _would_be_misread(host, reply):
        status, reply = b"", b"Its kernel's answer cannot be read."
    if status == b"200":
        sys.stdout.buffer.write(reply)
        sys.stdout.buffer.flush()
        return 0
    sys.stderr.buffer.write(
        b"Leverframe could not check this. %b\nThe user can run `leverframe doctor` to find the "
        b"cause, or `leverframe disconnect %b` to work without it.\n" % (reply, host.encode())
    )
    return 2


def post(state: str, head: str, body: bytes, timeout_s: int = TIMEOUT_S) -> tuple[bytes, bytes]:
    link = _socket.socket(_socket.AF_UNIX)
    link.settimeout(min(timeout_s, _PULSE_S))
    response = b""
    try:
        posix.chdir(state)  # A socket's address is too short for some folders' paths.
        link.connect("hook.sock")
        link.sendall(head.encode() + b"\r\n" + body)
        while chunk := _receive(link, state, timeout_s):
            response += chunk
    except OSError as error:
        return b"", f"Its kernel is not answering ({error.strerror or error}).".encode()
    finally:
        link.close()
    headers, _, reply = response.partition(b"\r\n\r\n")
    if b"\r\nContent-Length: %d\r\n" % len(reply) not in headers + b"\r\n":
        return b"", b"Its kernel stopped before it answered."
    return headers[9:12], reply


def _receive(link: _socket.socket, state: str, timeout_s: int) -> bytes:
    """A call may be held for long, but only by a kernel that still answers others."""
    link.settimeout(_QUIET_S)
    for _ in range(timeout_s // _QUIET_S):
        try:
            return link.recv(1 << 20)
        except TimeoutError:
            if timeout_s > _PULSE_S and not post(state, "GET / HTTP/1.0\r\n", b"", _PULSE_S)[0]:
                break
    raise TimeoutError("it seems frozen; `leverframe start` replaces it")


def _would_be_misread(host: str, reply: bytes) -> bool:
    """These hosts take any text for consent, and even none. Only `doctor` is answered in text."""
    is_object = reply[:1] + reply[-1:] == b"{}"
    return host in ("codex", "gemini") and not (is_object or reply.startswith(b"journalled "))


def _start(state: str, config: str) -> bytes:
    """Start the kernel, and return what went wrong."""
    import subprocess

    argv = [sys.executable, "-P", "-m", "leverframe.client.launch", config, state]
    started = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return (started.stderr.strip() or b"Its kernel did not start.") if started.returncode else b""


def main(*arguments: str) -> int:
    try:
        return relay(*arguments)
    except Exception as error:  # noqa: BLE001 - a traceback exits with 1, which lets the call run
        print(f"Leverframe's hook client failed: {error!r}", file=sys.stderr)
        return 2


def run() -> None:
    """For the launcher. Taking the interpreter apart would cost more than the decision did."""
    status = main(*sys.argv[1:])
    sys.stderr.flush()
    posix._exit(status)
