import pytest

from tests.plugins.shell_gate.score import gate_run, make_project
from tests.support import payloads
from tests.support.bench import Bench


class Gate:
    """The gate in a real kernel, with the session in a project that has uncommitted work."""

    def __init__(self, bench):
        self.bench = bench
        self.project = bench.cwd

    async def run(self, tool, arguments, **fields):
        await self.bench.send(payloads.tool_event("PreToolUse", tool, arguments, **fields))
        run = gate_run(self.bench)
        assert run["status"] == "ok", (run, arguments)
        return run

    async def shell(self, command, **fields):
        return await self.run("Bash", {"command": command}, **fields)

    async def rule(self, command, **fields):
        """The rule that stops the command, or None."""
        return (await self.shell(command, **fields)).get("rule") or None

    async def file_rule(self, tool, path, **arguments):
        return (await self.run(tool, {"file_path": str(path), **arguments})).get("rule") or None


@pytest.fixture
async def gate(home, user_home):
    async with Bench(home, make_project(user_home)) as bench:
        yield Gate(bench)
