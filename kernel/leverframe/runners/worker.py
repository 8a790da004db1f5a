"""The kernel's end of one worker process."""

import asyncio
import contextlib
import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from leverframe.core.errors import BadReplyError, LeverframeError
from leverframe.runners.code import Raised
from leverframe.runners.output import Output
from leverframe.runners.usage import Usage, session
from leverframe.runners.wire import LENGTH, MAX_REPLY_BYTES, frame

Answerer = Callable[[Any, Any, Any], Awaitable[tuple[str, object]]]
"""Answers a worker's question about its context."""

_BOOT = (
    "import sys; sys.path.append(sys.argv[1]); from leverframe.runners.child import main; "
    "sys.path.pop(); main(int(sys.argv[2]))"
)
_PING_TIMEOUT_S = 5
_MAX_IDLE_LOAD = 0.5


class BrokenWorkerError(LeverframeError):
    """A worker ended, or said something outside the protocol."""


class Worker:
    def __init__(self, env: Mapping[str, str], output: Output) -> None:
        self._link, theirs = socket.socketpair()
        kernel = str(Path(__file__).parents[2])
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-IBu", "-Xutf8", "-c", _BOOT, kernel, str(theirs.fileno())],
                cwd="/",
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        assert self._process.stdout
        self._printed = self._process.stdout
        self._output = output
        self._loop = asyncio.get_running_loop()
        self._writer: asyncio.StreamWriter | None = None
        self._ending = "its worker died"
        self._sample = (0.0, 0.0)
        """When it was last examined, and how long it had been busy by then."""
        self.used = time.monotonic()
        os.set_blocking(self._printed.fileno(), False)
        self._loop.add_reader(self._printed.fileno(), self._hear)

    @property
    def alive(self) -> bool:
        return not (self._printed.closed or self._reader.at_eof())

    async def request(self, *request: object, answerer: Answerer | None = None) -> Any:
        """The worker's answer, or a `Raised`. After any exception, the worker has to be ended."""
        if self._writer is None:
            self._reader, self._writer = await asyncio.open_connection(sock=self._link)
        outgoing: object = request
        while True:
            self._writer.write(frame(pickle.dumps(outgoing)))
            match await self._receive():
                case ["done", value]:
                    return value
                case ["raised", str(), str(), "MemoryError"]:
                    raise BrokenWorkerError("it ran out of memory (see `workers.memory_mb`)")
                case ["raised", str(cause), str(), BadReplyError.__name__]:
                    return BadReplyError(cause[:2000])
                case ["raised", str(cause), str(traceback), _]:
                    return Raised(cause[:2000], traceback[-8000:])
                case ["ask", names, args, kwargs] if answerer:
                    outgoing = await answerer(names, args, kwargs)
                case _:
                    raise BrokenWorkerError("its worker sent something that is not a reply")

    async def ailment(self, with_programs: bool) -> str:
        """What is wrong with an idle worker, if anything."""
        try:
            async with asyncio.timeout(_PING_TIMEOUT_S):
                await self.request("ping")
        except (TimeoutError, BrokenWorkerError):
            return "it stopped answering"
        now, busy_s = time.monotonic(), self.usage(with_programs).busy_s
        (then, earlier_s), self._sample = self._sample, (now, busy_s)
        if then > self.used and busy_s - earlier_s > _MAX_IDLE_LOAD * (now - then):
            return "it kept a processor busy between calls"
        return ""

    def usage(self, with_programs: bool) -> Usage:
        pid = self._process.pid
        return Usage.of(list(session(pid)) if with_programs else [pid])

    def end(self, why: str = "") -> None:
        """Kill it, and all that it started. A reason goes to its log, and to a call in flight."""
        if self._printed.closed:
            return
        _end_session(self._process.pid)
        self._ending = why or self._ending
        threading.Thread(target=self._process.wait, daemon=True).start()
        self._hear()
        if why:
            self._output.note(f"A worker was ended: {why}.")
        self._loop.remove_reader(self._printed.fileno())
        self._printed.close()
        if self._writer:
            self._writer.transport.abort()
        else:
            self._link.close()

    async def _receive(self) -> Any:
        try:
            (size,) = LENGTH.unpack(await self._reader.readexactly(LENGTH.size))
            if size <= MAX_REPLY_BYTES:
                return json.loads(await self._reader.readexactly(size)) if size else ["done", None]
        except (asyncio.IncompleteReadError, ConnectionError):
            raise BrokenWorkerError(self._ending) from None
        except (ValueError, RecursionError):
            pass
        return None

    def _hear(self) -> None:
        with contextlib.suppress(BlockingIOError):
            if data := os.read(self._printed.fileno(), 1 << 16):
                self._output.add(data)
            else:
                self._loop.remove_reader(self._printed.fileno())


def _end_session(leader: int) -> None:
    """The leader has not been reaped, so its id cannot have gone to another process."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
    # Programs such as `timeout` make groups of their own, which can be forking meanwhile.
    ended = {leader}
    while found := set(session(leader)) - ended:
        ended |= found
        for pid in found:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(os.getpgid(pid), signal.SIGKILL)
