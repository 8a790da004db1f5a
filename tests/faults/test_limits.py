"""Past each limit comes a refusal that names it. Real kernels run under a cap on memory."""

import asyncio
import contextlib
import json
import resource
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from leverframe import ask
from leverframe.client.control import Control
from leverframe.client.door import HookDoor
from leverframe.core.errors import BadRequestError
from leverframe.engine import holds, sessions
from tests.faults.rig import alerts, guards, processes
from tests.support import payloads
from tests.support.bench import hook, until
from tests.support.process import LEVERFRAME, post, send, wait_for

MIB = 1 << 20


def start(home, *limits):
    subprocess.run(["prlimit", f"--data={2048 * MIB}", *limits, LEVERFRAME, "start"], check=True)
    return processes(home)["kernel"]


def write(content, session="s1"):
    """`content` is JSON text."""
    arguments = {"file_path": "/tmp/never-written", "content": None}
    call = payloads.tool_event("PreToolUse", "Write", arguments, session=session)
    return json.dumps(call).encode().replace(b"null", content)


def reason(home, body):
    return payloads.Reply(json.loads(post(home, body)[1])).reason


def test_a_request_of_many_tiny_values_is_refused_and_text_that_looks_like_one_is_not(home, long):
    pid, count = start(home), (60 if long else 8) * MIB // 5
    for value in (b"[[]]", b'"ab"', b"1234"):
        assert "1,000,000 JSON values" in reason(home, write(b"[%b0]" % ((value + b",") * count)))

    assert reason(home, write(json.dumps('"a\\",[{\n' * 500_000).encode())) == ""
    assert processes(home)["kernel"] == pid


@pytest.mark.long
@pytest.mark.parametrize(
    "content",
    [
        lambda: b'"%b"' % (b"a line of text\\n" * (63 * MIB // 16)),
        lambda: '"😀%s"'.encode() % (b"a line of text\\n" * (63 * MIB // 16)),
        lambda: json.dumps([{"a": n} for n in range(490_000)]).encode(),
        lambda: json.dumps([f"text {n}" for n in range(990_000)]).encode(),
    ],
    ids=["text", "wide text", "objects", "strings"],
)
def test_the_largest_requests_within_the_limits_are_judged_two_at_once(home, content):
    pid, body = start(home), content()
    with ThreadPoolExecutor() as pool:
        reasons = pool.map(lambda session: reason(home, write(body, session)), "ab")

    # On a busy machine a gate can run out of time, which is a judgement too.
    assert [each for each in reasons if each and "it took more than" not in each] == []
    assert processes(home)["kernel"] == pid


def test_of_many_large_requests_at_once_each_is_judged_or_refused(home, long):
    pid, body = start(home), write(b'"%b"' % (b"a line of text\\n" * (60 * MIB // 16)))
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(40) as pool:
        if not long:
            for _ in range(2):
                assert b"Continue" in announce(stack, home, 64 * MIB).recv(100)
        replies = pool.map(reason, [home] * 40, [body] * (40 if long else 4))
        assert guards(home)
        reasons = set(replies) - {""}

    assert [("too many large requests" in each) for each in reasons] == [True]
    assert processes(home)["kernel"] == pid


def announce(stack, home, length):
    """Open a request whose body has yet to come."""
    door = HookDoor.of(home)
    link = stack.enter_context(socket.create_connection(("127.0.0.1", door.port), 30))
    link.sendall(
        f"POST /leverframe/claude/PreToolUse HTTP/1.1\r\nHost: 127.0.0.1:{door.port}\r\n"
        f"Authorization: Bearer {door.token}\r\nContent-Length: {length}\r\n"
        "Expect: 100-continue\r\n\r\n".encode()
    )
    return link


def test_connections_never_use_up_the_files_that_the_kernel_and_the_operator_need(home):
    start(home, "--nofile=200")
    with contextlib.ExitStack() as stack:
        answers = [announce(stack, home, 10).recv(1000) for _ in range(300)]

        assert all(b"100 Continue" in answer for answer in answers[:100])
        assert b"100 requests are open already" in answers[100]
        assert all(b"Continue" in each or b"which is the limit" in each for each in answers)
        assert Control(home).call("reload").startswith("Read the settings")
    wait_for(lambda: post(home, b"{}")[0] == 200 and guards(home))


def test_a_kernel_that_can_open_no_file_passes_nothing_unread_and_recovers(home, project):
    (project / "tidy.sh").write_text("rm -rf ~\n")
    commands = ["sh tidy.sh", "rm -rf ../pro*", "git reset --hard", "rm -r ../project"]
    pid = start(home)
    assert all(send(home, payloads.bash(each, cwd=project)).decision for each in commands)
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)

    with contextlib.ExitStack() as stack:
        bodies = [json.dumps(payloads.bash(each, cwd=project)).encode() for each in commands]
        links = [announce(stack, home, len(body)) for body in bodies]
        assert all(b"Continue" in link.recv(100) for link in links)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        for link, body in zip(links, bodies, strict=True):
            link.sendall(body)
            reply = payloads.Reply(json.loads(link.recv(10_000).partition(b"\r\n\r\n")[2]))
            assert reply.decision in ("ask", "deny"), body
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)

    assert guards(home)
    assert "damaged" not in alerts(home)


async def test_calls_past_a_sessions_limit_are_refused_and_other_sessions_go_on(bench):
    await bench.bash()
    await bench.controls.pause("s1")
    waiting = [asyncio.create_task(bench.bash()) for _ in range(sessions.MAX_CALLS)]
    await asyncio.sleep(0)

    with pytest.raises(BadRequestError, match="500 calls of its session are waiting"):
        await bench.bash()
    assert await bench.bash(session="s2") == {}
    await bench.controls.resume("s1")
    assert await asyncio.gather(*waiting, bench.result("done")) == [{}] * 501


async def test_asks_past_the_queues_limit_are_not_held_and_do_not_pass(bench):
    await bench.plugin("asker", hook(lambda *_: ask("Sure?"), pure=True))
    with bench.kernel.holds.console():
        calls = (bench.bash(session=f"s{n % 50}", permission_mode="auto") for n in range(1010))
        waiting = list(map(asyncio.create_task, calls))
        await until(lambda: sum(each.done() for each in waiting) == 10)

        assert len(bench.kernel.holds.pending) == holds.MAX_PENDING == 1000
    assert {reply.decision for reply in await asyncio.gather(*waiting)} == {"deny"}


async def test_sessions_past_the_limit_are_refused_only_while_all_are_busy(bench, monkeypatch):
    monkeypatch.setattr(sessions, "IN_MEMORY", 5)
    monkeypatch.setattr(sessions, "MAX_IN_MEMORY", 20)
    await bench.plugin("asker", hook(lambda *_: ask("Sure?")))
    with bench.kernel.holds.console():
        waiting = [asyncio.create_task(bench.bash(session=f"s{n}")) for n in range(20)]
        await until(lambda: len(bench.kernel.holds.pending) == 20)
        with pytest.raises(BadRequestError, match="20 sessions are busy"):
            await bench.bash(session="late")
    await asyncio.gather(*waiting)

    assert (await bench.bash(session="late")).decision == "ask"
    assert len(list(bench.kernel.sessions)) == 5
