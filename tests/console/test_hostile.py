"""One hostile string goes through every panel, dialog, toast and command."""

import asyncio
import unicodedata

import pytest
from rich.cells import cell_len
from textual import events

from leverframe import annotate, ask, modify
from leverframe_console.attention import Attention
from leverframe_console.commands import PANELS
from leverframe_console.text import wrapped
from tests.console.rig import console
from tests.support.bench import hook, until
from tests.support.process import leverframe

HOSTILE = "[/x][@click=app.quit]\x1b]0;t\x1b\\\x9b2J\u202e\r日本語[b\\"
SHOWN = r"[/x][@click=app.quit]\x1b]0;t\x1b\\x9b2J\u202e\r日本語[b" + "\\"
SESSION = "[/x][@click=app.quit]日本語[b\\"
"""The kernel refuses a session's id with control characters in it."""


def assert_harmless(text):
    assert not [c for c in text if c != "\n" and unicodedata.category(c) in ("Cc", "Cf", "Cs")]


@pytest.fixture
async def poisoned(served, user_home):
    """The string is a session's project and command, and all that a plugin can say."""

    def rewrite(call, ctx):
        return modify(HOSTILE, rule=HOSTILE, command=call.command + "!") | annotate(badge=HOSTILE)

    def fail(call, ctx):
        raise RuntimeError(HOSTILE)

    def question(call, ctx):
        return ask(HOSTILE, rule=HOSTILE)

    hooks = (hook(rewrite, "transform"), hook(fail, "transform"), hook(question, mandatory=True))
    await served.plugin("evil", *hooks, description=HOSTILE, version=HOSTILE)
    (project := user_home / HOSTILE.replace("/", "")).mkdir()
    served.fields = {"session": SESSION, "cwd": project}
    await served.bash(HOSTILE, **served.fields)
    await served.controls.allow_retry(served.last["id"])
    await served.controls.switch("off", "guard", session=SESSION, confirmed=True)
    served.kernel.recorder.alert(HOSTILE, HOSTILE, SESSION)
    return served


@pytest.mark.parametrize("size", [(200, 50), (80, 24)])
async def test_the_console_shows_it_as_text(poisoned, hold, size):
    async def check(*keys, shows=""):
        await operator.press(*keys)
        await operator.sees(shows)
        assert_harmless(operator.screen)
        assert {cell_len(row) for row in operator.screen.split("\n")} == {size[0]}

    async with console(poisoned.home, size) as operator:
        hold(f"{HOSTILE} 2", **poisoned.fields)
        await operator.review()
        await check(shows=SHOWN)
        await operator.sees("hidden characters", "U+009B")
        await check("v")
        await check("m", shows=SHOWN)
        await check("escape")
        await operator.select("sessions", SESSION)
        await check("x", shows="Abort [x]")
        await check("escape", "m", shows="Message to [x]")
        operator.app.post_message(events.Paste(HOSTILE))
        await check(shows="[/x][@click")
        await check("enter", shows="gets this at its next step")
        await operator.is_told("[/x][@click=app.quit]")
        await operator.select("plugins", "evil")
        await check("space", shows=SHOWN)
        await check("escape", "enter", shows=SHOWN)
        await check("s")
        await check("escape", "escape", ":")
        await check("escape", "q", shows="Still unprotected")
        await check("escape")
        await operator.select_decision(f"{HOSTILE}!")
        await check("r", shows=SHOWN)
        await check("escape", "enter", shows=SHOWN)
        await check("G")
        await check("escape", "8", "enter", shows=SHOWN)
        await check("escape", "3", "enter", shows="RuntimeError")
        await check("escape", "1", "enter", shows="only [x]" if size[0] > 100 else "")
        for number in range(len(PANELS)):
            await check(str(number + 1))
        await check("/")

        written = []
        Attention(written.append).update(operator.view)
        title, notice = written
        assert title.endswith("\x1b]2;(1) Leverframe\x1b\\")
        assert_harmless(notice.removeprefix("\a\x1b]9;").removesuffix("\x1b\\"))


async def test_the_command_line_prints_it_as_text(poisoned, hold):
    decision = poisoned.last["id"]
    with poisoned.kernel.holds.console():
        hold(f"{HOSTILE} 2", **poisoned.fields)
        (request,) = await until(lambda: poisoned.kernel.holds.pending)
        listings = ("sessions", "approvals", "grants", "breakers", "alerts", "status", "switches")
        commands = [
            *([name] for name in listings),
            ["plugin", "list"],
            ["log", "--all"],
            ["why", decision],
            ["why", request.id],
            ["say", SESSION, HOSTILE],
            ["pause", f"{HOSTILE}?"],
            ["disable", "--plugin", "evil"],
            ["check", HOSTILE],
        ]
        for command in commands:
            done = await asyncio.to_thread(leverframe, *command, status=None)
            assert_harmless(done.stdout + done.stderr)
            expected = {"switches": SESSION[:8], "sessions": SHOWN.replace("/", "")}
            assert expected.get(command[0], SHOWN) in done.stdout + done.stderr


@pytest.mark.parametrize("text", [HOSTILE * 300, "x" * 5000, "a b " * 1500, "日" * 2500])
def test_wrapping_fits_the_width_and_loses_nothing(text):
    rows = list(wrapped(37, text))

    assert max(row.cell_len for row in rows) <= 37
    shown = "".join(row.plain for row in rows)
    assert shown.replace(" ", "") == text.replace(HOSTILE, SHOWN).replace(" ", "")
