"""The link to the running kernel, over its hook socket."""

import asyncio
import functools
import os
import re
import socket
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from leverframe.agents.link import NoAnswerError, complete
from leverframe.client import hook, launch
from leverframe.client.control import Control, connect
from leverframe.client.home import Home
from leverframe.core.arrival import Arrival
from leverframe.core.errors import LeverframeError
from leverframe.core.ruling import Ruling
from leverframe.hosts.python.events import EVENTS, HOST
from leverframe.hosts.python.wire import request_of, ruling_in

MAX_IDLE = 16
_CHUNK = 1 << 16
_REQUEST = b"POST /leverframe/%b/%b HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b"
_HEAD = re.compile(rb"HTTP/1\.\d (\d+) .*?\r\nContent-Length: (\d+)\r\n(?:.+?\r\n)??\r\n", re.S)


class AttachedLink:
    """A connection carries one event at a time, so that a held call blocks no other."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._idle: deque[socket.socket] = deque()
        self._pid = os.getpid()
        self._start()

    def decide(self, arrival: Arrival) -> Ruling:
        return complete(self._decide(arrival, None))

    async def decide_async(self, arrival: Arrival) -> Ruling:
        return await self._decide(arrival, asyncio.get_running_loop())

    async def holds(self, session: str, call: str) -> bool:
        try:
            status = await asyncio.to_thread(Control(self._home).call, "status")
        except (LeverframeError, OSError, ValueError):
            return False
        return any((row["session"], row["call"]) == (session, call) for row in status["approvals"])

    def records(self, limit: int) -> list[Any]:
        return list(Control(self._home).call("latest", limit=min(limit, 5000)))

    def close(self) -> None:
        while link := self._take_idle():
            link.close()

    def _start(self) -> None:
        launch.start(self._home, take_over=False)

    async def _decide(self, arrival: Arrival, loop: asyncio.AbstractEventLoop | None) -> Ruling:
        """With no loop, it blocks."""
        body = request_of(arrival)
        request = _REQUEST % (HOST.encode(), arrival.phase.encode(), len(body), body)
        try:
            try:
                link = self._connection()
            except (FileNotFoundError, ConnectionRefusedError):
                if not EVENTS[arrival.phase].starts_kernel:
                    raise
                await asyncio.to_thread(self._start) if loop else self._start()
                link = self._connection()
            status, reply = await self._exchange(link, request, loop)
        except OSError as error:
            cause = error.strerror or str(error) or "timed out"
            raise _no_answer(f"Its kernel is not answering ({cause}).") from None
        except LeverframeError as error:
            raise _no_answer(str(error)) from None
        if status != b"200":
            raise _no_answer(reply.decode(errors="replace"))
        try:
            return ruling_in(reply, arrival)
        except (ValueError, KeyError, TypeError):
            raise _no_answer("Its kernel's reply cannot be read.") from None

    async def _exchange(
        self, link: socket.socket, request: bytes, loop: asyncio.AbstractEventLoop | None
    ) -> tuple[bytes, bytes]:
        try:
            if loop:
                async with asyncio.timeout(hook.TIMEOUT_S):
                    await loop.sock_sendall(link, request)
                    response = await _read(functools.partial(loop.sock_recv, link, _CHUNK))
            else:
                link.settimeout(hook.TIMEOUT_S)
                link.sendall(request)
                response = await _read(functools.partial(_receive, link))
                link.setblocking(False)
        except BaseException:
            link.close()  # The kernel takes this as the call's withdrawal.
            raise
        if len(self._idle) < MAX_IDLE and response[0] == b"200":
            self._idle.append(link)
        else:
            link.close()
        return response

    def _connection(self) -> socket.socket:
        if self._pid != os.getpid():
            self.close()  # They are the parent's.
            self._pid = os.getpid()
        while link := self._take_idle():
            if _is_open(link):
                return link
            link.close()
        link = socket.socket(socket.AF_UNIX)
        try:
            link.settimeout(launch.PATIENCE_S)
            connect(link, self._home.hook_socket)
        except OSError:
            link.close()
            raise
        link.setblocking(False)
        return link

    def _take_idle(self) -> socket.socket | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None


def _no_answer(cause: str) -> NoAnswerError:
    return NoAnswerError(f"{cause} The user can run `leverframe doctor` to find the cause.")


def _is_open(link: socket.socket) -> bool:
    """An idle connection has nothing to read, unless its kernel has gone."""
    try:
        link.recv(1)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


async def _receive(link: socket.socket) -> bytes:
    return link.recv(_CHUNK)


async def _read(receive: Callable[[], Awaitable[bytes]]) -> tuple[bytes, bytes]:
    """One response's status and body."""
    data, head = bytearray(), None
    while head is None or len(data) < head.end() + int(head[2]):
        if not (chunk := await receive()):
            raise LeverframeError("Its kernel stopped before it answered.")
        data += chunk
        head = head or _HEAD.match(bytes(data))
    return head[1], bytes(data[head.end() :])
