"""Every command of the console. Keys, hints, help, the palette and the docs all read this table.

A command's id is `place.name`. Its place is a panel, `app` for all of them, `list` for whatever
scrolls, `replay` for all panels of a replay, or a dialog.
"""

import string
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from textual.binding import Binding, BindingType
from textual.keys import KEY_ALIASES, Keys, format_key

PANELS = (
    "sessions",
    "approvals",
    "breakers",
    "decisions",
    "phases",
    "plugins",
    "grants",
    "alerts",
    "switches",
)
"""In the order of their number keys."""
_OWN_ACTIONS = ("list", "page", "request", "review", "scores", "marks")


@dataclass(frozen=True)
class Command:
    id: str
    keys: str
    title: str
    hint: str = ""
    """Its word in the bottom line. Without one it is only in the help and the palette."""
    shell: str = ""
    """The same on the command line. A read-only console refuses every command that has one."""

    @property
    def place(self) -> str:
        return self.id.partition(".")[0]

    @property
    def in_replay(self) -> bool:
        return not self.shell and self.id not in _LIVE_ONLY

    @property
    def action(self) -> str:
        """A list or a dialog has an `action_NAME` for what concerns it alone."""
        place, _, name = self.id.partition(".")
        return name if place in _OWN_ACTIONS else f"app.command('{self.id}')"


