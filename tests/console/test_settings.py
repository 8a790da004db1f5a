import json

import pytest

from leverframe.client import launch
from leverframe.client.control import Control
from leverframe_console.actions.dispatch import ACTIONS
from leverframe_console.cli.parser import build
from leverframe_console.commands import COMMANDS, Keymap
from tests.console.rig import console
from tests.support.bench import until


def test_every_command_has_an_action_and_no_default_keys_collide():
    assert {id for id, command in COMMANDS.items() if id in command.action} == set(ACTIONS)
    assert Keymap({id: command.keys for id, command in COMMANDS.items()}).problems == []


def test_every_command_that_changes_something_is_on_the_command_line():
    usage = build().format_help()
    for command in COMMANDS.values():
        if command.shell:
            assert f"\n    {command.shell.split()[0].rstrip(',')}" in usage


@pytest.mark.parametrize(
    ("wanted", "problem"),
    [
        ({"sessions.paws": "P"}, "no command `sessions.paws`"),
        ({"sessions.pause": "banana"}, "`banana` is not a key"),
        ({"sessions.pause": ""}, "is not a key"),
        ({"sessions.abort": "j"}, "taken by list.down"),
        ({"sessions.abort": "/"}, "taken by app.filter"),
        ({"request.once": "d"}, "taken by request.deny"),
    ],
)
def test_a_wrong_key_is_named_and_changes_nothing(wanted, problem):
    keys = Keymap(wanted)

    assert keys.changed == {}
    assert problem in keys.problems[0]


async def test_keys_and_theme_follow_the_settings_and_survive_a_broken_edit(served):
    async with console(served.home) as operator:
        await served.configure(
            '[console]\ntheme = "light"\n[console.keys]\n'
            '"sessions.pause" = "r"\n"sessions.resume" = "p, ctrl+r"'
        )
        await operator.press("1")
        await operator.sees("r pause", "p resume")
        served.home.config.write_text("[console")
        await operator.app.tracker.refresh()
        await operator.press("r")
        await operator.sees("PAUSED")
        await operator.press("ctrl+r")
        await operator.sees("running")

        assert operator.app.theme == "light"


async def test_every_theme_can_be_drawn_and_an_unknown_one_is_named(served):
    await served.configure('[console]\ntheme = "sepia"')
    async with console(served.home, size=(60, 16)) as operator:
        await operator.is_told("no theme `sepia`")
        await operator.press(":")
        await operator.type("theme: ansi-light")
        assert operator.app.theme == "ansi-light"
        for theme in operator.app.available_themes:
            operator.app.theme = theme
        await operator.press("T")
        await operator.sees("ENFORCING")


@pytest.mark.parametrize(("steps", "mode"), [(1, "on"), (2, "shadow")])
async def test_a_first_start_offers_to_connect_an_installed_host(home, user_home, steps, mode):
    launch.start(home)
    async with console(home) as operator:
        await operator.sees("Found: Claude Code")
        await operator.press(*["down"] * steps, "enter")
        await operator.is_told("Connected")

    assert "PreToolUse" in json.loads((user_home / ".claude/settings.json").read_text())["hooks"]
    assert {phase["mode"] for phase in Control(home).call("status")["phases"]} == {mode}


async def test_a_first_start_offers_the_demo_and_touches_no_settings_unasked(home, user_home):
    launch.start(home)
    async with console(home) as operator:
        await operator.sees("▌See the demo")
        await operator.press("enter")
        await until(lambda: operator.app.return_value)

    assert not (user_home / ".claude").exists()
