"""`leverframe demo`: scripted agents on a real kernel, in a folder that is thrown away.

A stage process owns the folder, the kernel and the agents. It clears up when its standard input
closes, which happens however the console ends, even by SIGKILL.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError

__all__ = ["OFFERED_PLUGIN", "Stage", "home_in", "open_stage"]

OFFERED_PLUGIN = Path(__file__).with_name("offered") / "pr_notes"
"""It is not installed, so that there is something to review."""

_INHERITED = ("LANG", "LC_ALL", "LD_LIBRARY_PATH", "PATH", "PYTHONPATH", "TMPDIR", "TZ")


class Stage:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._process = process

    def wait(self) -> Path:
        """The scratch HOME, once the agents are at work in it."""
        assert self._process.stdout is not None
        line = os.fsdecode(self._process.stdout.readline()).rstrip("\n")
        if not line.startswith("/"):
            raise LeverframeError(f"The demo cannot start. {line}")
        return Path(line)


def home_in(user_home: Path) -> Home:
    return Home.at(user_home / ".leverframe")


@contextlib.contextmanager
def open_stage() -> Iterator[Stage]:
    with subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__name__}.stage"],
        env={name: os.environ[name] for name in _INHERITED if name in os.environ},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # What ends the terminal's programs must not end it before it has cleared up.
        start_new_session=True,
    ) as process:
        yield Stage(process)