# They change nothing themselves, but lead to a control, or need more than the records hold.
_LIVE_ONLY = frozenset(
    {
        "sessions.scope",
        "sessions.replay",
        "approvals.open",
        "breakers.show",
        "decisions.follow",
        "decisions.previous",
        "decisions.next",
        "phases.hooks",
        "plugins.hooks",
        "app.review",
        "app.scorecards",
        "app.marks",
        *(f"scores.{name}" for name in ("decisions", "span", "plugin", "host", "imported", "copy")),
        "request.next",
        "request.raw",
        "review.tick",
        "review.widen",
        "review.files",
    }
)
_SWITCH = "disable, enable"
_INSTALL = "plugin install SOURCE"
_TABLE = (
    Command("sessions.scope", "enter", "Narrow the console to this session, or widen it", "narrow"),
    Command("sessions.pause", "p", "Pause the session: hold its next call", "pause", "pause S"),
    Command(
        "sessions.resume", "r", "Resume the session, or release an abort", "resume", "resume S"
    ),
    Command("sessions.say", "m", "Send the agent a message", "message", "say S TEXT"),
    Command("sessions.abort", "x", "Abort the session", "abort", "abort S"),
    Command("sessions.replay", "v", "Replay the session", "replay"),
    Command("approvals.open", "enter", "Review the request", "review"),
    Command("approvals.deny", "d", "Deny the request", "deny", "deny ID"),
    Command("breakers.try", "t", "Give the hook a trial now", "try now", "breaker try HOOK"),
    Command("breakers.reset", "r", "Reset the breaker", "reset", "breaker reset HOOK"),
    Command("breakers.open", "o", "Force the breaker open", "force open", "breaker open HOOK"),
    Command("breakers.show", "enter", "Show the last error"),
    Command("decisions.why", "enter", "Why did it do that?", "why"),
    Command("decisions.follow", "f", "Follow the newest decision, or hold the list", "follow"),
    Command("decisions.previous", "N", "Go to the previous intervention", "prev flagged"),
    Command("decisions.next", "n", "Go to the next intervention"),
    Command("decisions.routine", "v", "Show or hide routine results and turns", "all events"),
    Command(
        "decisions.retry",
        "r",
        "Allow this denied call once, on its retry",
        "allow retry",
        "retry ID",
    ),
    Command("decisions.mark", "m", "Mark it as a false alarm or a miss", "mark", "mark ID KIND"),
    Command("phases.toggle", "space", "Switch the phase off or on", "on/off", _SWITCH),
    Command("phases.switch", "s", "Switch the phase: shadow, scope, time", "switch…", _SWITCH),
    Command("phases.hooks", "enter", "Show the phase's chain, and switch its hooks", "chain"),
    Command("plugins.toggle", "space", "Switch the plugin off or on", "on/off", _SWITCH),
    Command("plugins.switch", "s", "Switch the plugin: shadow, scope, time", "switch…", _SWITCH),
    Command("plugins.hooks", "enter", "Show the manifest, and switch its hooks", "manifest"),
    Command("plugins.update", "r", "Review the plugin's update", "update", "plugin update NAME"),
    Command("plugins.remove", "x", "Uninstall the plugin", "remove", "plugin remove NAME"),
    Command("grants.revoke", "x", "Revoke the grant", "revoke", "revoke ID"),
    Command("alerts.show", "enter", "Read the whole alert", "read"),
    Command("alerts.acknowledge", "x", "Acknowledge the alert", "acknowledge", "acknowledge KEY"),
    Command("switches.restore", "space", "Switch this back on", "back on", "enable"),
    Command("app.review", "w", "Review the most urgent waiting request"),
    Command("app.filter", "slash", "Filter the whole journal", "filter"),
    Command("app.back", "escape", "Go back: clear the zoom, the filter, then the session"),
    Command("app.undo", "u", "Undo the last switch", "", "undo"),
    Command("app.switch_all", "S", "Switch everything: off, shadow or on", "", "disable --all"),
    Command("app.abort_all", "X", "Abort all sessions", "", "abort --all"),
    Command("app.connect", "C", "Connect a host", "", "connect HOST"),
    Command("app.install", "i", "Review and install a plugin", "", "plugin install SOURCE"),
    Command("app.start", "K", "Start the kernel", "", "start"),
    Command("app.replay", "R", "Replay a past session"),
    Command("app.copy", "y", "Copy the selected row as JSON"),
    Command("app.zoom", "z", "Zoom the panel", "zoom"),
    Command("app.theme", "T", "Change between the light and the dark theme"),
    *(Command(f"app.{name}", str(n), f"Go to {name}") for n, name in enumerate(PANELS, 1)),
    Command("app.scorecards", "0", "Show the scorecards: is each hook helping?", "scores"),
    Command("app.marks", "M", "List the marked decisions"),
    Command("app.next_panel", "tab", "Go to the next panel"),
    Command("app.previous_panel", "shift+tab", "Go to the previous panel"),
    Command("app.palette", "colon,ctrl+p", "Search the commands", "commands"),
    Command("app.help", "question_mark", "Show the keys", "help"),
    Command("app.quit", "q,ctrl+c", "Quit", "quit"),
    Command("replay.play", "space", "Play or pause", "play"),
    Command("replay.back", "left,h", "Step back", "back"),
    Command("replay.forward", "right,l", "Step forward", "step"),
    Command("replay.next", "n", "Jump to the next decision that changed the path", "next change"),
    Command("replay.previous", "N", "Jump to the previous decision that changed the path"),
    Command("replay.seek", "t", "Go to a time, a share of the session or a record", "go to"),
    Command("replay.faster", "plus,equals_sign", "Play faster", "faster"),
    Command("replay.slower", "minus", "Play slower"),
    Command("replay.rewind", "left_square_bracket", "Go back a tenth of the session"),
    Command("replay.skip", "right_square_bracket", "Go on a tenth of the session"),
    Command("replay.start", "left_curly_bracket", "Go to the start of the session"),
    Command("replay.end", "right_curly_bracket", "Go to the end of the session"),
    Command("list.down", "j,down", "Move down"),
    Command("list.up", "k,up", "Move up"),
    Command("list.page_down", "pagedown,ctrl+d", "Move down a page"),
    Command("list.page_up", "pageup,ctrl+u", "Move up a page"),
    Command("list.first", "g,home", "Move to the top"),
    Command("list.last", "G,end", "Move to the end"),
    Command("request.deny", "d", "Deny", "deny", "deny ID"),
    Command(
        "request.message", "m", "Deny with a message", "deny with a message", "deny ID -m TEXT"
    ),
    Command("request.once", "a", "Allow once", "allow once", "approve ID"),
    Command(
        "request.session",
        "s",
        "Allow this rule and target for this session",
        "allow for this session",
        "approve ID --scope session",
    ),
    Command(
        "request.always",
        "r",
        "Always allow this rule and target in this repository",
        "always in this repo",
        "approve ID --scope always",
    ),
    Command("request.next", "n", "Leave it, and show the next request", "next"),
    Command("request.raw", "v", "Show the raw event", "raw"),
    Command("review.on", "I", "Install it, or accept its update", "install", _INSTALL),
    Command("review.shadow", "S", "Install it in shadow", "in shadow", f"{_INSTALL} --shadow"),
    Command("review.off", "O", "Install it switched off", "switched off", f"{_INSTALL} --off"),
    Command("review.tick", "space", "Tick or untick a phase or an option", "tick"),
    Command("review.widen", "w", "Allow it a further path or variable", "allow more"),
    Command("review.try", "t", "Try it on your last calls, confined", "try on history"),
    Command("review.files", "f", "Show its files, or the summary again", "files"),
    Command("page.copy", "y", "Copy what the page shows as JSON", "copy"),
    Command("scores.decisions", "enter", "List the decisions behind this row", "decisions"),
    Command("scores.span", "t", "Count the last hour, day or week, or all time", "time"),
    Command("scores.plugin", "p", "Show only this plugin, or all again", "plugin"),
    Command("scores.host", "h", "Count one host's sessions, or all again", "host"),
    Command("scores.imported", "i", "Count the imported sessions, or the live ones", "imported"),
    Command("scores.copy", "y", "Copy the scorecard as JSON"),
    Command("marks.unmark", "x", "Take the mark off", "unmark", "unmark ID"),
    Command("hooks.toggle", "space", "Switch the hook off or on", "on/off", _SWITCH),
    Command("hooks.switch", "s", "Switch the hook: shadow, scope, time", "switch…", _SWITCH),
)
COMMANDS: Mapping[str, Command] = {command.id: command for command in _TABLE}

