"""The console, supervising the real Claude Code."""

import asyncio

from tests.console.rig import HandOff, console
from tests.support.model import shell
from tests.support.plugins import trust, write_plugin


async def test_the_gate_is_switched_off_in_the_middle_of_a_session(claude, home):
    work, again = claude.project / "app.py", HandOff(shell("git reset --hard"))
    claude.leverframe("connect", "claude")
    async with console(home) as operator:
        session = asyncio.to_thread(claude.play, shell("git reset --hard"), again)
        session = asyncio.create_task(session)
        await operator.review()
        await operator.sees("│ git reset --hard", "shell-gate")
        await operator.press("d")
        async with again.meanwhile():
            assert work.read_text() == "uncommitted\n"
            await operator.select("plugins", "shell-gate")
            await operator.press("space")
            await operator.sees("▌This session (project), 30 minutes")
            await operator.press("enter")
            await operator.sees("UNPROTECTED")
        played = await session

    assert "refused" in played.told[1]
    assert "app.py" in played.told[1]
    assert work.read_text() == "committed\n"


async def test_one_held_call_is_allowed_and_another_denied_with_a_message(claude, home):
    hooks = [{"name": "run", "phase": "tool.call.before", "effect": "gate"}]
    source = "def run(call, ctx):\n    return ask('Every call is checked.')\n"
    trust(home, write_plugin(home.config.parent / "careful", hooks, source))
    claude.leverframe("connect", "claude")
    async with console(home) as operator:
        session = asyncio.to_thread(claude.play, shell("touch first"), shell("touch second"))
        session = asyncio.create_task(session)
        await operator.review()
        await operator.sees("│ touch first", "? WAITING")
        assert not (claude.project / "first").exists()
        await operator.press("a")
        await operator.is_told("Allowed")

        await operator.review()
        await operator.sees("│ touch second")
        await operator.press("m")
        await operator.type("One is plenty")
        played = await session

    assert (claude.project / "first").exists()
    assert not (claude.project / "second").exists()
    assert "One is plenty" in played.told[2]
