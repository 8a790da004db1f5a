"""Everything that the hooks of one host event have decided so far."""

from collections.abc import Callable
from dataclasses import dataclass

from leverframe.core.events import Event
from leverframe.core.hooks import Hook
from leverframe.core.patches import Draft
from leverframe.core.records import Conflict, HookRun, Lineup
from leverframe.core.tools import ToolShape
from leverframe.core.verdicts import PRIORITY, STOPS, Contribution, Kind, Risk, Verdict

KERNEL = "leverframe"
OPERATOR = "operator"


@dataclass(frozen=True, slots=True)
class Stance:
    """A verdict with its author: a plugin, `KERNEL` or `OPERATOR`."""

    kind: Kind
    by: str = ""
    reason: str = ""
    rule: str = ""
    risk: Risk = "low"
    phase: str = ""


@dataclass(frozen=True, slots=True)
class Directive:
    """An injected message on its way to one agent."""

    by: str
    text: str
    once: str = ""
    agent: str = ""


NO_OBJECTION = Stance("continue")


class Outcome:
    """The fold behind every reducer: the highest verdict leads, and the rest is kept beside it."""

    def __init__(
        self,
        event: Event,
        shape: ToolShape,
        agent: str = "",
        lifting: Callable[[Stance, Event], str] = lambda *_: "",
    ) -> None:
        """`lifting` gives the id of a grant that lifts a stop, if there is one."""
        self._lifting = lifting
        self.lifted: dict[Stance, str] = {}
        self.draft = Draft(event, shape)
        self.agent = agent
        self.lead = NO_OBJECTION
        self.asks: list[Stance] = []
        self.directives: list[Directive] = []
        self.delivered: Directive | None = None
        self.contributions: list[tuple[str, Contribution]] = []
        """Each with the plugin that offered it."""
        self.approved = False
        self.stopped = False
        self.runs: list[HookRun] = []
        self.unsatisfied: list[str] = []
        self.lineup: Lineup | None = None

    @property
    def event(self) -> Event:
        return self.draft.event

    def take(self, stance: Stance) -> None:
        if stance.kind == "ask":
            self.asks.append(stance)
        if PRIORITY[stance.kind] > PRIORITY[self.lead.kind]:
            self.lead = stance

    def take_from(self, hook: Hook, kind: Kind, reason: str, rule: str, risk: Risk) -> None:
        stance = Stance(kind, hook.plugin, reason, rule, risk, hook.phase.name)
        if kind in STOPS and (grant := self._lifting(stance, self.event)):
            self.lifted[stance] = grant
        else:
            self.take(stance)
            self.stopped |= kind in hook.phase.stops_at

    def stop(self, stance: Stance) -> None:
        """Take a stance after which no hook runs."""
        self.take(stance)
        self.stopped = True

    def fold(self, hook: Hook, verdict: Verdict) -> list[str]:
        """Add one hook's verdict and return the fields that it changed."""
        changed = self.draft.apply(hook, verdict.patches) if verdict.patches else []
        self.approved |= verdict.approves
        self.directives += (
            Directive(hook.plugin, message.text, message.once, self.agent)
            for message in verdict.messages
        )
        for contribution in verdict.contributions:
            self._collect(hook, contribution)
        # An injection leads only once it is delivered, and a patch only if it changed something.
        if verdict.kind in STOPS or changed:
            self.take_from(hook, verdict.kind, verdict.reason, verdict.rule, verdict.risk)
        return changed

    def _collect(self, hook: Hook, offered: Contribution) -> None:
        for plugin, held in self.contributions:
            if held == offered:
                return
            if offered.name and (held.kind, held.name) == (offered.kind, offered.name):
                self.draft.conflicts.append(
                    Conflict(
                        plugin=hook.plugin,
                        hook=hook.name,
                        field=f"{offered.kind}.{offered.name}",
                        reason=f"{plugin} offered that name first",
                    )
                )
                return
        self.contributions.append((hook.plugin, offered))
