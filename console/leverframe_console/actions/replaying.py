"""Opening a replay, and moving through it."""

import os.path
import time
from dataclasses import replace
from functools import partial

from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.core.ids import short_id
from leverframe.core.status import SessionStatus
from leverframe.journal.reader import Reader
from leverframe_console import wording
from leverframe_console.actions.desk import Actions, Desk
from leverframe_console.dialogs.palette import Offer, Palette
from leverframe_console.dialogs.prompt import Prompt
from leverframe_console.replay.board import ReplayBoard
from leverframe_console.replay.places import PLACES, locate
from leverframe_console.replay.player import Player, opening_view
from leverframe_console.replay.recording import Recording, saved_session
from leverframe_console.source import on_thread

_OFFERED = 200
_SKIP = 0.1


async def choose(desk: Desk) -> None:
    if not (offers := await on_thread(partial(_recent, desk.home))):
        raise LeverframeError("The journal has no session yet.")
    if session := await desk.ask(Palette(desk.view, offers, "Replay a session", "session")):
        await _open(desk, session)


async def replay(desk: Desk, session: SessionStatus) -> None:
    await _open(desk, session["id"])


async def _open(desk: Desk, session: str) -> None:
    """The live console goes on behind a replay, so calls are still held for it."""
    recording, live = Recording(desk.home, session), desk.view
    if isinstance(desk.tracker, Player):
        desk.source = recording
        desk.tracker.load(recording)
        return
    view = opening_view(recording, behind=live, keys=live.keys, user_home=live.user_home)
    board = ReplayBoard(view)
    player = Player(recording, view, board.show_records, board.show_status)
    await desk.app.push_screen(board)
    desk.replay = replace(
        desk, board=board, view=view, source=recording, tracker=player, replay=None
    )
    board.run_worker(player.run())


def _recent(home: Home) -> list[Offer]:
    with Reader.opened(home) as reader:
        sessions = [saved_session(reader, id) for id in reader.sessions(_OFFERED)]
    return [
        Offer(
            each.id,
            "  ".join(
                filter(
                    None,
                    (short_id(each.id), os.path.basename(each.project), each.branch, each.host),
                )
            ),
            f"{wording.counted(each.usage.tool_calls, 'call')}, {each.refused:,} denied",
            f"{wording.age(time.time() - each.seen)} ago",
        )
        for each in sessions
    ]


def _player(desk: Desk) -> Player:
    assert isinstance(desk.tracker, Player)
    return desk.tracker


async def play(desk: Desk) -> None:
    _player(desk).toggle()


async def step(direction: int, desk: Desk) -> None:
    await _player(desk).step(direction)


async def jump(direction: int, desk: Desk) -> None:
    await _player(desk).jump(direction)


async def skip(share: float, desk: Desk) -> None:
    _player(desk).skip(share)


async def change_speed(steps: int, desk: Desk) -> None:
    _player(desk).change_speed(steps)


async def seek(desk: Desk, share: float | None = None) -> None:
    player = _player(desk)
    if share is not None:
        player.seek_share(share)
    elif text := await desk.ask(Prompt(desk.view, "Go to", f"Give {PLACES}.", "go")):
        player.seek(locate(player.recording, text))


ACTIONS: Actions = {
    "app.replay": choose,
    "sessions.replay": replay,
    "replay.play": play,
    "replay.forward": partial(step, 1),
    "replay.back": partial(step, -1),
    "replay.next": partial(jump, 1),
    "replay.previous": partial(jump, -1),
    "replay.seek": seek,
    "replay.skip": partial(skip, _SKIP),
    "replay.rewind": partial(skip, -_SKIP),
    "replay.start": partial(seek, share=0),
    "replay.end": partial(seek, share=1),
    "replay.faster": partial(change_speed, 1),
    "replay.slower": partial(change_speed, -1),
}
