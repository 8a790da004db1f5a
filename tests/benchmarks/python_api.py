"""Each step of a Python agent with the default plugins, at a usual size and at ten times it."""

import json
from pathlib import Path

from leverframe import agents
from leverframe.agents import Call
from tests.benchmarks._agents import scratch_home
from tests.benchmarks._peers import in_turn

ROUNDS = 40
SOURCE = "".join(path.read_text() for path in sorted(Path(json.__file__).parent.glob("*.py"))) * 4


def main():
    with scratch_home(), agents.in_process() as inside, agents.attach() as attached:
        print(f"  {'':34}{'in process':>24}{'attached':>24}")
        columns = [measure(each, scale) for each in (inside, attached) for scale in (1, 10)]
        for name in columns[0]:
            small, large, far, far_large = (column[name] * 1000 for column in columns)
            pairs = ((small, large), (far, far_large))
            print(f"  {name:34}", *(f"{a:12.2f} ms {b / a:6.1f} x" for a, b in pairs), sep="")


def measure(supervisor, scale):
    text = SOURCE[: 4000 * scale]
    messages = [{"role": "user", "content": SOURCE[n * 300 :][:1000]} for n in range(50 * scale)]
    with supervisor.session(cwd=Path.home() / "project") as session:
        checked = session.before_tool(Call("read_file", {"path": "app.py"}))

        def shell(number):
            lines = (f"grep -rn TODO{number} src{line} | head" for line in range(scale))
            assert not session.before_tool(Call("bash", {"command": "\n".join(lines)})).refusal

        def write(number):
            call = Call("write_file", {"path": f"part{number}.py", "content": text})
            assert not session.before_tool(call).refusal

        def batch(number):
            calls = [Call("add", {"a": number, "b": b}) for b in range(3 * scale)]
            assert all(result.ok for result in session.run_tools(calls, [add]))

        steps = {
            "a prompt of 400 characters": lambda _: session.prompt(text[: 400 * scale]),
            "a request of 50 messages": lambda _: session.before_model("model", messages),
            "a shell call of one line": shell,
            "a write of 4 kB": write,
            "a result of 4 kB": lambda _: session.after_tool(checked, text),
            "a batch of three tools": batch,
        }
        return in_turn(steps, range(ROUNDS))


def add(a, b):
    return a + b
