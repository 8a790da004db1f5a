"""What each plugin of the governance pack adds to events on which it has nothing to do.

Each figure is the median of a whole in-process decision with the plugin on, less that of the same
decision with it off, in sessions that take turns. A long session has 5,000 earlier turns in a
transcript of 50 MB.
"""

import json
import os
import re
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from unittest import mock

import uvloop

from leverframe.client.home import Home
from tests.reference import DOCS
from tests.support import payloads
from tests.support.bench import Bench
from tests.support.transcript import Turns

PLUGINS = ("guards", "budget", "quality-gate", "rules", "pii", "model-router", "keeper", "memory")
TURNS = 300
COMMANDS = ("ls -la src", "git diff --stat", "cd src && grep -rn limit . | head", "make build")
EVENTS = ("PreToolUse", "PostToolUse", "PostToolBatch")
SETTINGS = "[plugins.guards]\ninteractive = true\n[plugins.budget]\nwarn_usd = 0\nabort_usd = 1e6\n"


async def session(bench, name, earlier_turns):
    turns = Turns(bench, session=name)
    await bench.event("UserPromptSubmit", prompt="Go.", **turns.fields)
    if (plugin := name.partition(" ")[0]) in PLUGINS:
        await bench.controls.switch("on", plugin=plugin, session=name)
    for _ in range(earlier_turns):
        turns.write("earlier", input_tokens=9)
        with turns.path.open("a") as transcript:
            print(json.dumps({"type": "user", "content": "x" * 10_000}), file=transcript)
    for _ in range(min(earlier_turns, 200) + 1):
        await turns.turn(Turns.call("Bash", command="make"), input_tokens=9)
    return turns


async def play(bench, turns, number, times):
    call = Turns.call("Bash", f"line {number}\n" * 100, command=COMMANDS[number % len(COMMANDS)])
    turns.write(call["tool_use_id"], input_tokens=9, output_tokens=9)
    for event in EVENTS:
        fields = {"tool_calls": [call]} if event == "PostToolBatch" else call
        payload = payloads.event(event, **fields, **turns.fields)
        started = time.perf_counter()
        await bench.send(payload)
        times[event].append((time.perf_counter() - started) * 1000)
        await bench.settle()


async def measure(folder):
    rules = re.findall(r"```toml\n(.*?)```", (DOCS / "rules.md").read_text(), re.DOTALL)
    async with Bench(Home.find(), folder) as bench:
        await bench.configure(SETTINGS + "".join(rules))
        print(f"{'ms added (ratio)':20}", *(f"{event:>15}" for event in EVENTS))
        for length, earlier_turns in (("short", 0), ("long", 5000)):
            names = [f"{plugin} {length}" for plugin in ("none", *PLUGINS)]
            sessions = {name: await session(bench, name, earlier_turns) for name in names}
            times = {name: defaultdict(list) for name in names}
            for number in range(TURNS):
                for name, turns in sessions.items():
                    await play(bench, turns, number, times[name])
            base, *others = ([statistics.median(times[n][e]) for e in EVENTS] for n in names)
            print(f"{names[0]:20}", *(f"{ms:7.3f} in all " for ms in base))
            for name, medians in zip(names[1:], others, strict=True):
                pairs = zip(medians, base, strict=True)
                print(f"{name:20}", *(f"{ms - off:+8.3f} ({ms / off:.2f})" for ms, off in pairs))
            for turns in sessions.values():
                turns.path.unlink()


def main():
    with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ, HOME=scratch):
        os.environ["LEVERFRAME_HOME"] = f"{scratch}/leverframe"
        (folder := Path(scratch, "work")).mkdir()
        uvloop.run(measure(folder))
