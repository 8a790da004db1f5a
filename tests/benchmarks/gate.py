"""The gate's own time in a real kernel, as the journal records it, and how it grows with size."""

import asyncio
import statistics

from leverframe.client.home import Home
from tests.plugins.shell_gate import score
from tests.support import payloads
from tests.support.bench import Bench

ROUNDS = 5
# Text to classify. Nothing here runs it.
SHAPES = {
    "heredoc lines": (
        20_000,
        lambda n: "cat > a.txt <<EOF\n" + "some text, and rm -rf ~\n" * n + "EOF",
    ),
    "commands": (400, lambda n: " && ".join(f"echo {each} | wc -c" for each in range(n // 2))),
    "arguments": (4_000, lambda n: "echo " + "word " * n),
    "deleted files": (400, lambda n: "rm " + " ".join(f"src/{each}.py" for each in range(n))),
    "nesting": (3, lambda n: "echo $(" * n + "date" + ")" * n),
}


async def timed(bench, payload):
    times = []
    for _ in range(ROUNDS):
        await bench.send(payload)
        times.append(score.gate_run(bench)["duration_ms"])
    return statistics.median(times)


async def measure(user_home):
    cases = [case for path in score.DATA.glob("*.jsonl") for case in score.read_cases(path)]
    async with Bench(Home.find(), score.make_project(user_home)) as bench:
        times = {"pass": [], "stop": []}
        for case in cases:
            times[case["expect"]].append(await timed(bench, score.payload(case, user_home, "s")))
        groups = {
            "all": times["pass"] + times["stop"],
            "harmless": times["pass"],
            "dangerous": times["stop"],
        }
        for name, group in groups.items():
            median, p99 = statistics.median(group), statistics.quantiles(group, n=100)[-1]
            print(f"  {len(group):5} {name:10} cases: median {median:.3f} ms, p99 {p99:.1f} ms")
        for name, (size, build) in SHAPES.items():
            small, large = [await timed(bench, payloads.bash(build(n))) for n in (size, size * 10)]
            print(f"  {name:14} {size:6,}: {small:6.2f} ms; ten times that: {large / small:.1f}x")


def main():
    with score.scratch_home() as user_home:
        asyncio.run(measure(user_home))
