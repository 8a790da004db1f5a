"""What a confined Python hook adds to a call, beside a script that is spawned for each."""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import uvloop

from leverframe.client.home import Home
from tests.support import payloads
from tests.support.bench import Bench
from tests.support.installing import gate, install, run_of

HOOK = """
import os
def check(call, ctx):
    if call.command == "pid":
        return annotate(pid=os.getpid())
    return deny("no") if "forbidden" in call.command else None
"""
SCRIPT = """
import json, sys
sys.exit(2 * ("forbidden" in json.load(sys.stdin)["tool_input"]["command"]))
"""
PAUSE_S = 0.05


async def timed_ms(call):
    started = time.perf_counter()
    await call
    return (time.perf_counter() - started) * 1000


async def added_ms(bench, rounds, pause_s):
    """Whole decisions, alternating between a session with the plugin and one without."""
    times = {"with": [], "without": []}
    for _ in range(rounds):
        for session, taken in times.items():
            await asyncio.sleep(pause_s)
            taken.append(await timed_ms(bench.bash("ls -la", session=session)))
    return statistics.median(times["with"]) - statistics.median(times["without"])


def spawned_ms(folder):
    (script := folder / "script.py").write_text(SCRIPT)
    payload, times = json.dumps(payloads.bash("ls -la")).encode(), []
    for _ in range(20):
        started = time.perf_counter()
        subprocess.run([sys.executable, script], input=payload, check=True)
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times)


async def measure(folder):
    async with Bench(Home.at(folder / "leverframe"), folder) as bench:
        await install(bench, gate(folder / "measured", HOOK))
        await bench.event("SessionStart", session="without")
        await bench.controls.switch("off", "measured", session="without")
        first_ms = await timed_ms(bench.bash("pid", session="with"))
        status = Path(f"/proc/{run_of(bench, 'measured')['notes']['pid']}/status")
        script_ms = spawned_ms(folder)
        print(f"  a script spawned per call    {script_ms:7.2f} ms")
        for name, rounds, pause_s in (("back to back", 2000, 0), ("after a pause", 150, PAUSE_S)):
            ms = await added_ms(bench, rounds, pause_s)
            print(f"  a worker, {name:18} {ms:7.2f} ms   {script_ms / ms:4.0f} times less")
        print(f"  a worker's first call        {first_ms:7.2f} ms")
        resident_kb = int(status.read_text().partition("VmRSS:")[2].split()[0])
        print(f"  an idle worker               {resident_kb / 1024:7.1f} MB")


def main():
    with tempfile.TemporaryDirectory() as folder:
        uvloop.run(measure(Path(folder)))
