"""How it looks. After `pytest --snapshot-update`, look at each picture before you commit it."""

import pytest

from leverframe_console.app import Console
from leverframe_console.view import View
from tests.console.recording import STATUS, Recording
from tests.support.bench import until

LARGE, SMALL = (120, 36), (80, 24)
SCENES = {
    "board-120x36": (LARGE, ""),
    "board-80x24": (SMALL, ""),
    "board-60x16": ((60, 16), "1"),
    "light-120x36": (LARGE, "T6"),
    "request-120x36": (LARGE, "w"),
    "request-80x24": (SMALL, "w"),
    "why-120x36": (LARGE, "\n"),
    "why-80x24": (SMALL, "\n"),
    "switch-80x24": (SMALL, "6s"),
    "palette-80x24": (SMALL, "1:abort"),
}


@pytest.mark.parametrize("scene", SCENES)
def test_scene(snap_compare, home, scene):
    size, keys = SCENES[scene]
    app = Console(Recording(), View(STATUS, user_home="/home/dev"), home)

    async def stage(pilot):
        await until(lambda: app.tracker.attached)
        await app.tracker.refresh()
        await pilot.press(*("enter" if key == "\n" else key for key in keys))
        await app.desk.take_turn()
        await until(lambda: getattr(app.screen, "armed", True))
        await pilot.pause()

    assert snap_compare(app, terminal_size=size, run_before=stage)