_BOARD = {"app", *PANELS}
_NAMED_KEYS = {*(key.value for key in Keys), *KEY_ALIASES}


def at(place: str) -> list[Command]:
    return [command for command in _TABLE if command.place == place]


def bindings(place: str) -> list[BindingType]:
    """They have priority, so that each key is dealt with before the next is routed.

    What is typed just after `/` then belongs to the filter, however fast it comes.
    """
    return [Binding(each.keys, each.action, id=each.id, priority=True) for each in at(place)]


class Keymap:
    """The table's keys under the user's `[console.keys]`. A wrong entry changes nothing."""

    def __init__(self, wanted: Mapping[str, str]) -> None:
        self.changed = {id: keys.replace(" ", "") for id, keys in wanted.items()}
        self.problems: list[str] = []
        while problem := next(self._problems(), None):
            del self.changed[problem[0]]
            self.problems.append(f"console.keys: {problem[1]}")

    def labels(self, id: str) -> list[str]:
        return [_label(key) for key in self.changed.get(id, COMMANDS[id].keys).split(",")]

    def label(self, id: str) -> str:
        return self.labels(id)[0]

    def _problems(self) -> Iterator[tuple[str, str]]:
        for id, keys in self.changed.items():
            if id not in COMMANDS:
                yield id, f"There is no command `{id}`. The help screen shows each one's id."
            elif wrong := [key for key in keys.split(",") if not _is_key(key)]:
                yield id, f"`{wrong[0]}` is not a key. Write one such as x, space or ctrl+k."
        for id in self.changed:
            for other in _TABLE:
                shared = set(self.labels(id)) & set(self.labels(other.id))
                if shared and other.id != id and _meet(COMMANDS[id], other):
                    yield id, f"`{min(shared)}` for {id} is taken by {other.id}. Move that too."


def _meet(one: Command, other: Command) -> bool:
    """Whether the keys of two commands are ever live together."""
    both = {one.place, other.place}
    if "replay" in both and both <= {"replay", *_BOARD}:
        return one.in_replay and other.in_replay
    return (
        len(both) == 1
        or "list" in both
        or ("app" in both and both <= _BOARD)
        or both == {"page", "request"}
    )


def _is_key(key: str) -> bool:
    *modifiers, name = key.split("+") if len(key) > 1 else (key,)
    known = len(name) == 1 or name in _NAMED_KEYS or format_key(name) in set(string.punctuation)
    return known and set(modifiers) <= {"ctrl", "shift", "alt", "super"}


def _label(key: str) -> str:
    return key if key in ("enter", "up", "down") else format_key(key)
