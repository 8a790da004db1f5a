"""What the journal holds and the event bus carries, as it looks in JSON.

The journal adds `id`, `time`, `kind` and `session` to each body, masks secrets, and cuts long text.
"""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict

from leverframe.core.events import ToolKind
from leverframe.core.verdicts import Kind, Risk

RecordKind = Literal["decision", "observation", "approval", "breaker", "action", "alert"]
Status = Literal[
    "ok",
    "error",
    "timeout",
    "bad-reply",
    "breaker-open",
    "over-budget",
    "not-loaded",
    "off",
    "not-reached",
]
FAILURES: frozenset[Status] = frozenset(
    {"error", "timeout", "bad-reply", "breaker-open", "over-budget", "not-loaded"}
)


class HookRun(TypedDict):
    plugin: str
    hook: str
    version: str
    phase: str
    status: Status
    verdict: Kind | None
    """After a failure, what the failure policy decided. `None` if the hook had no say."""
    duration_ms: float
    reason: NotRequired[str]
    rule: NotRequired[str]
    risk: NotRequired[Risk]
    patched: NotRequired[list[str]]
    notes: NotRequired[Mapping[str, Any]]
    traceback: NotRequired[str]
    shadow: NotRequired[bool]


class Conflict(TypedDict):
    """A patch or a contribution that lost."""

    plugin: str
    hook: str
    field: str
    reason: str


class Change(TypedDict):
    """A field as one hook's patch left it."""

    by: str
    field: str
    value: Any


class CallRef(TypedDict):
    id: str
    kind: ToolKind
    name: str


class Lift(TypedDict):
    """A stop that a grant took away."""

    plugin: str
    rule: str
    grant: str


class Lineup(TypedDict):
    """The hooks that a session has, each as `plugin/hook`. All others are off."""

    on: list[str]
    shadow: list[str]
    arms: dict[str, str]
    """For each switch that covers a share of the sessions, the mode that this one drew."""


class DecisionBody(TypedDict):
    host: str
    agent: str
    call: CallRef | None
    phase: str
    """The phase whose verdict leads."""
    subject: str
    verdict: Kind
    """What the hooks asked for."""
    applied: Kind
    """What the host was told to do."""
    by: str
    rule: str
    risk: Risk
    reason: str
    """Why, in the words of whoever `by` names."""
    note: str
    """Why `applied` differs from `verdict`, and what else the host could not carry out."""
    phases: dict[str, float]
    """Milliseconds in each phase that was raised. Waiting for a person is left out."""
    hooks: list[HookRun]
    conflicts: list[Conflict]
    imported: NotRequired[float]
    """When it was read from a transcript. Its hooks ran only then, and nothing was applied."""
    origin: NotRequired[str]
    """Names its place in that transcript, and in any copy of it."""
    answer: NotRequired[Literal["allowed", "denied"]]
    """The operator's, to the asks."""
    lifted: NotRequired[list[Lift]]
    unsatisfied: NotRequired[list[str]]
    """The plugins that wanted another turn, and may force no more."""
    lineup: NotRequired[Lineup]
    """In a session's first decision, and in the first after the plugins or switches changed."""


class Detail(TypedDict, total=False):
    """The bulky part of a decision, fetched on demand."""

    event: Any
    patched: Any
    """The event after the last patch."""
    changes: list[Change]
    told: Any
    """The reason, context and notice that the host was given."""
    contributions: Any
    facts: Any
    place: int
    """Its number among the session's events. One that was held is recorded out of its place."""
    usage: Any
    """The session's usage, at the end of a model's turn."""
    approved: bool
    observers: list[HookRun]
    """What observers did afterwards. The reader gathers it from their own records."""


class Record(TypedDict):
    id: int
    time: float
    kind: RecordKind
    session: str
    artifacts: NotRequired[list[str]]
    """Digests of the files that belong to this record."""


class Decision(Record, DecisionBody):
    """One host event and its answer."""


class Found(TypedDict):
    """One step of a search. A step is short, so it may find nothing although there is more."""

    records: list[Any]
    """Newest first."""
    before: int
    """Where the next step starts; 0 once the whole journal has been searched."""
