"""Starting and stopping the kernel of a state folder."""

import contextlib
import fcntl
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

from leverframe.client import hook, variables
from leverframe.client.control import Control, SilentError, UnreachableError
from leverframe.client.files import in_words, write_atomically
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError

PATIENCE_S = 25
"""Longer than the parent gives a kernel to start, or to beat again."""
_TO_STOP_S = 5
# An agent's session may be what starts the kernel, which outlives it and must not keep its keys.
_INHERITED = ("HOME", "LANG", "LOGNAME", "PATH", "PYTHONPATH", "SHELL", "TMPDIR", "TZ", "USER")
_INHERITED_FAMILIES = ("LC_", "XDG_", "LD_LIBRARY_PATH", "DISPLAY", "DBUS_SESSION_BUS_ADDRESS")


def start(home: Home, take_over: bool = True) -> int:
    """Make sure that a kernel answers, and return its pid.

    With `take_over`, it and the hosts' hooks run this install's code, whichever they ran before.
    """
    if take_over or not home.launcher.exists():
        write_launcher(home)
    _signal(_parent_pid(home), signal.SIGCONT)
    deadline = time.monotonic() + 2 * PATIENCE_S
    while time.monotonic() < deadline:
        try:
            kernel = Control(home, PATIENCE_S).call("ping")
            if kernel["installed"] == hook.installed() or not take_over:
                variables.supply(home)
                return int(kernel["pid"])
            stop(home)
        except SilentError:
            stop(home)
        except UnreachableError:
            _spawn(home)
    raise LeverframeError(
        f"The kernel does not answer. See {home.log}, or run `leverframe stop` and try again."
    )


def stop(home: Home) -> bool:
    """Stop the kernel, even a frozen one, and wait. Returns whether one was running."""
    parent = _parent_pid(home)
    if parent is None:
        return False
    for number in (signal.SIGTERM, signal.SIGKILL):
        _signal(parent, number)
        _signal(parent, signal.SIGCONT)
        deadline = time.monotonic() + _TO_STOP_S
        while time.monotonic() < deadline:
            if _parent_pid(home) != parent:
                return True
            time.sleep(0.01)
    raise LeverframeError(f"The kernel does not stop. End the process that holds {home.lock}.")


def write_launcher(home: Home) -> None:
    """A script that sources it may first set `leverframe_client` to another of our clients."""
    python = shlex.quote(sys.executable)
    folder = shlex.quote(os.path.dirname(hook.__file__))
    client = '"${leverframe_client:-hook}"'
    # Imported and not run as a script, which would be compiled anew each time.
    code = "'import sys; sys.path.append(sys.argv.pop(1)); __import__(sys.argv.pop(1)).run()'"
    folders = shlex.join([str(home.state), str(home.config)])
    script = (
        f"[ -x {python} ] && [ -f {folder}/{client}.py ] && "
        f'exec {python} -I -S -c {code} {folder} {client} {folders} "$@"\n'
    )
    home.prepare()
    for path, text in ((home.launcher, script), (home.install, Path(hook.__file__).parents[1])):
        if not path.exists() or path.read_bytes() != os.fsencode(text):
            write_atomically(path, os.fsencode(text))


def _spawn(home: Home) -> None:
    """The parent closes its output once the kernel answers, or says there why it cannot."""
    failure = subprocess.run(
        [sys.executable, "-P", "-m", "leverframe.server.parent", home.config, home.state],
        cwd=home.state,
        env={
            name: value
            for name, value in os.environ.items()
            if name in _INHERITED or name.startswith(_INHERITED_FAMILIES)
        },
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        umask=0o077,
        check=False,
    ).stdout
    if failure:
        raise LeverframeError(
            f"The kernel cannot start. {failure.decode(errors='replace').strip()}"
        )


def _signal(parent: int | None, number: int) -> None:
    """To the parent's group, which a kernel is in even once the parent has gone."""
    if parent:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(parent, number)


def _parent_pid(home: Home) -> int | None:
    """The lock, not the number in it, says whether a kernel runs."""
    try:
        with home.lock.open("rb", buffering=0) as lock:
            for _ in range(100):
                try:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    return None
                except BlockingIOError:
                    if (pid := os.pread(lock.fileno(), 16, 0).strip()).isdigit():
                        return int(pid)
                time.sleep(0.01)
    except FileNotFoundError:
        return None
    return 0  # A kernel runs, but its number has been overwritten.


if __name__ == "__main__":
    try:
        start(Home(Path(sys.argv[1]), Path(sys.argv[2])))
    except (LeverframeError, OSError) as error:
        sys.exit(in_words(error))
