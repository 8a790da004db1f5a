"""All that the panels draw from. Its clock is the kernel's, so a recording draws the same twice."""

import os.path
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from leverframe.core.ids import short_id
from leverframe.core.records import Decision
from leverframe.core.status import ApprovalStatus, HookStatus, SessionStatus, Status, SwitchStatus
from leverframe.core.switches import Target
from leverframe.core.verdicts import REFUSALS
from leverframe_console import wording
from leverframe_console.commands import Command, Keymap
from leverframe_console.feed import Feed, is_call
from leverframe_console.text import Part
from leverframe_console.timings import Timings

_SESSION_TERM = re.compile(r"(?<=\bsession:)\S+")
_CALLS_AHEAD = 100


@dataclass
class Playhead:
    """Where a replay is."""

    id: int = 0
    share: float = 0
    """Of the session's records, from 0 to 1."""
    ends: float = 0
    playing: bool = False
    speed: float = 1
    turns: list[float] = field(default_factory=list)
    """The shares at which a decision changed the path."""
    phases: Mapping[str, int] = field(default_factory=dict)
    """How often each has been raised so far."""
    counted: bool = True
    """False while a very long session's totals are still being counted up to here."""
    problem: str = ""


@dataclass
class View:
    status: Status
    """With the modes of the session in `scope`."""
    read_only: bool = False
    demo: bool = False
    offered_plugin: str = ""
    """The source that the prompt to install a plugin starts with."""
    user_home: str = field(default_factory=lambda: str(Path.home()))
    scope: str = ""
    """The session that the console is narrowed to; empty for all."""
    filter: str = ""
    offline: str = ""
    """Why the kernel does not answer."""
    events_per_s: float = 0
    feed: Feed = field(default_factory=Feed)
    timings: Timings = field(default_factory=Timings)
    keys: Keymap = field(default_factory=lambda: Keymap({}))
    playhead: Playhead | None = None
    """Only a replay has one."""
    behind: "View | None" = None
    """The live console that this replay was opened from."""

    def __post_init__(self) -> None:
        self._last_calls: dict[str, Decision] = {}
        self.update(self.status)

    def update(self, status: Status) -> None:
        self.status = status
        self.sessions = {session["id"]: session for session in status["sessions"]}
        if len(self._last_calls) > 2 * len(self.sessions) + _CALLS_AHEAD:
            self._last_calls = {k: v for k, v in self._last_calls.items() if k in self.sessions}
        off = [wording.target(switch) for switch in self.lowered if switch["mode"] == "off"]
        self.spare = {
            plugin["name"]
            for plugin in status["plugins"]
            if plugin["mode"] == "off"
            and not any(each.plugin == plugin["name"] or each == Target() for each in off)
            and not all(Target(phase=hook["phase"]) in off for hook in plugin["hooks"])
        }
        """The plugins that are off by default, and not by a switch. They are listed last."""
        folders = {id: os.path.basename(each["project"]) for id, each in self.sessions.items()}
        sharing = Counter(folders.values())
        self.names = {
            id: folder if folder and sharing[folder] == 1 else f"{short_id(id)[:4]}·{folder}"
            for id, folder in folders.items()
        }

    def hear(self, decision: Decision) -> None:
        self.timings.add(decision)
        if is_call(decision):
            self._last_calls[decision["session"]] = decision

    def narrow(self, filter: str, session: str) -> None:
        """The journal knows sessions by id. In a filter, the name on screen does as well."""
        ids = {name.casefold(): id for id, name in self.names.items()}
        query = _SESSION_TERM.sub(lambda name: ids.get(name[0].casefold(), name[0]), filter)
        self.filter, self.scope = filter, session
        self.feed.restart(query, session)

    def offers(self, command: Command) -> bool:
        if self.playhead:
            return command.in_replay
        return command.place != "replay" and not (command.shell and self.read_only)

    @property
    def now(self) -> float:
        return self.status["now"]

    @property
    def live(self) -> list[SessionStatus]:
        return [
            session for session in self.status["sessions"] if session["state"] not in wording.OVER
        ]

    @property
    def queue(self) -> list[ApprovalStatus]:
        """The requests of every session, the most urgent first."""
        return sorted(self.status["approvals"], key=lambda request: request["expires"])

    @property
    def lowered(self) -> list[SwitchStatus]:
        """The switches to off or shadow that no later one hides."""
        switches = self.status["switches"]
        return [
            switch
            for index, switch in enumerate(switches)
            if (switch["mode"] != "on" or switch["share"] < 1)
            and not any(
                later["session"] in ("", switch["session"])
                and wording.target(later).contains(wording.target(switch))
                for later in switches[index + 1 :]
            )
        ]

    @property
    def scope_name(self) -> str:
        if self.playhead:
            return "replay"
        return f"only {self.name(self.scope)}" if self.scope else "all sessions"

    def name(self, session: str) -> str:
        """Its project's folder, with the start of its id if another session shares that."""
        return self.names.get(session, short_id(session))

    def path(self, path: str) -> str:
        inside = f"{path}/".startswith(f"{self.user_home}/")
        return f"~{path.removeprefix(self.user_home)}" if inside else path

    def subject(self, record: Any) -> str:
        """What a decision or a request is about. A file in the project is shown from there."""
        subject: str = record["subject"]
        if record.get("kind") == "decision" and (record["call"] or {}).get("kind") == "shell":
            return subject
        session = self.sessions.get(record["session"])
        return self.path(subject.removeprefix(f"{session['project']}/") if session else subject)

    def labelled(self, decision: Decision) -> list[Part]:
        """Its subject, after the tool or the kind of event."""
        subject, call = self.subject(decision), decision["call"]
        if not (call and is_call(decision)):
            return [(f"{wording.event(decision['phase'])} ", "dim"), subject]
        label = "$" if call["kind"] == "shell" else call["name"]
        return [(f"{label} ", "cyan"), "" if subject == label else subject]

    def doing(self, session: SessionStatus) -> list[Part]:
        """The tool that it is using, with the call if that is known."""
        tool, last = session["tool"], self._last_calls.get(session["id"])
        subject = ""
        if session["state"] == "waiting":
            held = (each for each in self.queue if each["session"] == session["id"])
            subject = next(map(self.subject, held), "")
        # A pause holds its call before there is a decision, so the last one is another's.
        elif (
            last and last["call"] and last["call"]["name"] == tool and session["state"] != "paused"
        ):
            if last["applied"] in REFUSALS:
                return []
            subject = self.subject(last)
        return [(f"{tool} ", "cyan"), "" if subject == tool else subject] if tool else []

    def hooks(self, target: Target) -> list[HookStatus]:
        """The hooks that a target covers, each phase's in the order that they run."""
        phases = [phase["name"] for phase in self.status["phases"]]
        hooks = (hook for plugin in self.status["plugins"] for hook in plugin["hooks"])
        return sorted(
            (hook for hook in hooks if target.contains(target_of(hook))),
            key=lambda hook: (phases.index(hook["phase"]), hook["order"]),
        )

    def mode(self, target: Target, reported: str) -> str:
        """`partly`, if the target is on here but some session has switched it down."""
        some = (switch for switch in self.lowered if switch["session"] or switch["share"] < 1)
        others = map(wording.target, some)
        lowered = any(target.contains(other) or other.contains(target) for other in others)
        of_one_session = self.scope or self.playhead
        return "partly" if reported == "on" and lowered and not of_one_session else reported

    def mode_word(self, target: Target, reported: str) -> wording.Styled:
        """What is off by default does not alarm, as what a switch has off does."""
        if target.plugin in self.spare:
            return "○ off", "dim"
        return wording.MODES[self.mode(target, reported)]


def target_of(hook: HookStatus) -> Target:
    return Target(hook["plugin"], hook["phase"], hook["hook"])
