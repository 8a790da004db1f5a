"""Replay, `log`, `verify` and the exporter, on a journal of a million decisions. It needs Linux.

Keys are timed on a pseudo-terminal at 120x36, from the byte going in to the answer coming out.
"""

import contextlib
import http.client
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from leverframe.client import launch
from leverframe.client.control import Control
from leverframe.client.door import HookDoor
from leverframe.client.home import Home
from leverframe.journal.reader import Reader
from leverframe_console.replay.player import opening_view
from leverframe_console.replay.recording import Recording
from tests.benchmarks._history import LONGEST, build, history
from tests.benchmarks.console import EMPTY_APP, time_key
from tests.console.terminal import Terminal
from tests.support import payloads
from tests.support.collector import Collector
from tests.support.process import LEVERFRAME

# Keys that are pressed in turn. Each changes the row under the cursor.
KEYS = {"seek on": "]", "step": "l", "next change": "n", "step back": "h", "seek back": "["}


def main():
    home = history(1_000_000)
    env = {"LEVERFRAME_HOME": str(home.config.parent)}
    with Reader.opened(home) as reader:
        short = reader.sessions(500)[-1]
    for name, session in (("a short session", short), ("the longest", LONGEST)):
        opening(home, name, session)
    first_paint(env)
    keys(env)
    for command in ("log --json", "log --verdict deny", "log --since 1h", "log -n 20", "verify"):
        whole_command(env, command)
    exporting()
    reading()


def opening(home, name, session):
    times = []
    for _ in range(5):
        started = time.perf_counter()
        with contextlib.closing(Recording(home, session[:8])) as recording:
            opening_view(recording)
            times.append(time.perf_counter() - started)
    recording, started = Recording(home, session), time.perf_counter()
    recording.survey()
    open_ms, count_s = statistics.median(times) * 1000, time.perf_counter() - started
    size = f"{recording.tape.length:,} records"
    print(f"  {name:18} {size}, opens in {open_ms:.0f} ms, counted in {count_s:.2f} s")


def first_paint(env):
    programs = ((sys.executable, "-c", EMPTY_APP), (LEVERFRAME, "replay", LONGEST))
    times = {argv: [] for argv in programs}
    for argv in programs * 7:
        started = time.perf_counter()
        with Terminal(*argv, env=env) as terminal:
            terminal.wait_for("Sessions")
            times[argv].append(time.perf_counter() - started)
    empty, ours = (statistics.median(each) * 1000 for each in times.values())
    print(
        f"  from the shell     {ours:.0f} ms, {ours / empty:.2f} of an empty app's {empty:.0f} ms"
    )


def keys(env):
    """They start at once, so the first rounds compete with the counting."""
    with Terminal(LEVERFRAME, "replay", LONGEST, "--at", "70%", env=env) as terminal:
        terminal.wait_for("paused")
        rounds = [[time_key(terminal, key, "▌") for key in KEYS.values()] for _ in range(10)]
        for name, times in zip(KEYS, zip(*rounds, strict=True), strict=True):
            print(
                f"  {name:18} median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms"
            )


def whole_command(env, command):
    started = time.perf_counter()
    argv = [LEVERFRAME, *command.split()]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, env=env) as process:
        peak_kb = 0
        while process.poll() is None:
            with contextlib.suppress(OSError, IndexError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak_kb = int(status.split("VmHWM:")[1].split()[0])
            time.sleep(0.01)
    assert process.returncode == 0
    print(f"  {command:18} {time.perf_counter() - started:.2f} s, at most {peak_kb / 1000:.0f} MB")


def exporting():
    """Round trips at 200 a second, with each state of the collector in turn."""
    with tempfile.TemporaryDirectory() as folder, Collector() as collector:
        home, times = Home.at(Path(folder)), {"off": [], "working": [], "hanging": []}
        launch.start(home)
        try:
            for state in [*times] * 3:
                collector.awake.clear() if state == "hanging" else collector.awake.set()
                home.config.write_text(f'[otel]\nendpoint = "{collector.url}"' * (state != "off"))
                Control(home).call("reload")
                time.sleep(1)
                times[state] += round_trips(home, folder)
        finally:
            launch.stop(home)
    compare("export", times)


def reading():
    """Round trips while another process goes through the kernel's journal again and again."""
    times = {"nothing": [], "stats": [], "verify": [], "log --json": []}
    with tempfile.TemporaryDirectory() as folder:
        launch.start(home := build(Path(folder), 100_000))
        try:
            for command in [*times] * 3:
                with repeating(home, command):
                    times[command] += round_trips(home, folder)
        finally:
            launch.stop(home)
    compare("beside", times)


@contextlib.contextmanager
def repeating(home, command):
    def repeat():
        env = {"LEVERFRAME_HOME": str(home.config.parent)}
        while command != "nothing" and not done.is_set():
            # So that `stats` counts every record each time.
            for file in home.state.glob(f"{home.rollups.name}*"):
                file.unlink(missing_ok=True)
            subprocess.check_call(
                [LEVERFRAME, *command.split()], stdout=subprocess.DEVNULL, env=env
            )

    done = threading.Event()
    with ThreadPoolExecutor() as pool:
        work = pool.submit(repeat)
        try:
            yield
        finally:
            done.set()
        work.result()


def compare(title, times):
    first, *_ = times
    for state, each in times.items():
        median, p99 = statistics.median(each), statistics.quantiles(each, n=100)[-1]
        ratio = median / statistics.median(times[first])
        print(f"  {title} {state:11} {median:.2f} ms, {ratio:.2f} of {first}; p99 {p99:.1f} ms")


def round_trips(home, folder):
    door = HookDoor.of(home)
    link = http.client.HTTPConnection("127.0.0.1", door.port)
    for number in range(400):
        body = json.dumps(payloads.bash(f"grep -rn TODO{number} src", cwd=folder)).encode()
        time.sleep(0.005)
        started = time.perf_counter()
        link.request(
            "POST", "/leverframe/claude/PreToolUse", body, {"Authorization": f"Bearer {door.token}"}
        )
        link.getresponse().read()
        yield (time.perf_counter() - started) * 1000
