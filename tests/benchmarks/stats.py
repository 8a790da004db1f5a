"""`leverframe stats` on a million decisions, from spawn to exit, beside counting them afresh."""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from leverframe.client.home import Home
from tests.benchmarks._history import LONGEST, history
from tests.support.process import LEVERFRAME

DECISIONS, ROUNDS = 1_000_000, 5
FILTERS = (
    (),
    ("--plugin", "shell-gate"),
    ("--host", "claude"),
    ("--since", "7d"),
    ("--session", LONGEST),
    ("--session", LONGEST, "--since", "7d"),
)


def main():
    with tempfile.TemporaryDirectory() as folder:
        # A home of its own, so that the rollups are new and the cached journal is left alone.
        (home := Home.at(Path(folder))).prepare()
        home.journal.symlink_to(history(DECISIONS).journal)
        first, counted = stats(folder)
        assert counted == DECISIONS
        print(
            f"  {'the first build':32}{first:7.2f} s   {home.rollups.stat().st_size / 1e6:.0f} MB"
        )
        for options in FILTERS:
            times, counts = zip(*(stats(folder, *options) for _ in range(ROUNDS)), strict=True)
            median, name = statistics.median(times), " ".join(each[:10] for each in options)
            print(f"  {name or 'all':32}{median:7.2f} s   {median / first:.3f}   {counts[0]:9,}")


def stats(folder, *options):
    """The seconds that it took, and the decisions that it counted."""
    env = {"HOME": folder, "LEVERFRAME_HOME": folder, "LANG": "C.UTF-8"}
    started = time.perf_counter()
    output = subprocess.check_output([LEVERFRAME, "stats", "--json", *options], env=env)
    return time.perf_counter() - started, json.loads(output)["decisions"]
