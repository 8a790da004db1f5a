"""As much of an HTTP server as the two doors need, on llhttp's parser.

A web framework's request and response objects cost as much as a whole decision. When a client
hangs up, the task that is answering it is cancelled.
"""

import asyncio
import contextlib
import socket
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NamedTuple, cast

import httptools

from leverframe.core.arrival import LARGE_BYTES
from leverframe.server.room import Room

MAX_HEAD_BYTES = 64 << 10
MAX_BODY_BYTES = 64 << 20
READ_TIMEOUT_S = 5
_MAX_PIPELINED = 16
_STATUS_LINES = {each: f"HTTP/1.1 {each.value} {each.phrase}\r\n".encode() for each in HTTPStatus}


@dataclass(slots=True)
class Request:
    method: bytes = b""
    target: bytes = b""
    headers: dict[bytes, bytes] = field(default_factory=dict)
    """By lower-case name. The values of a repeated header are on a line each."""
    body: bytes = b""
    problem: str = ""
    """Why the body is missing, if it is."""
    last: bool = False
    """Whether the connection closes after the reply."""
    claimed: int = 0
    """The bytes that the room has set aside for its body."""

    @property
    def path(self) -> str:
        return self.target.partition(b"?")[0].decode(errors="replace")


class Response(NamedTuple):
    body: bytes | AsyncGenerator[bytes, None]
    """JSON, or with another status than 200, the cause as text. A stream ends the connection."""
    status: HTTPStatus = HTTPStatus.OK


Handler = Callable[[Request], Awaitable[Response]]
Doorman = Callable[[Request], Response | None]
"""Sees a request's head, and may turn it away before its body is kept."""


@contextlib.asynccontextmanager
async def serving(
    listener: socket.socket, handler: Handler, room: Room, doorman: Doorman = lambda _: None
) -> AsyncIterator[None]:
    connections: set[_Connection] = set()
    server = await asyncio.get_running_loop().create_server(
        lambda: _Connection(handler, doorman, room, connections),
        sock=listener,
        backlog=socket.SOMAXCONN,
    )
    try:
        yield
    finally:
        server.close()
        tasks = [task for connection in list(connections) if (task := connection.hang_up())]
        await asyncio.gather(*tasks, return_exceptions=True)


