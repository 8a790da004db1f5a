"""`replay`. It reads the journal itself, and neither needs nor starts a kernel."""

from argparse import Namespace
from typing import TYPE_CHECKING

from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.journal.reader import Reader
from leverframe_console.cli import screen

if TYPE_CHECKING:
    from leverframe_console.app import Console


def replay(home: Home, arguments: Namespace) -> int:
    with Reader.opened(home) as reader:
        named = arguments.session is not None
        sessions = [reader.find_session(arguments.session)] if named else reader.sessions(1)
    if not sessions:
        raise LeverframeError("The journal has no session yet.")
    screen.require_terminal()
    screen.load_app()
    app = replay_console(home, sessions[0], arguments.at)
    app.first_command = "" if named else "app.replay"
    return screen.run(app, arguments)[0]


def replay_console(home: Home, session: str, at: str = "start") -> "Console":
    from leverframe_console.app import Console
    from leverframe_console.replay.board import ReplayBoard
    from leverframe_console.replay.places import locate
    from leverframe_console.replay.player import Player, opening_view
    from leverframe_console.replay.recording import Recording

    recording = Recording(home, session)
    view = opening_view(recording, locate(recording, at))
    return Console(recording, view, home, board=ReplayBoard, tracker=Player)
