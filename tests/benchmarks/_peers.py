"""Measuring beside other people's programs, whose installers write to agents' settings."""

import os
import statistics
import subprocess
import sys
import tempfile
import time


def isolated(module, *arguments):
    """Run a module with an empty environment, a scratch HOME and no network but loopback."""
    # The process namespace ends a peer's daemon when the measuring does.
    unshare = ["unshare", "-npf" if os.geteuid() == 0 else "-rnpf", "--mount-proc"]
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        subprocess.run([*unshare, sys.executable, "-m", module, *arguments], env=env, check=True)


def in_turn(callers, inputs):
    """Give each input to each caller. Returns their median seconds, less the first twentieth."""
    times = {name: [] for name in callers}
    for each in inputs:
        for name, call in callers.items():
            started = time.perf_counter()
            call(each)
            times[name].append(time.perf_counter() - started)
    return {name: statistics.median(each[len(each) // 20 :]) for name, each in times.items()}
