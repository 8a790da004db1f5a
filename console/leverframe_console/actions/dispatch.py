"""From a command's id, by its key or through the palette, to its action."""

from collections.abc import Iterator

from leverframe.core.errors import LeverframeError
from leverframe_console import commands
from leverframe_console.actions import (
    approvals,
    health,
    hosts,
    looking,
    plugins,
    replaying,
    scoring,
    steering,
    switching,
)
from leverframe_console.actions.desk import Actions, Desk
from leverframe_console.dialogs.hooks import Hooks
from leverframe_console.dialogs.palette import Offer, Palette

_THEME = "theme:"


async def perform(desk: Desk, id: str, *arguments: object) -> None:
    command, screen = commands.COMMANDS[id], desk.app.screen
    if not desk.view.offers(command):
        raise LeverframeError(
            "A replay only shows what happened."
            if desk.view.playhead
            else "This console is read-only."
        )
    if command.place in ("app", "replay"):
        await ACTIONS[id](desk, *arguments)
        return
    table = screen.list if isinstance(screen, Hooks) else desk.board.panels[command.place]
    if table.selected is not None:
        await ACTIONS[id](desk, table.selected)


async def palette(desk: Desk) -> None:
    themes = (Offer(_THEME + name, f"Theme: {name}") for name in sorted(desk.app.available_themes))
    chosen = await desk.ask(Palette(desk.view, [*_offers(desk), *themes]))
    if chosen and chosen.startswith(_THEME):
        desk.app.theme = chosen.removeprefix(_THEME)
    elif chosen:
        await perform(desk, chosen)


def _offers(desk: Desk) -> Iterator[Offer]:
    """The focused panel's first. A panel's command names the row that it would act on."""
    view, board = desk.view, desk.board
    for place in dict.fromkeys(("replay", board.current.place, "app", *commands.PANELS)):
        subject = ""
        if panel := board.panels.get(place):
            panel.update()
            if panel.selected is None:
                continue
            subject = panel.preview_title(panel.selected)
        for command in commands.at(place):
            if command.id != "app.palette" and view.offers(command):
                yield Offer(command.id, command.title, subject, view.keys.label(command.id))


ACTIONS: Actions = {
    **approvals.ACTIONS,
    **health.ACTIONS,
    **hosts.ACTIONS,
    **looking.ACTIONS,
    **plugins.ACTIONS,
    **replaying.ACTIONS,
    **scoring.ACTIONS,
    **steering.ACTIONS,
    **switching.ACTIONS,
    "app.palette": palette,
}
"""By command id. Each takes the desk; that of a list takes the selected row as well."""
