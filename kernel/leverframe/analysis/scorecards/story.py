"""What shows only in a session's records taken in order: what a verdict led to, and the ending.

A run is `running` from its prompt or first step until the host reports its end (`finished`) or its
failure (`failed`), or until it is `aborted` or a gate stays `unsatisfied`. A plain end that follows
one of those three does not hide it. A session's ending is that of its latest run.
"""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from leverframe.analysis.scorecards.tally import is_lifted, runs_in
from leverframe.core.authors import Author, acted
from leverframe.core.errors import LeverframeError
from leverframe.core.phases import PHASES
from leverframe.core.records import HookRun, Lineup
from leverframe.core.values import encode
from leverframe.journal.reader import Reader

Ending = Literal["finished", "aborted", "unsatisfied", "failed", "lost", "running"]
MAX_STOPS = 100
"""How many of a session's latest stopped calls are watched for a retry."""
_FORCING = {name for name, phase in PHASES.items() if phase.forces_turn}


class Sequel(NamedTuple):
    """Something that a verdict led to. It counts with the decision that caused it."""

    cause: int
    time: float
    author: Author
    figure: str


class Stop(NamedTuple):
    """A call that hooks refused, or sent to the host's own prompt."""

    decision: int
    time: float
    authors: list[Any]
    subject: str
    """A digest of its agent, tool and subject."""
    asked: str
    """Its call id, if it went to the host's prompt."""


