"""Commands that change what is shown, and nothing in the kernel."""

from functools import partial
from typing import Any

from leverframe.core.errors import LeverframeError
from leverframe.core.status import SessionStatus
from leverframe_console import commands
from leverframe_console.actions.desk import Actions, Desk
from leverframe_console.dialogs.prompt import Filter
from leverframe_console.dialogs.reader import Reader, copy
from leverframe_console.feed import intervenes
from leverframe_console.pages import decision, help


async def why(desk: Desk, record: Any) -> None:
    view = desk.view
    detail = await desk.source.call("detail", id=record["id"])
    page = partial(decision.explanation, record, detail, view=view)
    about = (record.get("phase", ""), view.name(record["session"]))
    title = " · ".join(filter(None, (f"{record['kind'].capitalize()} {record['id']}", *about)))
    await desk.ask(Reader(view, title, page, {**record, "detail": detail}))


async def follow(desk: Desk, _: Any) -> None:
    feed = desk.view.feed
    if feed.following:
        feed.hold()
    else:
        feed.follow()
    desk.board.show_records()


async def flip_routine(desk: Desk, _: Any) -> None:
    view = desk.view
    view.feed.shows_routine = not view.feed.shows_routine
    desk.tracker.narrow(view.filter, view.scope)


async def jump(step: int, desk: Desk, _: Any) -> None:
    panel = desk.board.panels["decisions"]
    ahead = range(panel.cursor + step, len(panel.rows) if step > 0 else -1, step)
    found = next((index for index in ahead if intervenes(panel.rows[index])), None)
    if found is None:
        raise LeverframeError(
            f"No {'later' if step > 0 else 'earlier'} intervention is in the list. "
            "The filter -verdict:continue searches the whole journal."
        )
    panel.move(found - panel.cursor)


async def filter_feed(desk: Desk) -> None:
    def narrow(text: str) -> None:
        if text != view.filter:
            desk.tracker.narrow(text, view.scope)

    view, before = desk.view, desk.view.filter
    desk.board.go_to("decisions")
    typed = await desk.ask(Filter(view, narrow))
    narrow(before if typed is None else typed)


async def scope(desk: Desk, session: SessionStatus) -> None:
    view = desk.view
    desk.tracker.narrow(view.filter, "" if view.scope == session["id"] else session["id"])
    await desk.tracker.refresh()


async def back(desk: Desk) -> None:
    view = desk.view
    if desk.board.zoomed:
        await zoom(desk)
    elif view.filter or view.scope:
        desk.tracker.narrow("", view.scope if view.filter else "")
        await desk.tracker.refresh()
    elif view.behind and view.feed.following:
        await desk.app.pop_screen()
    else:
        view.feed.follow()
        desk.board.show_records()


async def zoom(desk: Desk) -> None:
    desk.board.zoomed = not desk.board.zoomed
    desk.board.arrange_panels()


async def go_to(place: str, desk: Desk) -> None:
    desk.board.go_to(place)


async def cycle(step: int, desk: Desk) -> None:
    desk.board.cycle(step)


async def copy_row(desk: Desk) -> None:
    if (row := desk.board.current.selected) is None:
        raise LeverframeError("Nothing is selected.")
    copy(desk.board, row)


async def flip_theme(desk: Desk) -> None:
    desk.app.theme = "light" if desk.app.current_theme.dark else "dark"


async def show_help(desk: Desk) -> None:
    await desk.ask(
        Reader(desk.view, "Keys", partial(help.keys, desk.view, desk.board.current.place))
    )


ACTIONS: Actions = {
    "decisions.why": why,
    "decisions.follow": follow,
    "decisions.routine": flip_routine,
    "decisions.next": partial(jump, 1),
    "decisions.previous": partial(jump, -1),
    "sessions.scope": scope,
    "app.filter": filter_feed,
    "app.back": back,
    "app.zoom": zoom,
    "app.copy": copy_row,
    "app.theme": flip_theme,
    "app.help": show_help,
    "app.next_panel": partial(cycle, 1),
    "app.previous_panel": partial(cycle, -1),
    **{f"app.{place}": partial(go_to, place) for place in commands.PANELS},
}
