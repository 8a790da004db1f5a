"""What-if and import, from spawn to exit, and live decisions beside them. It needs Linux.

`WHATIF_DECISIONS` sets the size of the larger journal.
"""

import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from leverframe.client import launch
from tests.benchmarks._agents import resident_mb, scratch_home, steadily
from tests.benchmarks._history import copy_history
from tests.support.process import LEVERFRAME
from tests.support.transcript import transcript_text

SMALL, LARGE = 10_000, int(os.environ.get("WHATIF_DECISIONS", 1_000_000))
SET_UPS = {
    SMALL: ((), ("--without", "shell-gate"), ("--with", "pii", "--with", "guards")),
    LARGE: (("-n", "5000"), ()),
}
SESSIONS, PER_SECOND, SECONDS, ROUNDS = 10, 200, 2, 3
# Text to classify, and about 8 kB of output for each call.
_COMMANDS = ("grep -rn TODO{} src", "cat src/part{}.py", "pytest -q tests/test_{}.py")
_OUTPUT = "".join(f"{n:4}  total = add(total, parts[{n}].size)\n" for n in range(200))


def main():
    print(f"  {'':38}{'events':>10}{'seconds':>9}{'a second':>10}{'of CPU':>8}{'peak MB':>9}")
    for size, set_ups in SET_UPS.items():
        with scratch_home() as home:
            copy_history(size, home)
            for options in set_ups:
                measure(" ".join(("whatif", *options)), "whatif", *options)
            if size == LARGE:
                live_beside(home, "whatif")
    for calls in (50, 6000):
        with scratch_home() as home:
            launch.start(home)
            megabytes = (file := transcript(calls)).stat().st_size / 1e6
            measure(f"import of {megabytes:.1f} MB", "import", "claude", file)
            measure("the same again", "import", "claude", file)
    with scratch_home() as home:
        files = [transcript(1000, f"session-{number}") for number in range(30)]
        live_beside(home, "import", "claude", files[0].parent)


def transcript(calls, session="session"):
    exchanges = ((_COMMANDS[n % 3].format(n), f"{n}\n{_OUTPUT}") for n in range(calls))
    file = Path.home() / f"{session}.jsonl"
    file.write_text(transcript_text(session, Path.home() / "project", *exchanges))
    return file


def measure(name, *arguments):
    """The rate is given by the clock, and by the command's own processor time."""
    before, started, peak_mb = os.times(), time.perf_counter(), 0
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen([LEVERFRAME, *arguments, "--json"], stdout=output) as process:
            while process.poll() is None:
                peak_mb = max(peak_mb, resident_mb(process.pid))
                time.sleep(0.02)
        seconds, after = time.perf_counter() - started, os.times()
        assert process.returncode == 0
        output.seek(0)
        totals = json.loads(output.readlines()[-1])
    events = totals["decisions"] + totals.get("known", 0)
    busy_s = sum(after[2:4]) - sum(before[2:4])
    rates = f"{events / seconds:10,.0f}{events / busy_s:8,.0f}"
    print(f"  {name:38}{events:10,}{seconds:9.1f}{rates}{peak_mb:9.0f}")


def live_beside(home, *arguments):
    """Rounds alone and beside the command take turns, on the journal that it works on."""
    launch.start(home)
    steadily(home, SESSIONS, PER_SECOND, 1)
    alone, beside = [], []
    for _ in range(ROUNDS):
        alone += steadily(home, SESSIONS, PER_SECOND, SECONDS)
        with running(*arguments):
            steadily(home, SESSIONS, PER_SECOND, SECONDS)  # It starts, and skips what it has done.
            beside += steadily(home, SESSIONS, PER_SECOND, SECONDS)
    for name, times in (("alone", alone), (f"beside {arguments[0]}", beside)):
        median, p99 = (statistics.quantiles(times, n=100)[rank - 1] * 1000 for rank in (50, 99))
        print(f"  a live decision {name:15} median {median:.2f} ms, p99 {p99:.1f} ms")


@contextlib.contextmanager
def running(*arguments):
    with subprocess.Popen([LEVERFRAME, *arguments], stdout=subprocess.DEVNULL) as process:
        try:
            yield
            assert process.poll() is None, "it ended before the round did"
        finally:
            process.terminate()
