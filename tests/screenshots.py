"""Regenerates screenshots/ from the real console over the demo: `make screenshots`."""

import asyncio
import os
import re
from pathlib import Path

from leverframe.client.control import Control
from leverframe_console.app import Console
from leverframe_console.demo import home_in, open_stage
from leverframe_console.source import KernelSource
from leverframe_console.view import View
from tests.support.bench import until

FOLDER = Path(__file__).parents[1] / "screenshots"
LARGE, SMALL = (136, 45), (80, 24)


def save(app, name):
    svg = app.export_screenshot(title="leverframe demo")
    # Opening a picture should fetch nothing.
    svg = re.sub(r"\s*@font-face\s*{.*?}", "", svg, flags=re.DOTALL)
    fonts = "Fira Code, DejaVu Sans Mono, Menlo, Consolas, monospace"
    svg = svg.replace("Fira Code, monospace;", f"{fonts}; font-variant-ligatures: none;")
    (FOLDER / f"{name}.svg").write_text(svg)
    print(f"screenshots/{name}.svg")


async def tour(app, pilot):
    view = app.view

    async def shoot(name, *keys):
        await pilot.press(*keys)
        await pilot.pause(0.7)
        save(app, name)
        while app.screen is not app.board:
            await pilot.press("escape")

    def select(wanted, place="decisions"):
        app.board.go_to(place)
        panel = app.board.current
        panel.move(max(n for n, row in enumerate(panel.rows) if wanted(row)) - panel.cursor)

    await until(lambda: len(view.queue) >= 2 and view.doing(view.live[0]))
    app.clear_notifications()
    select(lambda row: row.get("verdict") == "deny")
    await shoot("console")
    await shoot("light", "T")
    await pilot.press("T")
    await pilot.resize_terminal(*SMALL)
    await shoot("small")
    await pilot.resize_terminal(*LARGE)
    select(lambda row: row.get("verdict") == "modify" and row["subject"].startswith("pytest"))
    await shoot("why", "enter")
    await shoot("approval", "2", "down", "enter")
    select(lambda row: row["name"] == "shell-gate", "plugins")
    await shoot("switch", "space")
    select(lambda row: row["name"] == "team-webhook", "plugins")
    await shoot("manifest", "enter")
    await shoot("scorecards", "0")
    await shoot("palette", "1", "colon")
    select(lambda row: row["refused"], "sessions")
    await shoot("replay", "v", "n", "n", "n")


async def main():
    os.environ.pop("NO_COLOR", None)
    FOLDER.mkdir(exist_ok=True)
    with open_stage() as stage:
        user_home = stage.wait()
        control = Control(home := home_in(user_home))
        view = View(control.call("status"), demo=True, user_home=str(user_home))
        app = Console(KernelSource(control, attends=True), view, home)
        async with app.run_test(size=LARGE) as pilot:
            await tour(app, pilot)


if __name__ == "__main__":
    asyncio.run(main())
