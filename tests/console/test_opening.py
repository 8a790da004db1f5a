"""Keys that are typed before the console has painted."""

import asyncio

from textual import events

from leverframe_console.app import Console
from leverframe_console.panels.board import Board
from tests.console.rig import console
from tests.support.bench import until


async def test_early_keys_wait_for_the_first_paint_and_none_is_lost(served, monkeypatch):
    lay_out, screens = Board._refresh_layout, []

    def type_ahead(app):
        for key, character in (("slash", "/"), ("l", "l"), ("s", "s")):
            app.post_message(events.Key(key, character))

    def lay_out_late(board, *arguments, **options):
        def now():
            screens.append(len(board.app.screen_stack))
            lay_out(board, *arguments, **options)

        if screens:
            now()
        else:
            asyncio.get_running_loop().call_later(0.2, now)

    monkeypatch.setattr(Console, "on_load", type_ahead, raising=False)
    monkeypatch.setattr(Board, "_refresh_layout", lay_out_late)
    await served.bash("ls")
    async with console(served.home) as operator:
        await until(lambda: operator.view.filter == "ls")
        await operator.sees("Filter the journal", "ENFORCING", "PROJECT", "$ ls")

    assert screens[0] == 1
