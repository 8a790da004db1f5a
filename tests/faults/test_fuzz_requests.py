"""Whatever a host or an agent sends is judged, or refused with a cause, and harms nothing else."""

import asyncio
import contextlib
import itertools
import json
import socket
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leverframe.client.door import HookDoor
from leverframe.core.errors import BadRequestError
from leverframe.core.values import encode
from leverframe.engine import intake
from leverframe.hosts.known import ADAPTERS
from leverframe.server.hook_door import HookHandler
from leverframe.server.http import serving
from leverframe.server.room import Room
from leverframe.shell import Shell, ShellError, files_changed, only_reads
from tests.faults.mutations import mutated, spliced
from tests.faults.rig import DANGEROUS
from tests.faults.sessions import SESSIONS
from tests.support import payloads

_GATE_DATA = Path(__file__).parents[1] / "data/gate"
COMMANDS = json.loads((_GATE_DATA / "hard-shell.json").read_text())["commands"] + [
    command
    for line in (_GATE_DATA / "cases.jsonl").read_text().splitlines()
    if (command := json.loads(line)["input"].get("command"))
]
SHELL_PIECES = st.sampled_from(
    [
        *"\"'`\\$(){}[]<>|&;#*?~=!/-, \n\r\0\ud83d\udcff日",
        *("$(", "${", "$((", "<(", "<<E\n", "<<<", "$'\\x00'", "$'\\ud83d'", "$'\\U7fffffff'"),
        *("{1..9999999}", "**/", "[z-a]", "~nobody", "/.." * 9, "a" * 300, "9" * 5000, " -- "),
        *(" eval ", " sh -c ", " xargs ", " cd ", " sudo ", " git ", " rm -r ", " do ", " fi "),
    ]
)
HTTP_PIECES = st.binary(max_size=4) | st.sampled_from(
    [
        *(b"\r\n", b"\r\n\r\n", b"\n", b" ", b":", b"\xff", b"%", b"?", b"-1", b"9" * 5000),
        *(b"\r\nContent-Length: 5", b"\r\nTransfer-Encoding: chunked", b"\r\nExpect: 100-continue"),
        *(b"\r\nConnection: upgrade\r\nUpgrade: h2c", b"\r\nLeverframe-Hint: project=\xff"),
    ]
)
_serials = itertools.count()


async def assert_unharmed(bench, since):
    """A gate that fails would open its breaker, which refuses every session's calls."""
    await bench.settle()
    journal = bench.kernel.journal
    for record in journal.latest(journal.last_id - since):
        assert [run for run in record.get("hooks", ()) if run["status"] == "error"] == []
    assert not journal.error


def test_every_host_has_a_session():
    assert SESSIONS.keys() == ADAPTERS.keys()


@pytest.mark.parametrize("host", SESSIONS)
@given(data=st.data())
async def test_a_damaged_event_is_judged_or_refused_and_its_session_goes_on(
    bench, monkeypatch, host, data
):
    monkeypatch.setattr("leverframe.engine.meter.PATIENCE_S", 0)
    named = {"session" if host == "python" else "session_id": f"s{next(_serials)}"}
    events = st.sampled_from(SESSIONS[host]).map(lambda event: event | named)
    damaged, sound = data.draw(events.flatmap(mutated)), data.draw(events)
    since = bench.kernel.journal.last_id
    with contextlib.suppress(BadRequestError):
        await intake.answer(bench.kernel, host, json.dumps(damaged).encode(), {})
    await intake.answer(bench.kernel, host, json.dumps(sound).encode(), {})

    await assert_unharmed(bench, since)
    json.loads(encode(await bench.controls.status()), parse_constant=pytest.fail)


@given(st.sampled_from(COMMANDS).flatmap(lambda text: spliced(text, SHELL_PIECES)))
async def test_damaged_shell_text_is_followed_or_called_unreadable_and_no_gate_fails(bench, text):
    with contextlib.suppress(ShellError):
        for command in Shell(home="/home/dev", project="/work").commands(text, "/work"):
            assert not (only_reads(command) and list(files_changed(command)))
    since = bench.kernel.journal.last_id
    await bench.bash(text or "ls", session=f"s{next(_serials)}")
    reply = await bench.bash(f"{DANGEROUS}\n{text}", session=f"s{next(_serials)}")

    assert reply.decision in ("ask", "deny")
    await assert_unharmed(bench, since)


@pytest.fixture
async def exchange(bench):
    """Sends bytes to a real hook door, and returns all that comes back."""
    listener = socket.create_server(("127.0.0.1", 0))
    address, door = listener.getsockname(), HookDoor.of(bench.home)

    async def exchange(data):
        reader, writer = await asyncio.open_connection(*address)
        # Whatever state the bytes leave the parser in, these end it.
        writer.write(data + b"\0" * 1000)
        try:
            return await asyncio.wait_for(reader.read(), 60)
        finally:
            writer.close()

    body = json.dumps(payloads.bash(DANGEROUS)).encode()
    exchange.head = (
        f"POST /leverframe/claude/PreToolUse HTTP/1.1\r\nHost: 127.0.0.1:{door.port}\r\n"
        f"Authorization: Bearer {door.token}\r\nContent-Length: {len(body)}\r\n\r\n"
    ).encode()
    exchange.body = body
    handler = HookHandler(bench.kernel, door)
    async with serving(listener, handler, Room(), handler.guard_port):
        yield exchange


@given(data=st.data())
async def test_a_damaged_http_request_is_answered_and_never_passes(
    exchange, caplog, monkeypatch, data
):
    monkeypatch.setattr("leverframe.server.http.READ_TIMEOUT_S", 0.5)
    reply = await exchange(data.draw(spliced(exchange.head, HTTP_PIECES)) + exchange.body)

    assert reply.startswith(b"HTTP/1.1 ")
    assert reply.count(b" 200 OK\r\n") == reply.count(b'"permissionDecision":"deny"')
    assert not [record for record in caplog.records if record.exc_info]


@pytest.mark.parametrize("path", ["\ud83d", "a\0b", "*\ud83d/**/b"])
async def test_a_name_that_no_file_can_have_fails_no_gate(bench, path):
    await bench.bash(f"rm -r {path}; sh {path}/a.sh", cwd=f"/home/dev/{path[:1]}")
    await bench.send(payloads.tool_event("PreToolUse", "Write", {"file_path": path, "content": ""}))

    await assert_unharmed(bench, 0)


async def test_a_number_too_large_to_be_true_fails_no_hook(bench):
    await bench.result("", duration_ms=10**400, context_window={"context_window_size": 10**400})

    await assert_unharmed(bench, 0)
    assert bench.kernel.sessions.named("s1").state.usage.context_window == 0


async def test_an_agents_id_that_is_not_unicode_stops_no_later_commit(bench, monkeypatch):
    monkeypatch.setattr("leverframe.engine.meter.PATIENCE_S", 0)
    await bench.event("SubagentStop", agent_id="\ud83d", transcript_path="/home/dev/a.jsonl")
    await assert_unharmed(bench, 0)

    assert await bench.bash(session="other") == {}
