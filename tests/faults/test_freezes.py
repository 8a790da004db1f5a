"""A kernel, a parent, a console or a client that stops without going away."""

import asyncio
import fcntl
import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from leverframe.client import hook, launch
from leverframe.client.control import Control, SilentError
from leverframe.client.door import HookDoor
from tests.console.rig import console
from tests.faults.rig import (
    DANGEROUS,
    alerts,
    guards,
    processes,
    prompt,
    signal_to,
    wait_until_ended,
)
from tests.support import payloads
from tests.support.process import rows, send, wait_for


@pytest.fixture
def pids(home):
    launch.start(home)
    return processes(home)


@pytest.fixture
def asks(home, policy):
    policy("asker", "tool.call.before", "gate", "return ask('Sure?')")
    home.config.write_text(home.config.read_text() + "[approvals]\nhold_s = 60\n")
    launch.start(home)
    return Control(home)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(hook, "_QUIET_S", 1)
    monkeypatch.setattr(hook, "_PULSE_S", 2)


def through_the_client(home, call):
    body = json.dumps(call).encode()
    head = f"POST /leverframe/claude/PreToolUse HTTP/1.0\r\nContent-Length: {len(body)}\r\n"
    return hook.post(str(home.state), head, body)


@pytest.mark.long
def test_a_frozen_kernel_is_replaced_and_a_call_that_came_meanwhile_is_judged(home, pids):
    signal_to([pids["kernel"]], signal.SIGSTOP)

    assert send(home, payloads.bash(DANGEROUS)).decision == "deny"
    assert "hung for 8 s" in alerts(home)


def test_a_frozen_parent_never_holds_up_its_kernel(home, pids):
    signal_to([pids["parent"]], signal.SIGSTOP)
    # Hours of heartbeats that nobody has read.
    theirs = f"/proc/{pids['parent']}/fd"
    (pipe,) = (each for each in os.listdir(theirs) if "pipe" in os.readlink(f"{theirs}/{each}"))
    with open(os.open(f"{theirs}/{pipe}", os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as beats:
        beats.write(bytes(fcntl.fcntl(beats, fcntl.F_GETPIPE_SZ)))
        wait_for(lambda: beats.write(b"\0") is None)
    control = Control(home, 10)
    until = control.call("status")["now"] + 1
    wait_for(lambda: control.call("status")["now"] > until)

    assert guards(home)
    assert launch.stop(home)


def test_with_both_frozen_a_call_is_refused_and_the_way_out_works(home, pids, impatient):
    signal_to(pids.values(), signal.SIGSTOP)

    status, cause = through_the_client(home, payloads.bash("ls"))
    assert (status, b"frozen; `leverframe start`" in cause) == (b"", True)
    with pytest.raises(SilentError, match="`leverframe start`"):
        Control(home, 0.1).call("status")
    launch.start(home)
    assert guards(home)


@pytest.mark.long
def test_a_prompt_gets_past_both_being_frozen(home, pids):
    signal_to(pids.values(), signal.SIGSTOP)

    assert prompt().stdout == "{}"
    assert guards(home)


def test_a_hung_kernel_with_no_parent_left_is_replaced_by_the_next_start(home, policy, monkeypatch):
    policy("spinner", "tool.call.before", "gate", "open('spinning', 'w'); sum(range(10**13))")
    launch.start(home)
    pids = processes(home)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(send, home, payloads.bash("ls"))
        wait_for((home.state / "spinning").exists)
        signal_to([pids["parent"]], signal.SIGKILL)
        with monkeypatch.context() as quick:
            quick.setattr(launch, "_TO_STOP_S", 1)
            quick.setattr(launch, "Control", lambda home, _: Control(home, 1))

            assert launch.start(home) != pids["kernel"]
        wait_until_ended(pids.values())
        assert isinstance(call.exception(), ConnectionError)


async def test_the_console_stops_saying_enforcing_over_a_frozen_kernel(home, pids):
    async with console(home) as operator:
        await operator.sees("ENFORCING")
        signal_to(pids.values(), signal.SIGSTOP)
        await operator.sees("NO KERNEL", "starts it")
        await asyncio.to_thread(launch.start, home)
        await operator.sees("ENFORCING")


def test_the_client_waits_as_long_as_a_kernel_that_answers_holds_the_call(home, asks, impatient):
    with asks.follow(0, console=True), ThreadPoolExecutor() as pool:
        call = pool.submit(through_the_client, home, payloads.bash("ls"))
        (request,) = wait_for(lambda: asks.call("status")["approvals"])
        wait_for(lambda: asks.call("status")["now"] > request["expires"] - 60 + 3.5)
        asks.call("approve", id=request["id"])

        assert call.result() == (b"200", b"{}")


def test_a_console_that_has_stalled_holds_one_call_for_its_time_and_no_more(home, asks):
    home.config.write_text(home.config.read_text().replace("= 60", "= 0.2"))
    asks.call("reload")
    with asks.follow(0, console=True):
        replies = [send(home, payloads.bash("ls", permission_mode="auto")) for _ in range(3)]

    assert [reply.decision for reply in replies] == ["deny"] * 3
    assert [row["fate"] for row in rows("log", "--all") if "fate" in row][-1:] == ["expired"]
    assert sum(row["kind"] == "approval" for row in rows("log", "--all")) == 2


def test_clients_that_hang_up_at_any_point_leave_nothing_behind(home, asks, rng, long):
    door, body = HookDoor.of(home), json.dumps(payloads.bash("ls"))
    request = (
        f"POST /leverframe/claude/PreToolUse HTTP/1.1\r\nHost: 127.0.0.1:{door.port}\r\n"
        f"Authorization: Bearer {door.token}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()
    files = f"/proc/{processes(home)['kernel']}/fd"
    with asks.follow(0, console=True):
        before = len(os.listdir(files))
        with socket.create_connection(("127.0.0.1", door.port)) as held:
            held.sendall(request)
            wait_for(lambda: asks.call("status")["approvals"])
        for _ in range(3000 if long else 100):
            with socket.create_connection(("127.0.0.1", door.port)) as link:
                link.sendall(request[: rng.choice([None, rng.randrange(len(request))])])
        wait_for(lambda: len(os.listdir(files)) <= before + 3)
        wait_for(lambda: not asks.call("status")["approvals"])

    assert {(row["applied"], row["rule"]) for row in rows("log")} <= {
        ("deny", "withdrawn"),
        ("ask", ""),
    }
    assert send(home, payloads.bash(DANGEROUS)).decision == "deny"
