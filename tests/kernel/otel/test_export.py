"""A real kernel's exporter, and a collector on loopback."""

import asyncio
import json
import os
import signal
import socket
import sys
from pathlib import Path

import pytest

from leverframe.client import launch
from leverframe.client.control import Control
from leverframe.server import export
from tests.faults.rig import wait_until_ended
from tests.support import payloads
from tests.support.bench import until
from tests.support.collector import Collector, attributes
from tests.support.plugins import trust, write_plugin
from tests.support.process import rows, send, wait_for

KEY = "ghp_" + "a1B2c3D4e5F6" * 3
HOOKS = [
    {"name": "slow", "phase": "tool.call.before", "effect": "transform"},
    {"name": "gate", "phase": "tool.call.before", "effect": "gate"},
    {"name": "watch", "phase": "tool.call.before", "effect": "observe"},
]
SOURCE = """
    import time
    def slow(call, ctx):
        time.sleep(0.02)
    def gate(call, ctx):
        return deny(f"No {call.command}.", rule="r1") if "forbidden" in call.command else None
    def watch(call, ctx):
        raise ValueError(call.command)
"""


@pytest.fixture
def collector():
    with Collector() as collector:
        yield collector


@pytest.fixture
def configure(home, collector):
    folder = write_plugin(home.config.parent / "mine", HOOKS, SOURCE)

    def configure(more="", on=True):
        trust(home, folder, extra=f'[otel]\nendpoint = "{collector.url}"\n{more}' * on)
        launch.start(home)
        Control(home).call("reload")

    return configure


def exported(collector):
    """The subjects of the decisions that have arrived, in order."""
    subjects = {row["id"]: row["subject"] for row in rows("log")}
    return [subjects[attributes(span)["leverframe.record"]] for span in collector.named("decide")]


def alerts(home):
    return [each for each in Control(home).call("status")["alerts"] if each["key"] == "otel"]


def test_a_decision_is_a_trace_with_its_own_times_and_no_content(home, collector, configure):
    configure('headers = { "x-team" = "seven" }')
    send(home, payloads.bash("forbidden thing", tool_use_id="toolu_1"))
    (watch,) = wait_for(lambda: collector.named("hook mine/watch"))

    (decision,) = rows("log")
    (root,), (chain,) = collector.named("decide"), collector.named("chain tool.call.before")
    (slow,), (gate,) = collector.named("hook mine/slow"), collector.named("hook mine/gate")
    assert {span.trace_id for span in collector.spans} == {root.trace_id}
    assert len({span.span_id for span in collector.spans}) == len(collector.spans)
    assert chain.parent_span_id == root.span_id
    assert {span.parent_span_id for span in (slow, gate, watch)} == {chain.span_id}
    assert root.start_time_unix_nano == round(decision["time"] * 1e9)
    took_ms = next(run["duration_ms"] for run in decision["hooks"] if run["hook"] == "slow")
    assert (slow.end_time_unix_nano - slow.start_time_unix_nano) / 1e6 == took_ms >= 20
    assert slow.end_time_unix_nano <= gate.start_time_unix_nano <= chain.end_time_unix_nano
    assert attributes(root).items() >= {
        ("gen_ai.conversation.id", "s1"),
        ("gen_ai.operation.name", "execute_tool"),
        ("gen_ai.tool.name", "Bash"),
        ("gen_ai.tool.call.id", "toolu_1"),
        ("leverframe.verdict", "deny"),
        ("leverframe.rule", "r1"),
    }
    assert (attributes(watch)["error.type"], watch.status.code) == ("error", 2)
    for path, headers, body in collector.requests:
        assert (path, headers["x-team"], b"forbidden" in body) == ("/v1/traces", "seven", False)


def test_content_leaves_only_when_asked_for_and_then_masked(home, collector, configure):
    configure("content = true")
    send(home, payloads.bash(f"forbidden \ud83d {KEY}"))
    wait_for(lambda: collector.named("hook mine/watch"))

    about = attributes(collector.named("decide")[0])
    assert about["leverframe.subject"].startswith("forbidden \\ud83d ")
    assert json.loads(about["gen_ai.tool.call.arguments"])["command"].startswith("forbidden \ud83d")
    assert not any(KEY[:14].encode() in body for *_, body in collector.requests)