@dataclass(slots=True)
class Story:
    host: str = ""
    last: int = 0
    seen: float = 0
    calls: int = 0
    ending: Ending = "running"
    has_lineup: bool = False
    modes: dict[str, str] = field(default_factory=dict)
    """By `plugin/hook`: on, shadow, off, or mixed if it changed. One that is missing was off."""
    arms: dict[str, str] = field(default_factory=dict)
    actors: list[Author] = field(default_factory=list)
    injectors: dict[str, Author] = field(default_factory=dict)
    """Each plugin's latest, since its message may be delivered at a later event."""
    stops: list[Stop] = field(default_factory=list)
    """Since the last prompt. After one, it may be the user who wants the call again."""

    @classmethod
    def restore(cls, saved: Mapping[str, Any]) -> "Story":
        story = cls(**saved)
        story.actors = [Author(*each) for each in story.actors]
        story.injectors = {plugin: Author(*each) for plugin, each in story.injectors.items()}
        story.stops = [Stop(*each) for each in story.stops]
        return story

    def hear(self, id: int, time: float, kind: str, body: Any, journal: Reader) -> list[Sequel]:
        if "lineup" in body:
            self._line_up(body["lineup"])
        for run in runs_in(kind, body):
            self._note_run(run)
        if kind == "decision":
            self.host, self.last, self.seen = self.host or body["host"], id, max(self.seen, time)
            self.ending = self._ending_after(body)
            return list(self._sequels(id, time, body, journal))
        if kind == "action" and body.get("command") == "abort":
            self.ending = "aborted"
        elif kind == "action" and body.get("command") == "grant" and "decision" in body:
            return _allowed_retry(body["decision"], journal)
        return []

    def _line_up(self, lineup: Lineup) -> None:
        modes = dict.fromkeys(self.modes, "off")
        modes |= dict.fromkeys(lineup["shadow"], "shadow") | dict.fromkeys(lineup["on"], "on")
        for hook, mode in modes.items():
            self._note_mode(hook, mode)
        for experiment, arm in lineup["arms"].items():
            # A session that was under way when the split began has had both sides of it.
            joined_late = self.has_lineup and experiment not in self.arms
            _settle(self.arms, experiment, "mixed" if joined_late else arm)
        self.has_lineup = True

    def _note_mode(self, hook: str, mode: str) -> None:
        if self.has_lineup:
            self.modes.setdefault(hook, "off")
        _settle(self.modes, hook, mode)

    def _note_run(self, run: HookRun) -> None:
        if run["status"] == "not-reached":
            return
        mode = "off" if run["status"] == "off" else "shadow" if "shadow" in run else "on"
        self._note_mode(f"{run['plugin']}/{run['hook']}", mode)
        if mode == "on" and "notes" in run and "arm" in run["notes"]:
            _settle(self.arms, run["plugin"], str(run["notes"]["arm"]))
        if acted(run):
            if (author := Author.of(run)) not in self.actors:
                self.actors.append(author)
            if mode == "on" and run["verdict"] == "inject":
                self.injectors[author.plugin] = author

    def _ending_after(self, decision: Any) -> Ending:
        phases, ending = decision["phases"], self.ending
        if decision["verdict"] == "abort":
            return "aborted"
        if "unsatisfied" in decision:
            return "unsatisfied"
        if "prompt.submit" in phases:
            return ending if decision["applied"] in ("deny", "skip") else "running"
        if "tool.call.before" in phases or "model.request.before" in phases:
            return ending if ending == "unsatisfied" else "running"
        if "run.failure" in phases and ending != "aborted":
            return "failed"
        if ending == "running" and ("run.end" in phases or "session.end" in phases):
            return "finished"
        return ending

    def _sequels(self, id: int, time: float, decision: Any, journal: Reader) -> Iterator[Sequel]:
        phases = decision["phases"]
        if "tool.call.before" in phases and decision["call"]:
            self.calls += 1
            yield from self._retried(id, decision, journal)
            if decision["applied"] in ("ask", "skip", "deny") and (authors := _stoppers(decision)):
                asked = decision["call"]["id"] if decision["applied"] == "ask" else ""
                self.stops.append(Stop(id, time, authors, _subject(decision), asked))
                del self.stops[:-MAX_STOPS]
        elif "tool.result.before" in phases and decision["call"] and decision["call"]["id"]:
            ran = next((stop for stop in self.stops if stop.asked == decision["call"]["id"]), None)
            yield from self._close(ran, "approved")
        elif "prompt.submit" in phases:
            self.stops.clear()
        elif decision["applied"] == "inject" and not _FORCING.isdisjoint(phases):
            said = (run for run in decision["hooks"] if run.get("reason") == decision["reason"])
            authors = [each for each in map(Author.of, said) if not each.shadow]
            authors += self.injectors.values()
            if author := next((each for each in authors if each.plugin == decision["by"]), None):
                yield Sequel(id, time, author, "forced_turns")

    def _retried(self, id: int, decision: Any, journal: Reader) -> Iterator[Sequel]:
        subject = self.stops and _subject(decision)
        alike = [stop for stop in self.stops if stop.subject == subject]
        # A command says it all. Two edits of one file are the same only if their arguments are.
        if alike and decision["call"]["kind"] != "shell":
            arguments = _arguments(id, journal)
            alike = [stop for stop in alike if _arguments(stop.decision, journal) == arguments]
        yield from self._close(alike[0] if alike else None, "retries")

    def _close(self, stop: Stop | None, figure: str) -> Iterator[Sequel]:
        if stop:
            self.stops.remove(stop)
            for author in stop.authors:
                yield Sequel(stop.decision, stop.time, Author(*author), figure)


def _settle(states: dict[str, str], name: str, state: str) -> None:
    if states.setdefault(name, state) != state:
        states[name] = "mixed"


def _stoppers(decision: Any) -> list[Author]:
    """The hooks whose verdict stood. An ask is never raised if another hook refuses."""
    runs = (run for run in decision["hooks"] if run["verdict"] == decision["verdict"])
    return [Author.of(run) for run in runs if "shadow" not in run and not is_lifted(run, decision)]


def _subject(decision: Any) -> str:
    about = (decision["agent"], decision["call"]["name"], decision["subject"])
    return hashlib.sha256(encode(about)).hexdigest()[:16]


def _arguments(decision: int, journal: Reader) -> object:
    """Unequal to all others if retention has taken the record."""
    try:
        return journal.detail(decision)["event"]["args"]
    except LeverframeError:
        return object()


def _allowed_retry(id: int, journal: Reader) -> list[Sequel]:
    try:
        decision = journal.record(id)
    except LeverframeError:
        return []
    return [Sequel(id, decision["time"], each, "allowed_retries") for each in _stoppers(decision)]
