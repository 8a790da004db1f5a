"""The keys as they are mapped now, those of the focused panel first."""

from leverframe.core.query import FIELDS
from leverframe_console import commands
from leverframe_console.pages.layout import Rows, heading
from leverframe_console.text import fitted, plain, wrapped
from leverframe_console.view import View

FILTER_HELP = (
    f'Words, "a phrase", or {" ".join(f"{name}:" for name in FIELDS)} and a value. '
    "A leading - negates."
)
_PLACES = {
    "app": "Anywhere",
    "list": "Moving",
    "replay": "In a replay",
    "request": "In a request",
    "review": "In a plugin's review",
    "hooks": "In a list of hooks",
    "scores": "In the scorecards",
    "marks": "In the list of marks",
    "page": "In a page",
}
_KEY_WIDTH, _ID_WIDTH = 14, 20


def keys(view: View, focused: str, width: int) -> Rows:
    shows_ids = width >= 90
    room = width - _KEY_WIDTH - _ID_WIDTH * shows_ids
    first = "replay" if view.playhead else focused
    for place in dict.fromkeys((first, focused, "app", "list", *commands.PANELS, *_PLACES)):
        listed = [each for each in commands.at(place) if each.in_replay or not view.playhead]
        if listed:
            yield from list(heading(_PLACES.get(place, place.capitalize())))[place == first :]
        for command in listed:
            style = "dim" if view.read_only and command.shell else ""
            label = plain((" ".join(view.keys.labels(command.id)), style or "bold"))
            for index, row in enumerate(wrapped(room, (command.title, style))):
                id = plain((command.id if shows_ids and not index else "", "dim"))
                yield fitted(plain() if index else label, _KEY_WIDTH) + fitted(row, room) + id
    yield from heading("Filters")
    yield from wrapped(width, FILTER_HELP)


def things_to_try(view: View) -> str:
    """The demo's opening words."""
    tour = (
        ("app.review", "answer a call that waits for you"),
        ("decisions.why", "see why a decision was made"),
        ("app.plugins", "switch shell-gate off, and watch the agents"),
        ("app.install", "review a plugin before it is installed"),
    )
    return "\n".join(f"{view.keys.label(id):7}{text}" for id, text in tour)
