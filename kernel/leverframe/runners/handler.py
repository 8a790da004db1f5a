"""Inside a worker: one run of a Claude Code `command` or `http` handler."""

import os
import re
import select
import subprocess
from dataclasses import dataclass
from typing import Any

from leverframe.core.errors import LeverframeError

MAX_OUTPUT_BYTES = 16 << 20
_POLL_S = 0.05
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
    pipe = subprocess.PIPE
    with subprocess.Popen(
        job.argv,
        cwd=job.cwd if os.path.isdir(job.cwd) else None,
        env=os.environ | job.env,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        bufsize=0,
    ) as process:
        try:
            out, err = _converse(process, job.payload)
        except LeverframeError:
            process.kill()
            raise
    os.write(2, err)
    return process.returncode, out.decode(errors="replace"), err.decode(errors="replace")


def _converse(process: "subprocess.Popen[bytes]", payload: bytes) -> tuple[bytearray, bytearray]:
    """Unlike `communicate`, this does not wait for what the handler left in the background."""
    assert process.stdin
    out, err, unsent = bytearray(), bytearray(), memoryview(payload)
    outputs: dict[Any, bytearray] = {process.stdout: out, process.stderr: err}
    os.set_blocking(process.stdin.fileno(), False)
    while outputs:
        ended = process.poll() is not None
        inputs = [] if process.stdin.closed or ended else [process.stdin]
        readable, writable, _ = select.select(list(outputs), inputs, [], 0 if ended else _POLL_S)
        if ended and not readable:
            break
        for stream in writable:
            try:
                unsent = unsent[stream.write(unsent) or 0 :]
            except BrokenPipeError:
                unsent = unsent[:0]
            if not unsent:
                stream.close()
        for stream in readable:
            if chunk := stream.read(1 << 16):
                outputs[stream] += chunk
            else:
                del outputs[stream]
        if len(out) + len(err) > MAX_OUTPUT_BYTES:
            raise LeverframeError(f"it printed more than {MAX_OUTPUT_BYTES >> 20} MB")
    return out, err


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
