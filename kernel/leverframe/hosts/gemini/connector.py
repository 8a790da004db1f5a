"""Gemini CLI, as the command line sees it."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from leverframe.client.home import Home
from leverframe.hosts.connecting import CommandConnector
from leverframe.hosts.connector import Finding
from leverframe.hosts.gemini.blockers import NAME, blockers, user_settings
from leverframe.hosts.gemini.events import EVENTS, PROFILE
from leverframe.hosts.handlers import Handler, strict_command
from leverframe.hosts.hookfile import HookFile

# Gemini CLI runs the tool when its own time is up, so the client must always give up first.
_PATIENT_MS, _BRIEF_MS = 86_400_000, 10_000
# Gemini CLI pastes a value over each `$NAME` in its settings, even one from a project's `.env`. So
# that no such file can rewrite an entry, they hold none.
_HINTS = '"run=$(printenv LEVERFRAME_RUN)" "pid=$((PPID))"'
# No payload says whether a person is there. Its screen puts the terminal in raw mode, and so does
# a run with -p, to watch for Ctrl-C.
_PRESENCE = (
    '"interactive=$( (stty -a </dev/tty | grep -q -e -icanon && ! ps -ww -o args= -p $((PPID)) '
    "| grep -Eq ' (-p|--prompt)([ =]|$)') 2>/dev/null && echo yes || echo no)\""
)
_GONE = (
    "Leverframe is connected to Gemini CLI, but its install or state folder is gone. Reinstall it "
    "and run: leverframe connect gemini. Or remove every hook that mentions leverframe from "
    "~/.gemini/settings.json."
)


class GeminiConnector(CommandConnector):
    name, title, events = "gemini", PROFILE.title, EVENTS

    def hook_file(self) -> HookFile:
        return HookFile(self.name, user_settings(), EVENTS, takes_comments=True)

    def handlers(self, home: Home) -> dict[str, Handler]:
        entries = {}
        for name, event in EVENTS.items():
            hints = f"{_HINTS} {_PRESENCE}" if name == "BeforeAgent" else _HINTS
            command = strict_command(home, self.name, name, event, hints, _GONE)
            entries[name] = {
                "name": NAME,
                "type": "command",
                "command": command.replace('"$leverframe"', shlex.quote(str(home.launcher))),
                "timeout": _PATIENT_MS if event.can else _BRIEF_MS,
            }
        return entries

    def shell(self) -> str:
        return "bash"

    def activity(self) -> Iterator[Finding]:
        return (Finding("fail", "Gemini settings", problem) for problem in blockers(Path.cwd()))

    def connect(self, home: Home) -> Iterator[Finding]:
        yield from super().connect(home)
        yield from self.activity()

    def command_line(self, home: Home, arguments: list[str], scratch: Path) -> list[str]:
        program = self.program()
        advice = "Gemini CLI has no way to take hooks for one session."
        self.require_supervision(home, self.activity(), advice)
        return [program, *arguments]
