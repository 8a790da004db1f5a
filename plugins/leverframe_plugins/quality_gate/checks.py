"""Running the configured commands, and telling what in their output is new."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

TIMED_OUT = -1
NOT_FOUND = 127
_MAX_OUTPUT_BYTES = 8 << 20
_MAX_REMEMBERED = 20_000
_MAX_SHOWN = 30
_POLL_S = 0.2
_COLOUR = r"\x1b\[[0-9;?]*[A-Za-z]"
_WARNING = r"(?i:warn(ing)?\b)|(^\s*|--> )[^\s:]+\.\w+[:(]\d+[:,)]|^\s+\d+:\d+\s"
_FAILURE = (
    r"(?i:\b(fail(ed|ure)?|panic|not ok)\b|error\b)|^\s*[\u2717\u2715\u00d7\u25cf\u2716\u2718]"
)
_PASSED = r"\b(PASS(ED)?|SKIPPED)\b|^\s*(ok\b|[\u2713\u2714])|\.\.\. ok$"
_STARTED = r"^\s*(=== (RUN|PAUSE|CONT|NAME) |# Subtest: )"
# rustc and ruff give a finding's place on the line after it.
_PLACE_BELOW = r"\n *(?=--> )"
_TOTALS = (
    r"(?i:(?<![:\w])\d+ (fail|pass|error|warning|problem|issue|test)\w*([,. )]|$))"
    r"|\b(failures|errors)=\d|^(#|\u2139) fail"
)
# Line numbers, times, addresses, ids and scratch folders differ from one run to the next.
_VARIES = (
    r"0x[0-9a-f]+|\b[0-9a-f]{8}[0-9a-f-]*\b|\d+T[\d:.]{8,}Z?|/(tmp|var/folders)/\S+"
    r"|(?<![\w\[])\d+(\.\d+)?(m?s)?\b|\s+"
)


class Result(NamedTuple):
    status: int
    lines: list[str]

    @property
    def findings(self) -> list[str]:
        """Its failures and warnings. Where none is recognised, all that a failed command said."""
        sign = re.compile(f"{_WARNING}|{_FAILURE}" if self.status else _WARNING)
        noise = re.compile(f"{_PASSED}|{_STARTED}|{_TOTALS}")
        lines = [line for line in self.lines if not noise.search(line)]
        found = list(filter(sign.search, lines)) or (lines if self.status else [])
        return found[:_MAX_REMEMBERED]

    def remembered(self) -> list[int]:
        """Its status, then a digest of each finding."""
        return [self.status, *map(_digest, self.findings)]

    def news(self, remembered: Sequence[int]) -> str:
        """What has got worse, in words for the agent. Empty if nothing has."""
        status, known = remembered[0], Counter(remembered[1:])
        if self.status == TIMED_OUT:
            return "" if status == TIMED_OUT else "no longer finishes in time."
        if self.status and not status:
            return f"now fails (exit status {self.status}):\n{_excerpt(self.lines, last=True)}"
        if status == TIMED_OUT:
            return ""  # There is nothing to compare with.
        new = []
        for line in self.findings:
            known[digest := _digest(line)] -= 1
            new += [line] if known[digest] < 0 else []
        return f"has new failures or warnings:\n{_excerpt(new)}" if new else ""


def run_all(
    commands: Sequence[str], root: str, timeout_s: float, cancelled: Callable[[], bool]
) -> Iterator[tuple[str, Result]]:
    deadline = time.monotonic() + timeout_s
    for index, command in enumerate(commands):
        # A command that hangs leaves the later ones some time.
        reserve_s = timeout_s / 4 * (len(commands) - 1 - index) / len(commands)
        yield command, _run(command, root, deadline - reserve_s, cancelled)


def _run(command: str, root: str, deadline: float, cancelled: Callable[[], bool]) -> Result:
    # A file, since a pipe would stay open for as long as any background child lived.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={**os.environ, "CI": "1", "NO_COLOR": "1", "PYTHONDONTWRITEBYTECODE": "1"},
            start_new_session=True,
        )
        while process.returncode is None and time.monotonic() < deadline and not cancelled():
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_S)
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            return Result(TIMED_OUT, [])
        output.seek(max(0, output.seek(0, os.SEEK_END) - _MAX_OUTPUT_BYTES))
        text = re.sub(_COLOUR, "", output.read().decode(errors="replace"))
    text = re.sub(_PLACE_BELOW, " ", text)
    status = 128 - process.returncode if process.returncode < 0 else process.returncode
    return Result(status, [line for line in text.splitlines() if line.strip()])


def _digest(line: str) -> int:
    return zlib.crc32(re.sub(_VARIES, "", line).encode())


def _excerpt(lines: list[str], last: bool = False) -> str:
    shown = lines[-_MAX_SHOWN:] if last else lines[:_MAX_SHOWN]
    more = [f"({len(lines) - len(shown)} more lines)"] if len(shown) < len(lines) else []
    return "\n".join(f"    {line[:300]}" for line in (*shown, *more))