class _Connection(asyncio.Protocol):
    def __init__(
        self, handler: Handler, doorman: Doorman, room: Room, peers: set["_Connection"]
    ) -> None:
        self._room = room
        self._handler = handler
        self._doorman = doorman
        self._peers = peers
        self._loop = asyncio.get_running_loop()
        self._parser = httptools.HttpRequestParser(self)
        self._request = Request()
        self._chunks: list[bytes] = []
        self._received = 0
        """Bytes of the head, and then of the body, that is being read."""
        self._midway = False
        self._deaf = False
        """Once a request is refused half read, whatever follows is dropped."""
        self._waiting: deque[Request | Response] = deque()
        self._task: asyncio.Task[None] | None = None
        self._writable = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None

    @property
    def idle(self) -> bool:
        """It has had its answers, and is kept alive for more."""
        return not (self._task or self._timer)

    def hang_up(self) -> "asyncio.Task[None] | None":
        self._transport.close()
        self._room.leave(self)
        self._peers.discard(self)
        self._stop_timer()
        if task := self._task:
            self._task = None
            task.cancel()
        return task

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._peers.add(self)
        self._writable.set()
        self._start_timer()
        if problem := self._room.enter(self):
            self._request.problem = problem
            if self._room.overrun:
                head = _head(HTTPStatus.SERVICE_UNAVAILABLE, len(problem), True)
                self._write(head + problem.encode())
                self.hang_up()

    def connection_lost(self, error: Exception | None) -> None:
        self.hang_up()
        del self._parser  # It refers back to this.

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    def data_received(self, data: bytes) -> None:
        if self._deaf:
            return
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._refuse(Response(b"This is not HTTP.", HTTPStatus.BAD_REQUEST))
        if self._midway and not self._request.method:
            self._received += len(data)
            if self._received > MAX_HEAD_BYTES:
                too_large = HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE
                self._refuse(Response(b"The request's headers are too large.", too_large))
        if self._midway:
            self._start_timer()

    def on_url(self, piece: bytes) -> None:
        self._midway = True
        self._request.target += piece

    def on_header(self, name: bytes, value: bytes) -> None:
        headers, name = self._request.headers, name.lower()
        headers[name] = headers[name] + b"\n" + value if name in headers else value

    def on_headers_complete(self) -> None:
        request, self._received = self._request, 0
        request.method = self._parser.get_method()
        if refusal := self._doorman(request):
            self._refuse(refusal)
        elif request.problem:
            self._refuse(request)
        elif (
            self._fits(int(request.headers.get(b"content-length", 0)))
            and b"expect" in request.headers
            and self._task is None
        ):
            self._transport.write(_STATUS_LINES[HTTPStatus.CONTINUE] + b"\r\n")

    def on_body(self, chunk: bytes) -> None:
        self._received += len(chunk)
        if not self._deaf and self._fits(self._received):
            self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        if self._deaf:
            return
        request, self._request = self._request, Request()
        request.body, request.last = b"".join(self._chunks), not self._parser.should_keep_alive()
        self._chunks, self._received, self._midway = [], 0, False
        self._stop_timer()
        self._queue(request)

    def _fits(self, size: int) -> bool:
        """Makes room for a body that large, or refuses the request."""
        request = self._request
        if size <= LARGE_BYTES or size <= request.claimed:
            return True
        if size > MAX_BODY_BYTES:
            request.problem = f"the request is too large (the limit is {MAX_BODY_BYTES >> 20} MiB)"
        else:
            request.problem = self._room.claim(self, size - request.claimed)
        if request.problem:
            self._refuse(request)
        else:
            request.claimed = size
        return not request.problem

    def _time_out(self) -> None:
        self._timer = None
        if self._deaf or not self._request.method:
            self.hang_up()
        else:
            self._request.problem = f"the request is cut short after {self._received:,} bytes"
            self._refuse(self._request)

    def _refuse(self, answer: Request | Response) -> None:
        if not self._deaf:
            self._deaf = True
            self._chunks.clear()
            self._start_timer()
            self._queue(answer)

    def _start_timer(self) -> None:
        self._timer = self._timer or self._loop.call_later(READ_TIMEOUT_S, self._time_out)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _queue(self, answer: Request | Response) -> None:
        self._waiting.append(answer)
        if len(self._waiting) > _MAX_PIPELINED:
            self._deaf = True
            self.hang_up()
        elif self._task is None:
            self._task = self._loop.create_task(self._answer())

    async def _answer(self) -> None:
        try:
            while self._waiting:
                item = self._waiting.popleft()
                body, status = item if isinstance(item, Response) else await self._handler(item)
                if type(item) is Request and item.claimed:
                    self._room.release(self, item.claimed)
                if not isinstance(body, bytes):
                    await self._stream(body)
                    break
                last = (self._deaf and not self._waiting) or (type(item) is Request and item.last)
                self._write(_head(status, len(body), last) + body)
                if last:
                    break
                await self._writable.wait()
            else:
                self._task = None
        finally:
            if self._task and not self._transport.is_closing():
                # Closing on a client that is still sending would cost it the reply.
                end = self._transport.write_eof if self._deaf else self._transport.close
                end()

    async def _stream(self, chunks: AsyncGenerator[bytes, None]) -> None:
        """The head goes with the first chunk, so a client that has it knows that it is served."""
        head = _STATUS_LINES[HTTPStatus.OK] + b"Connection: close\r\n\r\n"
        async with contextlib.aclosing(chunks):
            async for chunk in chunks:
                self._write(head + chunk)
                head = b""
                await self._writable.wait()

    def _write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)


def _head(status: HTTPStatus, length: int, last: bool) -> bytes:
    return b"%bContent-Type: %b\r\nContent-Length: %d\r\n%b\r\n" % (
        _STATUS_LINES[status],
        b"application/json" if status is HTTPStatus.OK else b"text/plain",
        length,
        b"Connection: close\r\n" if last else b"",
    )
