"""The server behind both doors, spoken to byte by byte."""

import asyncio
import contextlib
import socket
from http import HTTPStatus

import pytest

from leverframe.server import http
from leverframe.server.http import Response, serving
from leverframe.server.room import Room


def request(body, head=b""):
    return b"POST /x HTTP/1.1\r\n%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body)


@pytest.fixture
async def connect():
    """Connects to a server that echoes the body, or else says what was wrong with it."""
    holding, cancelled = asyncio.Event(), asyncio.Event()

    async def echo(request):
        if request.body == b"hold":
            holding.set()
            try:
                await asyncio.Future()
            finally:
                cancelled.set()
        assert request.body != b"fail"
        return Response(b"<%b>" % (request.problem.encode() or request.body))

    def doorman(request):
        return Response(b"<no>", HTTPStatus.FORBIDDEN) if b"origin" in request.headers else None

    async def connect(data=b""):
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        cleanup.callback(writer.close)
        writer.write(data)
        return reader, writer

    connect.holding, connect.cancelled, connect.room = holding, cancelled, Room()
    listener = socket.create_server(("127.0.0.1", 0))
    async with serving(listener, echo, connect.room, doorman):
        with contextlib.ExitStack() as cleanup:
            yield connect


async def body_from(reader):
    return (await reader.readuntil(b">")).partition(b"<")[2][:-1]


async def test_requests_are_answered_in_order_however_their_bytes_are_cut(connect):
    chunked = (
        b"POST /x HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nt\r\n2\r\nwo\r\n0\r\n\r\n"
    )
    data = request(b"one") + chunked + request(b"three")
    for size in (1, 7, len(data)):
        reader, writer = await connect()
        for start in range(0, len(data), size):
            writer.write(data[start : start + size])
            await asyncio.sleep(0)

        assert [await body_from(reader) for _ in range(3)] == [b"one", b"two", b"three"]


async def test_a_client_that_waits_for_leave_to_send_is_given_it(connect):
    reader, writer = await connect(request(b"one", b"Expect: 100-continue\r\n")[:-3])

    assert await reader.readuntil(b"\r\n\r\n") == b"HTTP/1.1 100 Continue\r\n\r\n"
    writer.write(b"one")
    assert await body_from(reader) == b"one"


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"\x16\x03\x01\x02\x00", b"not HTTP"),
        (request(b"one", b"Content-Length: 1\r\n"), b"not HTTP"),
        (b"POST /x HTTP/1.1\r\nName: " + b"x" * 1_000_000, b"headers are too large"),
        (request(b"x" * 3_000_000, b"Origin: x\r\n") + request(b"one"), b"<no>"),
        (request(b"x" * 3_000_000), b"too large"),
        (
            b"POST /x HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nFFFFFF\r\n" + b"x" * 3_000_000,
            b"too large",
        ),
    ],
    ids=["tls", "two lengths", "long head", "turned away", "long body", "long chunk"],
)
async def test_a_refusal_is_the_last_word_and_reaches_a_client_that_is_still_sending(
    connect, monkeypatch, data, said
):
    monkeypatch.setattr(http, "MAX_BODY_BYTES", 1 << 20)
    reader, writer = await connect(data)
    await writer.drain()
    reply = await reader.read()

    assert said in reply
    assert reply.count(b"HTTP/1.1 ") == 1


async def test_a_connection_that_says_nothing_is_closed_but_one_that_was_used_is_kept(
    connect, monkeypatch
):
    monkeypatch.setattr(http, "READ_TIMEOUT_S", 0.5)
    used, writer = await connect(request(b"one"))
    await body_from(used)
    silent, _ = await connect()

    assert await silent.read() == b""
    writer.write(request(b"two"))
    assert await body_from(used) == b"two"


async def test_an_idle_connection_makes_way_and_a_busy_one_does_not(connect):
    connect.room.connections = 4
    idle, _ = await connect(request(b"one"))
    await body_from(idle)
    for _ in range(4):
        connect.holding.clear()
        await connect(request(b"hold"))
        await connect.holding.wait()
    late, _ = await connect(request(b"two"))

    assert await idle.read() == b""
    assert (await body_from(late)).startswith(b"4 requests are open already")
    assert not connect.cancelled.is_set()


async def test_room_for_large_requests_comes_back_after_an_answer_or_a_hang_up(
    connect, monkeypatch
):
    monkeypatch.setattr("leverframe.server.room.MAX_LARGE_BYTES", 300_000)
    large = request(b"x" * 200_000, b"Expect: 100-continue\r\n")

    async def answer(data):
        reader, _ = await connect(data.replace(b"x" * 99_999, b">" * 99_999))
        return await body_from(reader)

    assert [await answer(large) for _ in range(3)] == [b""] * 3
    reader, writer = await connect(large[:-1])
    await reader.readuntil(b"Continue")
    assert b"too many large requests" in await answer(large)
    assert await answer(request(b"small")) == b"small"
    writer.write_eof()
    await reader.read()
    assert await answer(large) == b""


async def test_hanging_up_cancels_the_answer(connect):
    _, writer = await connect(request(b"hold"))
    await connect.holding.wait()
    writer.close()

    assert await asyncio.wait_for(connect.cancelled.wait(), 30)


async def test_a_handler_that_fails_leaves_no_client_waiting(connect):
    reader, _ = await connect(request(b"fail"))

    assert await reader.read() == b""
