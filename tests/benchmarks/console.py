"""The real console on a pseudo-terminal at 120x36, over a journal of a million decisions.

A key is timed from its byte going in to the text that answers it coming out. It needs Linux.
"""

import multiprocessing
import os
import statistics
import sys
import time
from pathlib import Path

from leverframe.client import launch
from leverframe.client.control import Control
from tests.benchmarks._agents import flat_out, resident_mb, scratch_home, steadily
from tests.benchmarks._history import copy_history
from tests.console.terminal import Terminal
from tests.support.process import LEVERFRAME

DECISIONS, PER_SECOND, SESSIONS = 1_000_000, 500, 10
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("Sessions")
Empty().run()
"""
# A panel, and keys that are pressed there in turn, each with text that only its answer paints.
ROUNDS = (
    ("5", {"move down": ("j", "Phase "), "move up": ("k", "Phase tool.call.before")}),
    ("4", {"hold": ("k", "held"), "follow": ("f", "following")}),
    ("4", {"go to plugins": ("6", "Manifest "), "go to sessions": ("1", "Session ")}),
    ("4", {"open why": ("\r", "Verdict"), "close why": ("\x1b", "SUBJECT")}),
)


def main():
    with scratch_home() as home:
        copy_history(DECISIONS, home)
        launch.start(home)
        flat_out(home, SESSIONS, 1000)
        first_paint()
        with Terminal(LEVERFRAME) as terminal:
            terminal.wait_for("following")
            idle(terminal)
            under_load(terminal, home)


def first_paint():
    programs = {"an empty Textual app": (sys.executable, "-c", EMPTY_APP), "ours": (LEVERFRAME,)}
    times = {name: [] for name in programs}
    for _ in range(11):
        for name, argv in programs.items():
            started = time.perf_counter()
            with Terminal(*argv) as terminal:
                terminal.wait_for("Sessions")
                times[name].append(time.perf_counter() - started)
    empty, ours = (statistics.median(each) * 1000 for each in times.values())
    print(
        f"  first paint        {ours:.0f} ms, {ours / empty:.2f} of an empty app's {empty:.0f} ms"
    )


def idle(terminal):
    drain(terminal, 6)
    print(f"  idle               {share_of_core(terminal, 15):.1%} of a core")


def under_load(terminal, home):
    agents = multiprocessing.Process(target=steadily, args=(home, SESSIONS, PER_SECOND, 600))
    agents.start()
    try:
        drain(terminal, 10)
        started, first = time.monotonic(), Control(home).call("status")["last_record"]
        before_mb = resident_mb(pid := terminal.process.pid)
        print(f"  under load         {share_of_core(terminal, 5):.0%} of a core")
        for panel, keys in ROUNDS:
            terminal.send(panel)
            rounds = [[time_key(terminal, *key) for key in keys.values()] for _ in range(20)]
            for name, times in zip(keys, zip(*rounds, strict=True), strict=True):
                median, worst = statistics.median(times), max(times)
                print(f"  {name:18} median {median:.0f} ms, worst {worst:.0f} ms")
        drain(terminal, 15)
        later_mb = resident_mb(pid)
        drain(terminal, 60)
        count = Control(home).call("status")["last_record"] - first
        sizes = ", then ".join(f"{mb:.0f} MB" for mb in (before_mb, later_mb, resident_mb(pid)))
        print(f"  memory             {sizes}")
        print(
            f"  meanwhile          {count:,} records, {count / (time.monotonic() - started):.0f}/s"
        )
    finally:
        agents.kill()
        agents.join()


def time_key(terminal, key, answer):
    drain(terminal, 0.17)
    started = time.perf_counter()
    terminal.send(key)
    terminal.wait_for(answer)
    return (time.perf_counter() - started) * 1000


def drain(terminal, seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        terminal.read(0.01)
        terminal.output = b""


def share_of_core(terminal, seconds):
    def used_s():
        fields = Path(f"/proc/{terminal.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    before = used_s()
    drain(terminal, seconds)
    return (used_s() - before) / seconds
