"""The command line from spawn to exit, on a new journal and on one of a million decisions."""

import subprocess
import sys
from pathlib import Path

from leverframe.client import launch
from tests.benchmarks._agents import flat_out, scratch_home
from tests.benchmarks._history import copy_history
from tests.benchmarks._peers import in_turn
from tests.support.process import LEVERFRAME

ROUNDS = 20
COMMANDS = (
    ("--help",),
    ("status",),
    ("check", "git status --short"),
    ("check", "git push --force origin main"),
    ("sessions",),
    ("log", "-n", "20"),
    ("plugin", "list"),
    ("doctor",),
)


def main():
    callers = {"python -c pass": spawning(sys.executable, "-c", "pass")}
    callers |= {" ".join(argv): spawning(LEVERFRAME, *argv) for argv in COMMANDS}
    columns = []
    for decisions in (0, 1_000_000):
        with scratch_home() as home:
            if decisions:
                copy_history(decisions, home)
            launch.start(home)
            flat_out(home, 10, 100)
            columns.append(in_turn(callers, [Path.home() / "project"] * ROUNDS))
    print(f"  {'':36}{'new':>16}{'a million':>16}")
    for name in callers:
        cells = (
            f"{each[name] * 1000:7.0f} ms {each[name] / each['python -c pass']:5.1f}"
            for each in columns
        )
        print(f"  {name:36}", *cells, sep="")


def spawning(*argv):
    def call(folder):
        done = subprocess.run(argv, cwd=folder, capture_output=True)
        assert not done.stderr, done.stderr

    return call
