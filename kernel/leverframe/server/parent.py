"""The kernel's parent. It holds the lock and the listening sockets, and restarts the kernel.

While the kernel is down, new calls queue on the sockets. A kernel that dies or misses its heartbeat
is replaced. If one fails to start, the parent exits and the sockets close, so calls are refused at
once rather than left waiting. A kernel whose parent is killed turns into the next parent, so the
sockets stay open then too.

Its arguments are `CONFIG STATE`, and from such a kernel, the descriptors that it had been given.
"""

import contextlib
import fcntl
import os
import select
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import NoReturn

from leverframe.client.door import HookDoor
from leverframe.client.files import in_words
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError

STARTUP_S = 22
HEARTBEAT_S = 8
ATTEMPTS = 4
_BACKLOG = 1024
_TO_WRITE_STACK_S = 0.2


class StartError(LeverframeError):
    """The kernel ended before its first heartbeat."""


def supervise(home: Home, inherited: list[int]) -> None:
    lock = inherited[-1] if inherited else os.open(home.lock, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return
    # The number in the lock then also names the group of this process and its kernel.
    os.setsid()
    # Over the old number, which needs no room on the disk.
    os.ftruncate(lock, os.pwrite(lock, str(os.getpid()).encode(), 0))
    signal.signal(signal.SIGTERM, _exit)
    with contextlib.ExitStack() as stack:
        for path in (home.hook_socket, home.control_socket):
            stack.callback(Path(path.name).unlink, missing_ok=True)
        # The kernel holds the lock too, so that no second one starts beside an orphan.
        descriptors = inherited or [*(each.detach() for each in _sockets(home)), lock]
        ended = "lost its parent" if inherited else _run_kernel(home, descriptors, "")
        failures = 0
        while failures < ATTEMPTS:
            try:
                ended, failures = _run_kernel(home, descriptors, ended), 0
            except StartError:
                failures += 1
                time.sleep(0.1 * failures)


def _sockets(home: Home) -> list[socket.socket]:
    pocket = socket.socketpair()
    return [_port(home), _socket(home.hook_socket), _socket(home.control_socket), *pocket]


def _run_kernel(home: Home, descriptors: list[int], restarted: str) -> str:
    """Run one kernel to its end, and return how it ended."""
    argv = [sys.executable, "-P", "-m", "leverframe.server.process", home.config, home.state]
    with subprocess.Popen(
        [*map(str, argv), restarted, *map(str, descriptors)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        bufsize=0,
        pass_fds=descriptors,
    ) as kernel:
        assert kernel.stderr is not None
        try:
            return _watch(home, kernel, kernel.stderr.fileno())
        except SystemExit:
            kernel.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                kernel.wait(3)
            raise
        finally:
            kernel.kill()


def _watch(home: Home, kernel: "subprocess.Popen[bytes]", pipe: int) -> str:
    said, ways_in = b"", _ways_in(home)
    while b"\0" not in said:
        if not (heard := _listen(pipe, STARTUP_S)):
            raise StartError(
                said[-2000:].decode(errors="replace")
                or "It ended or hung while loading. If one of your own plugins is the cause, "
                f"take it out of `trusted_plugins` in {home.config}."
            )
        said += heard
    _release_starter()
    while beats := _listen(pipe, HEARTBEAT_S):
        # Nobody could reach or stop this kernel any more, so it makes room for the next.
        if not ways_in or _ways_in(home) != ways_in:
            _exit()
    if beats is not None:
        return "died"
    kernel.send_signal(signal.SIGUSR1)
    time.sleep(_TO_WRITE_STACK_S)
    return f"hung for {HEARTBEAT_S} s"


def _ways_in(home: Home) -> list[tuple[int, int]]:
    """Changes if one of these files is deleted or replaced."""
    door = (home.state / "port", home.state / "token")
    try:
        found = map(os.stat, (home.lock, home.hook_socket, home.control_socket, *door))
        return [(each.st_ino, each.st_size) for each in found]
    except FileNotFoundError:
        return []


def _listen(pipe: int, timeout_s: int) -> bytes | None:
    """Empty once the kernel has ended, and `None` if it stays silent."""
    # A second at a time, so that a pause of the whole machine does not count as silence.
    heard = any(select.select([pipe], [], [], 1)[0] for _ in range(timeout_s))
    return os.read(pipe, 4096) if heard else None


def _port(home: Home) -> socket.socket:
    port = HookDoor.of(home).port
    try:
        return socket.create_server(("127.0.0.1", port), backlog=_BACKLOG)
    except OSError as error:
        raise LeverframeError(
            f"It cannot listen on 127.0.0.1:{port}: {os.strerror(error.errno or 0)}. "
            f"End the program that has the port, or delete {home.state / 'port'} "
            "and run `leverframe connect` again."
        ) from None


def _socket(path: Path) -> socket.socket:
    # By its name in the working folder, since a socket's address is too short for some paths.
    name = Path(path.name)
    name.unlink(missing_ok=True)
    listening = socket.socket(socket.AF_UNIX)
    listening.bind(str(name))
    name.chmod(0o600)
    listening.listen(_BACKLOG)
    return listening


def _release_starter() -> None:
    """Whoever started this process reads its output to the end."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
        os.dup2(nowhere.fileno(), sys.stderr.fileno())


def _exit(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit()


if __name__ == "__main__":
    # The starter may be a hook, and a host ends the whole tree of a hook that it gives up on.
    if os.fork():
        os._exit(0)
    try:
        os.chdir(sys.argv[2])
        supervise(Home(Path(sys.argv[1]), Path(sys.argv[2])), [*map(int, sys.argv[3:])])
    except (LeverframeError, OSError) as error:
        sys.exit(in_words(error, sys.argv[2]))
