"""Ten regex hooks in a Python agent's own process, beside ten rules of agent-governance-toolkit.

Ours are timed one by one and recorded in memory; theirs yield an audit entry. pluggy, which
records nothing, calls the same ten searches as the floor. All take batches of calls in turn.
"""

import os
import re
import sys
import warnings
from pathlib import Path

import pluggy

from leverframe import agents, deny
from tests.benchmarks._peers import in_turn, isolated
from tests.support.tools import pip_package

PEER = ("agent-governance-toolkit-core", "5.0.0")
BATCH, BATCHES = 200, 40
PATTERNS = (
    r"\bmkfs\b",
    r"\bdd\s+if=",
    r"rm\s+-rf\s+/",
    r"chmod\s+777",
    r"git\s+push\s+--force",
    r"(?i)drop\s+table",
    r"curl[^|]*\|\s*sh",
    r"\bshutdown\b",
    r"/etc/shadow",
    r"terraform\s+destroy",
)
# Text to classify. Nothing here runs it.
COMMANDS = {"passes": "grep -rn TODO{} src | head -20", "is denied": "terraform destroy -var n={}"}


def main():
    isolated(__name__, pip_package(*PEER, dict(os.environ)).parent)


def measure(peer_folder):
    sys.path += map(str, Path(peer_folder).glob("lib/*/site-packages"))
    callers = {PEER[0]: toolkit(), "pluggy": floor(), "ours": ours(defaults=False)}
    callers["ours, with the default plugins"] = ours(defaults=True)
    for kind, command in COMMANDS.items():
        print(f"  a call that {kind}")
        batches = (
            [command.format(number) for number in range(first, first + BATCH)]
            for first in range(0, BATCH * BATCHES, BATCH)
        )
        each_one = {name: batched(call, kind == "passes") for name, call in callers.items()}
        medians = in_turn(each_one, batches)
        for name, median in medians.items():
            print(f"    {name:32} {median / BATCH * 1e6:7.1f} µs  {median / medians[PEER[0]]:6.2f}")


def batched(allows, expected):
    def call(commands):
        for command in commands:
            assert allows(command) == expected

    return call


def ours(defaults):
    supervisor = agents.in_process(defaults=defaults)
    for pattern in map(re.compile, PATTERNS):

        @supervisor.hook("tool.call.before", pure=True)
        def rule(event, ctx, search=pattern.search):
            return deny("It matches a rule.") if search(event.command) else None

    session = supervisor.session().__enter__()
    return lambda text: not session.before_tool(agents.Call("bash", {"command": text}, "1")).refusal


def toolkit():
    warnings.filterwarnings("ignore", "agent-os-kernel is deprecated")
    from agent_os.policies.evaluator import PolicyEvaluator
    from agent_os.policies.schema import PolicyDocument

    conditions = ({"field": "command", "operator": "matches", "value": each} for each in PATTERNS)
    rules = [
        {"name": f"rule-{number}", "condition": condition, "action": "deny"}
        for number, condition in enumerate(conditions)
    ]
    policy = PolicyDocument(name="ten", rules=rules, defaults={"action": "allow"})
    evaluate = PolicyEvaluator([policy]).evaluate
    return lambda text: evaluate({"tool_name": "bash", "command": text}).allowed


def floor():
    manager = pluggy.PluginManager("floor")

    class Rule:
        def __init__(self, pattern):
            self.search = re.compile(pattern).search

        @pluggy.HookimplMarker("floor")
        def before(self, command):
            return self.search(command)

    for pattern in PATTERNS:
        manager.register(Rule(pattern))
    return lambda text: not manager.hook.before(command=text)


if __name__ == "__main__":
    measure(sys.argv[1])