def test_only_the_settings_turn_it_on_and_a_restart_loses_nothing(
    home, collector, configure, monkeypatch
):
    with Collector() as other:
        monkeypatch.setenv("OTEL_TRACES_EXPORTER", "otlp")
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", other.url)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-theirs=private")
        monkeypatch.setenv("HTTP_PROXY", other.url)
        for command, on in (("before", False), ("first", True), ("between", False), ("next", True)):
            configure(on=on)
            send(home, payloads.bash(command))
            wait_for(lambda on=on, command=command: not on or command in exported(collector))
        send(home, payloads.bash("at the stop"))
        launch.stop(home)
        launch.start(home)
        send(home, payloads.bash("after"))
        wait_for(lambda: "after" in exported(collector))

    assert list(dict.fromkeys(exported(collector))) == ["first", "next", "at the stop", "after"]
    assert other.requests == []
    assert not any("x-theirs" in headers for _, headers, _ in collector.requests)


@pytest.mark.parametrize("trouble", ["refuses", "hangs"])
def test_a_collector_in_trouble_raises_one_alert_and_then_gets_it_all(
    home, collector, configure, trouble
):
    if trouble == "hangs":
        collector.awake.clear()
    collector.status = 401
    configure("timeout_s = 0.2")
    commands = [f"echo {n}" for n in range(3)]
    for count, command in enumerate(commands[:2], 1):
        assert send(home, payloads.bash(command)) == {}
        wait_for(lambda count=count: alerts(home) and len(collector.requests) >= count)
    assert send(home, payloads.bash(commands[2])) == {}

    (alert,) = alerts(home)
    assert (alert["count"], collector.url[7:] in alert["text"]) == (1, True)
    assert "401" in alert["text"] or trouble == "hangs"
    collector.status = 200
    collector.awake.set()
    wait_for(lambda: not alerts(home) and len(collector.named("decide")) >= 3)
    assert list(dict.fromkeys(exported(collector))) == commands
    assert sum(row.get("key") == "otel" for row in rows("log", "--all")) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the exporter through /proc")
def test_the_exporter_ends_with_a_killed_kernel_and_the_next_one_goes_on(
    home, collector, configure
):
    configure()
    send(home, payloads.bash("first"))
    wait_for(lambda: collector.spans)
    kernel = Control(home).call("ping")["pid"]
    (exporter,) = Path(f"/proc/{kernel}/task/{kernel}/children").read_text().split()
    os.kill(kernel, signal.SIGKILL)

    wait_until_ended([int(exporter)])
    send(home, payloads.bash("second"))
    wait_for(lambda: "second" in exported(collector))


async def test_without_the_sdk_an_alert_says_what_to_install(bench, collector, monkeypatch):
    monkeypatch.setattr(export.importlib.util, "find_spec", lambda name: None)
    await bench.configure(f'[otel]\nendpoint = "{collector.url}"')
    running = asyncio.create_task(export.Export(bench.kernel).run())

    (alert,) = await until(lambda: bench.alerts)
    assert "leverframe[otel]" in alert
    assert await bench.bash() == {}
    await bench.configure("")
    await until(lambda: not bench.alerts)
    running.cancel()


async def test_an_endpoint_that_is_no_address_is_named(bench):
    trust(bench.home, extra='[otel]\nendpoint = "localhost:4318"')
    await bench.kernel.reload()

    assert "config.toml:3: otel.endpoint" in bench.alerts[0]
    assert '"http://localhost:4318"' in bench.alerts[0]


async def test_a_header_that_cannot_be_sent_is_named_without_its_value(bench, collector):
    headers = 'headers = { authorization = "Bearer hunter2\\n" }'
    trust(bench.home, extra=f'[otel]\nendpoint = "{collector.url}"\n{headers}')
    await bench.kernel.reload()

    assert "config.toml:4: otel.headers" in bench.alerts[0]
    assert "hunter2" not in bench.alerts[0]


def test_an_alert_repeats_no_key_from_the_address(home):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        where = f"127.0.0.1:{deaf.getsockname()[1]}"
        trust(
            home, extra=f'[otel]\nendpoint = "http://me:hunter2@{where}?k=hunter3"\ntimeout_s = 2'
        )
        launch.start(home)
        send(home, payloads.bash("ls"))
        wait_for(lambda: alerts(home))

    assert where in alerts(home)[0]["text"]
    assert "hunter" not in alerts(home)[0]["text"]
