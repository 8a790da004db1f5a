"""Codex, as the command line sees it."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.hosts.codex import trust
from leverframe.hosts.codex.events import EVENTS, PROFILE
from leverframe.hosts.codex.options import folder_in, setting, settings_in
from leverframe.hosts.connecting import CommandConnector
from leverframe.hosts.connector import Finding
from leverframe.hosts.handlers import WAITING, Handler, strict_command
from leverframe.hosts.hookfile import HookFile

_PATIENT_S, _BRIEF_S = 900, 10
# Codex warns of a longer timeout on these.
_HURRIED_S = {"SessionEnd": 3, "Interrupt": 3}
_HINTS = '"run=$LEVERFRAME_RUN" "pid=$PPID"'
_GONE = (
    "Leverframe is connected to Codex, but its install or state folder is gone. Reinstall it and "
    "run: leverframe connect codex. Or remove every hook that mentions leverframe from "
    "~/.codex/hooks.json."
)
_BYPASS = "--dangerously-bypass-hook-trust"
_ELSEWHERE = ("--remote", "--cloud", "--ignore-user-config")


class CodexConnector(CommandConnector):
    name, title, events = "codex", PROFILE.title, EVENTS

    def hook_file(self) -> HookFile:
        folder = os.environ.get("CODEX_HOME") or Path.home() / ".codex"
        return HookFile(self.name, Path(os.path.abspath(folder), "hooks.json"), EVENTS)

    def handlers(self, home: Home) -> dict[str, Handler]:
        """Codex drops its trust in an entry that changes in any way."""
        entries = {}
        for name, event in EVENTS.items():
            handler: Handler = {
                "type": "command",
                "command": strict_command(home, self.name, name, event, _HINTS, _GONE),
                "timeout": _PATIENT_S if event.can else _HURRIED_S.get(name, _BRIEF_S),
            }
            if event.missed == "blocks":
                handler["onFailure"] = "block"
            if "contribute" in event.can:
                handler["additionalContextLimit"] = 0
            if event.phase == "tool.call.before":
                handler["statusMessage"] = WAITING
            entries[name] = handler
        return entries

    def shell(self) -> str:
        return "/bin/sh"

    def activity(self) -> Iterator[Finding]:
        yield trust.review(EVENTS)

    def connect(self, home: Home) -> Iterator[Finding]:
        yield from super().connect(home)
        # The review is the user's next step, and no failure of this one.
        review = trust.review(EVENTS)
        yield review if review.result == "ok" else replace(review, result="warn")

    def disconnect(self, home: Home) -> Finding:
        moves_others = self.hook_file().precedes_others()
        done = super().disconnect(home)
        if not moves_others:
            return done
        advice = "Codex trusts a hook by its place, so trust those that came after ours in /hooks."
        return Finding("warn", done.subject, f"{done.text} {advice}")

    def command_line(self, home: Home, arguments: list[str], scratch: Path) -> list[str]:
        """Hooks can be given for one session, but only the user's own flag lets them run."""
        program = self.program()
        options = arguments[: arguments.index("--")] if "--" in arguments else arguments
        for name in (word.partition("=")[0] for word in options):
            if name in _ELSEWHERE:
                raise LeverframeError(
                    f"With {name}, Codex may run none of its hooks. Leave it out."
                )
        bypassed = _BYPASS in options
        added = [] if self.is_connected() else list(self._as_options(home))
        settings = [*added, *settings_in(options, self.hook_file().path.parent)]
        review = trust.review(EVENTS, settings, bypassed, folder_in(options))
        if not (added and bypassed):
            advice = f"Where every hook is vetted, as in CI, you can pass {_BYPASS} instead."
            self.require_supervision(home, [review], advice)
        elif review.result != "ok":
            raise LeverframeError(review.text)
        # Under the shared server, hooks would not see this run's variables.
        return [program, "--no-daemon", *added, *arguments]

    def _as_options(self, home: Home) -> Iterator[str]:
        for name, handler in self.handlers(home).items():
            yield from setting(f"hooks.{name}", [{"hooks": [handler]}])
