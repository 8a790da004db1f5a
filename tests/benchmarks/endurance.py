"""One kernel through a million decisions, then in turn with a new one. It needs Linux."""

import statistics
from pathlib import Path

from leverframe.client import launch
from leverframe.client.home import Home
from tests.benchmarks._agents import flat_out, resident_mb, scratch_home

DECISIONS, STEPS, SESSIONS = 1_000_000, 5, 100


def main():
    with scratch_home() as old:
        pid = launch.start(old)
        print(f"  {0:9,} decisions   {resident_mb(pid):4.0f} MB")
        for step in range(1, STEPS + 1):
            rate = flat_out(old, SESSIONS, DECISIONS // STEPS)
            done = step * DECISIONS // STEPS
            print(f"  {done:9,} decisions   {resident_mb(pid):4.0f} MB   {rate:,.0f} a second")
        launch.start(new := Home.at(Path.home() / "new"))
        try:
            rounds = [[flat_out(home, SESSIONS, 5000) for home in (new, old)] for _ in range(7)]
        finally:
            launch.stop(new)
        fresh, worn = map(statistics.median, zip(*rounds, strict=True))
        print(f"  beside a new kernel   {worn:,.0f} a second, {worn / fresh:.2f} of {fresh:,.0f}")
