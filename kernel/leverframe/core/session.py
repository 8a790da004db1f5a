"""What the kernel remembers about one session. It is committed with each decision."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from leverframe.core.arrival import Arrival
from leverframe.core.events import Compaction, Event, Prompt
from leverframe.core.outcome import OPERATOR, Directive, Stance
from leverframe.core.records import HookRun
from leverframe.core.usage import Usage
from leverframe.core.values import encode

Activity = Literal["idle", "running", "ended"]

MAX_WAITING = 32
MAX_LATCHED = 1000
MAX_BADGE = 24
_ACTIVITY: Mapping[str, Activity] = {
    "session.start": "idle",
    "prompt.submit": "running",
    "model.request.before": "running",
    "tool.call.before": "running",
    "run.end": "idle",
    "run.failure": "idle",
    "session.end": "ended",
}
# A host cannot end a run that has not begun, so such an abort waits to end the first.
_BEFORE_ANY_RUN = ("session.start", "resources.discover")
COUNTED = {
    "tool.call.before": "tool_calls",
    "tool.batch.after": "turns",
    "run.complete.before": "turns",
    "subagent.stop": "turns",
}


@dataclass(slots=True)
class Session:
    id: str
    host: str
    project: str
    started: float
    seen: float = 0
    activity: Activity = "idle"
    phase: str = ""
    tool: str = ""
    """The tool that it is using now."""
    branch: str = ""
    events: int = 0
    refused: int = 0
    usage: Usage = field(default_factory=Usage)
    hints: dict[str, str] = field(default_factory=dict)
    """What the host's process said of itself, such as its `pid`, and `interactive` (yes or no)."""
    badges: dict[str, str] = field(default_factory=dict)
    """For each plugin, the short figure that it last gave with `annotate(badge=...)`."""
    paused: bool = False
    abort: Stance | None = None
    """It loses its phase once it has ended a later event's run."""
    fault: str = ""
    """The latest abort or unsatisfied gate. `leverframe run` fails on it."""
    forced_turns: dict[str, int] = field(default_factory=dict)
    """For each agent, since the last prompt that a person typed."""
    waiting: list[Directive] = field(default_factory=list)
    latched: list[str] = field(default_factory=list)
    """The `once` keys whose message has been delivered."""
    wakeups: list[str] = field(default_factory=list)
    """The openings of the prompts that the host has scheduled for itself."""
    summary: str = ""
    """A compaction's summary, until the event that it belongs to arrives."""
    imported: bool = False
    """Whether all that is known of it was read from a transcript."""

    @classmethod
    def restore(cls, saved: Mapping[str, Any]) -> "Session":
        nested: dict[str, Any] = {
            "usage": Usage.restore(saved["usage"]),
            "abort": saved["abort"] and Stance(**saved["abort"]),
            "waiting": [Directive(**directive) for directive in saved["waiting"]],
        }
        # Another version of Leverframe may have saved it.
        known = {name: saved[name] for name in saved.keys() & cls.__dataclass_fields__.keys()}
        return cls(**known | nested)

    @property
    def run(self) -> str:
        return f"{self.id}:{self.usage.prompts}"

    def hear(self, arrival: Arrival, now: float) -> Event:
        """Count an event before its hooks run, and return it as they are to see it."""
        phase, event = arrival.phase, arrival.event
        self.seen, self.imported = now, False
        self.events += 1
        if arrival.hints.get("run", self.hints.get("run")) != self.hints.get("run"):
            self.fault = ""
        self.hints |= arrival.hints
        self.enter(phase)
        if phase == "tool.call.before" and event.tool:
            self.tool = event.tool.name
        if arrival.wakeups:
            openings = (_opening(text) for text in arrival.wakeups if text.strip())
            self.wakeups = list(dict.fromkeys([*self.wakeups, *openings]))[-MAX_WAITING:]
        self.summary = arrival.summary or self.summary
        if isinstance(event, Compaction):
            if phase == "context.compact.after" and not event.summary:
                event = replace(event, summary=self.summary)
            self.summary = ""
        counter = COUNTED.get(phase)
        if isinstance(event, Prompt) and event.typed:
            if _opening(event.text) in self.wakeups:
                event = replace(event, typed=False)
            else:
                self._hear_person()
                counter = "prompts" if phase == "prompt.submit" else None
        counted = {counter: getattr(self.usage, counter) + 1} if counter else {}
        if phase == "context.compact.after" and not arrival.agent:
            counted["context_tokens"] = 0
        if counted or arrival.usage:
            self.usage = replace(self.usage, **{**counted, **arrival.usage})
        if arrival.tallies:
            self.usage = self.usage.plus(arrival.tallies)
        return event

    def enter(self, phase: str) -> None:
        self.phase = phase
        self.activity = _ACTIVITY.get(phase, self.activity)
        if phase in _ACTIVITY or phase.startswith("tool."):
            self.tool = ""

    def note_badges(self, runs: Iterable[HookRun], mask: Callable[[str], str]) -> None:
        for run in runs:
            if "notes" in run and "badge" in run["notes"] and not run.get("shadow"):
                self.badges[run["plugin"]] = mask(str(run["notes"]["badge"]))[:MAX_BADGE]

    def latch_abort(self, stance: Stance) -> None:
        if self.abort is None or stance.by == OPERATOR:
            self.abort = stance
        self.fault = f"aborted by {self.abort.by}: {self.abort.reason}"
        self.waiting.clear()

    def enqueue(self, directives: Iterable[Directive]) -> None:
        for directive in directives:
            if _latch(directive) in self.latched or directive in self.waiting:
                continue
            if directive.once:
                self.waiting = [old for old in self.waiting if _latch(old) != _latch(directive)]
            self.waiting.append(directive)
        del self.waiting[:-MAX_WAITING]

    def deliver(self, agent: str, forcing: bool) -> Directive | None:
        """Take the agent's next directive. `forcing`: it would otherwise have finished."""
        directive = next((each for each in self.waiting if each.agent == agent), None)
        if directive is None:
            return None
        self.waiting.remove(directive)
        if directive.once:
            self.latched = [*self.latched, _latch(directive)][-MAX_LATCHED:]
        if forcing:
            self.forced_turns[agent] = self.forced_turns.get(agent, 0) + 1
        return directive

    def undeliver(self, directive: Directive) -> None:
        """Put back a directive whose reply never left."""
        self.waiting.insert(0, directive)
        self.latched = [key for key in self.latched if key != _latch(directive)]

    def drop_capped(self, agent: str, cap: Callable[[str], int]) -> list[Directive]:
        """Remove and return the directives whose plugin may force no more turns."""
        forced = self.forced_turns.get(agent, 0)
        capped = [
            each
            for each in self.waiting
            if each.agent == agent and each.by != OPERATOR and forced >= cap(each.by)
        ]
        self.waiting = [each for each in self.waiting if each not in capped]
        return capped

    def _hear_person(self) -> None:
        self.forced_turns = {}
        if self.abort and self.abort.by != OPERATOR and self.abort.phase not in _BEFORE_ANY_RUN:
            self.abort = None


def _opening(prompt: str) -> str:
    """A digest, because a secret that is cut in two would reach the disk unrecognised."""
    return hashlib.sha256(encode(prompt.strip()[:200])).hexdigest()[:16]


def _latch(directive: Directive) -> str:
    return f"{directive.by}:{directive.once}"
