"""Installing, updating and removing a plugin in the console."""

import asyncio

import pytest
from rich.cells import cell_len

from tests.console.rig import HandOff, console
from tests.console.test_hostile import HOSTILE, SHOWN, assert_harmless
from tests.support.installing import GATE, claude_plugin, gate, install, run_of
from tests.support.model import shell
from tests.support.plugins import write_plugin


async def open_review(operator, name):
    await operator.press("i")
    await operator.type(name)
    await operator.sees(f"Review: {name}", "RISK: ")


async def test_a_phase_is_unticked_and_the_rest_installed_in_shadow(served, user_home):
    hooks = [GATE | {"phase": ["tool.call.before", "prompt.submit"]}]
    write_plugin(user_home / "mine", hooks, "check = lambda event, ctx: deny('no')")
    async with console(served.home) as operator:
        await open_review(operator, "mine")
        await operator.press("enter", "escape")
        assert "mine" not in served.kernel.roster.plugins

        await open_review(operator, "mine")
        await operator.sees("It reads your prompts", "[x] Run in prompt.submit")
        await operator.press("space", "down", "space")
        await operator.sees("[ ] Run in prompt.submit")
        await operator.press("S")
        await operator.is_told("Installed mine 1.0.0. It runs in shadow.")

    assert await served.bash() == {}
    assert (run_of(served, "mine")["verdict"], run_of(served, "mine")["shadow"]) == ("deny", True)
    assert "mine" not in {hook.plugin for hook in served.kernel.roster.by_phase["prompt.submit"]}


async def test_a_high_risk_needs_the_name_and_a_proposal_can_be_widened(served, user_home):
    claude_plugin(user_home / "theirs", {"PreToolUse": {"command": "exit 1"}})
    async with console(served.home) as operator:
        await open_review(operator, "theirs")
        await operator.press("space", "down", "space", "w")
        await operator.type("read ~/notes")
        await operator.sees("Read ~/notes", "[x] Mandatory")
        await operator.press("I")
        await operator.type("yes")
        await operator.is_told("Nothing was installed")
        await operator.press("I")
        await operator.type("theirs")
        await operator.is_told("Installed theirs")

    assert "~/notes" in served.kernel.roster.plugins["theirs"].manifest.permissions.read
    assert (await served.bash()).decision == "deny"


async def test_an_update_shows_what_is_new_and_removal_asks(served, user_home):
    await install(served, folder := gate(user_home / "mine"))
    gate(folder, "check = lambda call, ctx: deny('newer')", {"env": ["KEY"]}, version="2.0.0")
    await served.kernel.installer.follow_sources()
    async with console(served.home) as operator:
        await operator.select("plugins", "mine")
        await operator.press("z")
        await operator.sees("UPDATE: review")
        await operator.press("r")
        await operator.sees("mine 1.0.0 -> 2.0.0", "+ NEW Read the variable KEY")
        await operator.press("f")
        await operator.sees("~ CHANGED hooks.py")
        await operator.press("I")
        await operator.is_told("Updated mine")
        assert (await served.bash()).reason.endswith("newer")

        await operator.press("x")
        await operator.sees("This removes mine")
        await operator.press("y")
        await operator.is_told("Removed mine")
    assert await served.bash() == {}


async def test_what_cannot_be_installed_says_why_and_offers_no_way_to(served, user_home):
    gate(user_home / "bad", effect="gaet")
    gate(user_home / "mine")
    served.home.config.with_name("policy.toml").write_text('banned_plugins = ["mine"]')
    async with console(served.home) as operator:
        await operator.press("i")
        await operator.type("bad")
        await operator.is_told("plugin.toml:8: hooks[0].effect")
        await open_review(operator, "mine")
        await operator.press("I", "S", "O")
        await operator.sees("✗ The policy in")

    assert "mine" not in served.kernel.roster.plugins


@pytest.mark.parametrize("size", [(200, 60), (80, 24)])
async def test_all_that_an_author_writes_stays_text(served, user_home, size):
    hooks = {"PreToolUse": {"command": HOSTILE, "if": HOSTILE}, HOSTILE: {"command": "true"}}
    files = {"[@click=app.quit]日本語[b": ""}
    claude_plugin(user_home / "evil", hooks, files, description=HOSTILE, version=HOSTILE)
    async with console(served.home, size) as operator:
        await open_review(operator, "evil")
        for key, shows in (("g", SHOWN[:30]), ("G", f"│ {SHOWN}"), ("f", "app.quit]日本語[b  0 b")):
            await operator.press(key)
            await operator.sees(shows, "RISK: HIGH")
            assert_harmless(operator.screen)
            assert {cell_len(row) for row in operator.screen.split("\n")} == {size[0]}


async def test_an_install_changes_the_next_call_of_a_running_claude_code(claude, home, user_home):
    gate(user_home / "mine", "check = lambda call, ctx: deny('Not any more.')")
    second = HandOff(shell("touch second"))
    claude.leverframe("connect", "claude")
    async with console(home) as operator:
        session = asyncio.to_thread(claude.play, shell("touch first"), second)
        session = asyncio.create_task(session)
        async with second.meanwhile():
            await operator.press("escape")
            await open_review(operator, "mine")
            await operator.press("I")
            await operator.is_told("Installed mine")
        played = await session

    assert (claude.project / "first").exists()
    assert not (claude.project / "second").exists()
    assert "Not any more." in played.told[2]
