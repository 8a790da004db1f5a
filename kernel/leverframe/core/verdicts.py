"""What a hook returns, and the constructors that build it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from leverframe.core.values import FrozenDict, freeze

Kind = Literal["continue", "inject", "modify", "ask", "skip", "deny", "abort"]
Act = Literal["annotate", "contribute", "approve"] | Kind
"""One thing that a verdict does. Phases, effects and hosts each list the acts they allow."""
Risk = Literal["low", "medium", "high", "critical"]
Offer = Literal["context", "skill", "context_file", "mcp_server", "pin", "memory"]

PRIORITY: Mapping[Kind, int] = {kind: rank for rank, kind in enumerate(get_args(Kind))}
SEVERITY: Mapping[Risk, int] = {risk: rank for rank, risk in enumerate(get_args(Risk))}
STOPS: frozenset[Kind] = frozenset({"ask", "skip", "deny", "abort"})
REFUSALS: frozenset[Kind] = STOPS - {"ask"}


def highest(*risks: Risk) -> Risk:
    return max(risks, key=SEVERITY.__getitem__, default="low")


def _require_text(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, str):
            raise TypeError(f"{name} must be a string, not {type(value).__name__}")


@dataclass(frozen=True, slots=True)
class Message:
    text: str
    once: str = ""

    def __post_init__(self) -> None:
        _require_text(text=self.text, once=self.once)


@dataclass(frozen=True, slots=True)
class Contribution:
    kind: Offer
    text: str
    name: str = ""
    details: Mapping[str, Any] = field(default_factory=FrozenDict)

    def __post_init__(self) -> None:
        _require_text(text=self.text, name=self.name)


@dataclass(frozen=True, slots=True)
class Verdict:
    """Build one with the functions below, and join several with `|`."""

    kind: Kind = "continue"
    reason: str = ""
    rule: str = ""
    risk: Risk = "low"
    patches: Mapping[str, Any] = field(default_factory=FrozenDict)
    messages: tuple[Message, ...] = ()
    contributions: tuple[Contribution, ...] = ()
    notes: Mapping[str, Any] = field(default_factory=FrozenDict)
    approves: bool = False

    def __post_init__(self) -> None:
        _require_text(reason=self.reason, rule=self.rule)
        if self.risk not in SEVERITY:
            raise ValueError(f"risk must be one of {', '.join(SEVERITY)}, not {self.risk!r}")
        object.__setattr__(self, "patches", freeze(self.patches))
        object.__setattr__(self, "notes", freeze(self.notes))

    def __or__(self, other: "Verdict") -> "Verdict":
        lead = other if PRIORITY[other.kind] > PRIORITY[self.kind] else self
        patches = dict(self.patches)
        for name, value in other.patches.items():
            both_tables = isinstance(value, dict) and isinstance(patches.get(name), dict)
            patches[name] = patches[name] | value if both_tables else value
        return Verdict(
            lead.kind,
            lead.reason,
            lead.rule,
            lead.risk,
            patches,
            self.messages + other.messages,
            self.contributions + other.contributions,
            {**self.notes, **other.notes},
            self.approves or other.approves,
        )

    @property
    def acts(self) -> set[Act]:
        carried: dict[Act, object] = {
            "annotate": self.notes,
            "contribute": self.contributions,
            "approve": self.approves,
            "inject": self.messages,
            "modify": self.patches,
        }
        return ({self.kind} | {act for act, present in carried.items() if present}) - {"continue"}


def annotate(**notes: object) -> Verdict:
    """Attach JSON values to this hook's record.

    A short `badge` also shows beside the session, and an `alert` is raised with the operator.
    """
    return Verdict(notes=notes)


def contribute(text: str, *, kind: Offer = "context", name: str = "", **details: object) -> Verdict:
    """Offer context, a resource, a pin or a memory candidate. The first to use a `name` has it."""
    return Verdict(contributions=(Contribution(kind, text, name, freeze(details)),))


def approve(reason: str = "", *, rule: str = "") -> Verdict:
    """Answer the host's permission prompt with yes. Needs the `approve` grant."""
    return Verdict(reason=reason, rule=rule, approves=True)


def inject(text: str, *, once: str = "", rule: str = "") -> Verdict:
    """Give the agent a message. With `once`, a session is given that key's message one time."""
    return Verdict("inject", text, rule, messages=(Message(text, once),))


def modify(reason: str = "", *, rule: str = "", **patches: object) -> Verdict:
    """Patch fields of the event. A table such as `args` is patched by key; `None` removes one."""
    return Verdict("modify" if patches else "continue", reason, rule, patches=patches)


def ask(reason: str, *, rule: str = "", risk: Risk = "medium") -> Verdict:
    """Hold the operation until a person decides."""
    return Verdict("ask", reason, rule, risk)


def skip(reason: str, *, rule: str = "", risk: Risk = "low") -> Verdict:
    """Leave the operation out. The agent is told why and goes on."""
    return Verdict("skip", reason, rule, risk)


def deny(reason: str, *, rule: str = "", risk: Risk = "high") -> Verdict:
    """Refuse the operation and stop the chain."""
    return Verdict("deny", reason, rule, risk)


def abort(reason: str, *, rule: str = "", risk: Risk = "critical") -> Verdict:
    """End the run, subagents included."""
    return Verdict("abort", reason, rule, risk)
