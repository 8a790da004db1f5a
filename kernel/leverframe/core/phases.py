"""The phase table: the contract between hosts, hooks and the kernel.

The chain, manifest checks, risk labels and the reference in the docs all read it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Literal

from leverframe.core import events
from leverframe.core.verdicts import Act, Kind, Offer

HighRiskGrant = Literal["approve", "model", "mcp_server"]
Refusal = Literal["deny", "skip", "withhold", "abort"]
Policy = Literal["continue", "ask"] | Refusal
"""What becomes of an event when one of its hooks fails."""


class Reducer(StrEnum):
    OBSERVE_ALL = "observe all"
    COLLECT = "collect"
    TRANSFORM_CHAIN = "transform chain"
    PATCH_CHAIN = "patch chain"
    FIRST_DENY_WINS = "first deny wins"
    FIRST_CANCEL_WINS = "first cancel wins"


class Merge(StrEnum):
    CHAIN = "chain"
    APPEND = "append"
    REPLACE_IF_EMPTY = "replace-if-empty"
    MAX_RISK_WINS = "max-risk-wins"
    DENY_REPLACE = "deny-replace"


@dataclass(frozen=True)
class Field:
    """A field that a patch can name. A `dict` is merged key by key."""

    merge: Merge
    type: type | tuple[type, ...] = object
    grant: HighRiskGrant | None = None


@dataclass(frozen=True)
class Phase:
    name: str
    event: type[events.Event]
    reducers: tuple[Reducer, ...]
    acts: tuple[Act, ...] = ()
    offers: tuple[Offer, ...] = ()
    fields: Mapping[str, Field] = field(default_factory=dict)
    refusal: Refusal | None = None
    """What failing closed means here. `None`: a failure never holds the run up."""
    forces_turn: bool = False
    timeout_ms: int = 1000
    budget_ms: int = 3000
    audit: Literal["event", "subject"] = "event"
    """How much of the event the journal keeps."""
    version: int = 1

    @cached_property
    def deciding(self) -> bool:
        return Reducer.OBSERVE_ALL not in self.reducers

    @cached_property
    def accepts(self) -> frozenset[Act]:
        implied: dict[Act, object] = {
            "annotate": True,
            "contribute": self.offers,
            "modify": self.fields,
            "deny": Reducer.FIRST_DENY_WINS in self.reducers,
            "skip": Reducer.FIRST_CANCEL_WINS in self.reducers,
            "abort": self.deciding,
        }
        return frozenset({*self.acts, *(act for act, holds in implied.items() if holds)})

    @cached_property
    def stops_at(self) -> frozenset[Kind]:
        """The verdicts that end the chain."""
        if Reducer.FIRST_CANCEL_WINS in self.reducers:
            return frozenset({"skip", "abort"})
        return frozenset({"deny", "abort"})

    @property
    def replay(self) -> Literal["rerun", "record"]:
        """Whether pure hooks can be run again on what the journal keeps."""
        return "rerun" if self.deciding and self.audit == "event" else "record"


_COLLECT = (Reducer.COLLECT,)
_GATE = (Reducer.FIRST_DENY_WINS,)
_PROTECTED = Field(Merge.DENY_REPLACE)


def _context(name: str, event: type[events.Event], *acts: Act) -> Phase:
    return Phase(name, event, _COLLECT, acts, offers=("context",))


def _gate(name: str, event: type[events.Event], *acts: Act, offer: Offer | None = None) -> Phase:
    return Phase(name, event, _GATE, acts, (offer,) if offer else (), refusal="deny")


def _completion(name: str) -> Phase:
    return Phase(
        name,
        events.Completion,
        _COLLECT,
        ("inject",),
        forces_turn=True,
        timeout_ms=10_000,
        budget_ms=30_000,
    )


def _observed(name: str) -> Phase:
    return Phase(name, events.Notice, (Reducer.OBSERVE_ALL,), timeout_ms=5000, budget_ms=5000)


_ROWS = (
    _context("session.start", events.Start),
    Phase(
        "resources.discover", events.Start, _COLLECT, offers=("skill", "context_file", "mcp_server")
    ),
    _gate("prompt.submit", events.Prompt, offer="context"),
    _gate("prompt.expand", events.Prompt, offer="context"),
    Phase(
        "model.request.before",
        events.ModelRequest,
        (Reducer.TRANSFORM_CHAIN,),
        ("inject",),
        offers=("context",),
        fields={
            "model": Field(Merge.REPLACE_IF_EMPTY, str, "model"),
            "temperature": Field(Merge.REPLACE_IF_EMPTY, (int, float), "model"),
            "max_tokens": Field(Merge.REPLACE_IF_EMPTY, int, "model"),
            "options": Field(Merge.REPLACE_IF_EMPTY, dict),
            "metadata": Field(Merge.REPLACE_IF_EMPTY, dict),
            "system": _PROTECTED,
            "developer": _PROTECTED,
            "messages": _PROTECTED,
            "constraints": _PROTECTED,
        },
        refusal="abort",
        audit="subject",
    ),
    _context("model.response.after", events.ModelResponse, "inject"),
    Phase(
        "tool.call.before",
        events.ToolCall,
        (Reducer.TRANSFORM_CHAIN, Reducer.FIRST_DENY_WINS),
        ("inject", "ask", "skip"),
        fields={"command": Field(Merge.CHAIN, str), "args": Field(Merge.CHAIN, dict)},
        refusal="deny",
    ),
    Phase(
        "memory.write.before",
        events.MemoryWrite,
        (Reducer.COLLECT, Reducer.FIRST_DENY_WINS),
        ("ask",),
        offers=("memory",),
        refusal="deny",
    ),
    _gate("tool.execute.before", events.ToolCall, "ask"),
    _gate("permission.request", events.ToolCall, "ask", "approve"),
    Phase(
        "tool.result.before",
        events.ToolResult,
        (Reducer.PATCH_CHAIN,),
        fields={
            "text": Field(Merge.CHAIN, str),
            "redact": Field(Merge.APPEND, dict),
            "sensitivity": Field(Merge.MAX_RISK_WINS, str),
            "ok": _PROTECTED,
        },
        refusal="withhold",
    ),
    _context("tool.execute.after", events.ToolResult, "inject"),
    _context("tool.failure", events.ToolResult, "inject"),
    _context("tool.batch.after", events.ToolBatch, "inject"),
    Phase(
        "context.compact.before",
        events.Compaction,
        (Reducer.FIRST_CANCEL_WINS, Reducer.PATCH_CHAIN),
        offers=("pin", "memory"),
        fields={"guidance": Field(Merge.APPEND, str), "constraints": _PROTECTED},
        refusal="skip",
    ),
    _context("context.compact.after", events.Compaction),
    _context("subagent.start", events.Start),
    _completion("subagent.stop"),
    _completion("teammate.idle"),
    _completion("run.complete.before"),
    _gate("task.created", events.Task),
    _gate("task.completed", events.Task),
    _gate("config.change", events.ConfigChange),
    _observed("setup"),
    _observed("run.end"),
    _observed("run.failure"),
    _observed("session.end"),
    _observed("notification"),
    _observed("permission.denied"),
    _observed("instructions.loaded"),
    _observed("cwd.changed"),
    _observed("file.changed"),
    _observed("worktree.create"),
    _observed("worktree.remove"),
    _observed("host.other"),
)

PHASES: Mapping[str, Phase] = {phase.name: phase for phase in _ROWS}
