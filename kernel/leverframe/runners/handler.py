"""Inside a worker: one run of a Claude Code `command` or `http` handler."""

import contextlib
import math
import os
import re
import select
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from typing import Any

from leverframe.core.errors import LeverframeError

MAX_OUTPUT_BYTES = 16 << 20
_POLL_S = 0.05
_ASYNC = re.compile(rb"""\{[^\n{}]{0,200}"async": *true[^\n{}]{0,200}\}\r?\n""")
_ASYNC_GRACE_S, _ASYNC_TIMEOUT_S = 0.5, 600
_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    payload: bytes
    cwd: str
    env: dict[str, str]
    argv: list[str]
    """Empty for an `http` handler."""
    url: str
    headers: dict[str, str]
    header_variables: list[str]
    matcher: str
    """A pattern that the kernel could not try in bounded time. `subject` has to match it."""
    subject: str


def run(job: Job) -> Any:
    """The exit status, the output and the error output; None if the handler does not apply."""
    if not re.search(job.matcher, job.subject):
        return None
    return _command(job) if job.argv else _post(job)


def _command(job: Job) -> tuple[int, str, str]:
    command = _Command(job)
    try:
        ended = command.follow(math.inf)
    except LeverframeError:
        command.end()
        raise
    if not ended:
        threading.Thread(target=command.finish_alone, daemon=True).start()
        return 0, "", ""
    os.write(2, command.err)
    return command.end(), command.out.decode(errors="replace"), command.err.decode(errors="replace")


class _Command:
    def __init__(self, job: Job) -> None:
        self._process = process = subprocess.Popen(
            job.argv,
            cwd=job.cwd if os.path.isdir(job.cwd) else None,
            env=os.environ | job.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            # So that `kill 0` in a script spares the worker. Only on Linux is it still found.
            process_group=0 if sys.platform == "linux" else None,
        )
        self.out, self.err = bytearray(), bytearray()
        self._unsent = memoryview(job.payload)
        assert process.stdin
        self._input = process.stdin
        self._outputs: dict[Any, bytearray] = {process.stdout: self.out, process.stderr: self.err}
        os.set_blocking(self._input.fileno(), False)

    def follow(self, deadline: float) -> bool:
        """Returns whether it ended. What it left in the background is not waited for."""
        while time.monotonic() < deadline:
            ended = self._process.poll() is not None
            if ended and not select.select(list(self._outputs), [], [], 0)[0]:
                return True
            self._exchange()
            # A handler can ask, on its first line, not to be waited for.
            if deadline == math.inf and (line := _ASYNC.match(self.out)):
                del self.out[: line.end()]
                deadline = time.monotonic() + _ASYNC_GRACE_S
        return False

    def finish_alone(self) -> None:
        with contextlib.suppress(LeverframeError):
            self.follow(time.monotonic() + _ASYNC_TIMEOUT_S)
        self.end()
        os.write(2, self.out + self.err)

    def end(self) -> int:
        with self._process, contextlib.suppress(PermissionError):
            self._process.kill()
        return self._process.returncode

    def _exchange(self) -> None:
        inputs = [] if self._input.closed else [self._input]
        pause_s = _POLL_S if self._outputs else _POLL_S / 100
        readable, writable, _ = select.select(list(self._outputs), inputs, [], pause_s)
        if writable:
            try:
                self._unsent = self._unsent[self._input.write(self._unsent) or 0 :]
            except BrokenPipeError:
                self._unsent = self._unsent[:0]
            if not self._unsent:
                self._input.close()
        for stream in readable:
            if chunk := stream.read(1 << 16):
                self._outputs[stream] += chunk
            else:
                del self._outputs[stream]
        if len(self.out) + len(self.err) > MAX_OUTPUT_BYTES:
            raise LeverframeError(f"it printed more than {MAX_OUTPUT_BYTES >> 20} MB")


def _post(job: Job) -> tuple[int, str, str]:
    import http.client
    import urllib.parse

    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        return (os.environ | job.env).get(name, "") if name in job.header_variables else ""

    url = urllib.parse.urlsplit(job.url)
    connect = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    headers = {name: _VARIABLE.sub(value, text) for name, text in job.headers.items()}
    target = urllib.parse.urlunsplit(("", "", url.path or "/", url.query, ""))
    link = connect(url.hostname or "", url.port)
    try:
        link.request("POST", target, job.payload, {"Content-Type": "application/json", **headers})
        response = link.getresponse()
        body = response.read(MAX_OUTPUT_BYTES).decode("utf-8-sig", errors="replace")
    finally:
        link.close()
    if response.status // 100 != 2:
        raise LeverframeError(f"{url.hostname} answered with status {response.status}")
    if body.strip() and not (body.lstrip().startswith("{") and body.rstrip().endswith("}")):
        raise LeverframeError(f"{url.hostname} answered with something other than a JSON object")
    return 0, body, ""
