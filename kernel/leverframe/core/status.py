"""The kernel's present state, as `status` reports it."""

from typing import Any, Literal, TypedDict

from leverframe.core.hooks import Effect, Tier
from leverframe.core.phases import Policy
from leverframe.core.switches import Mode
from leverframe.core.verdicts import Risk

SessionState = Literal[
    "idle", "running", "waiting", "paused", "aborted", "quiet", "lost", "ended", "imported"
]
"""`quiet`: it should be running, but has long been silent. `lost`: its process is gone."""
SET_UP_ALERTS = ("settings", "load:")
"""How the keys begin of the alerts that say that something configured is not in force."""


class SessionStatus(TypedDict):
    id: str
    host: str
    project: str
    branch: str
    state: SessionState
    tool: str
    phase: str
    events: int
    refused: int
    usage: dict[str, Any]
    started: float
    seen: float
    fault: str
    hints: dict[str, str]
    badges: dict[str, str]
    """A short figure from each plugin that gives one, such as the spend."""


class PhaseStatus(TypedDict):
    name: str
    mode: Mode
    hooks: int
    hosts: list[str]
    """The hosts that fire it."""


class HookStatus(TypedDict):
    plugin: str
    hook: str
    phase: str
    effect: Effect
    mandatory: bool
    timeout_ms: int
    mode: Mode
    on_failure: Policy
    order: int
    """Its place in its phase, from 1."""
    why_before_next: str


class PluginStatus(TypedDict):
    name: str
    version: str
    description: str
    tier: Tier
    folder: str
    mode: Mode | Literal["partly"]
    risk: Risk
    risk_reasons: list[tuple[Risk, str]]
    problem: str
    """Why it failed to load."""
    installed: bool
    """False for a bundled or a trusted plugin, which runs inside the kernel."""
    hooks: list[HookStatus]


class BreakerStatus(TypedDict):
    plugin: str
    hook: str
    state: str
    failures: int
    threshold: int
    retry_in_s: float | None
    meanwhile: Policy
    last_error: str


class SwitchStatus(TypedDict):
    plugin: str
    phase: str
    hook: str
    mode: Mode
    session: str
    until: float | None
    share: float


class AskStatus(TypedDict):
    by: str
    rule: str
    risk: Risk
    reason: str


class ApprovalStatus(TypedDict):
    id: str
    host: str
    session: str
    agent: str
    call: str
    """The host's id for the tool call, if it is one."""
    subject: str
    """Cut to 2,000 characters. The whole event is the detail of the record with this id."""
    asks: list[AskStatus]
    expires: float


class GrantStatus(TypedDict):
    id: str
    scope: Literal["retry", "session", "always"]
    rules: list[str]
    subject: str
    session: str
    project: str
    time: float


class Alert(TypedDict):
    key: str
    text: str
    session: str
    time: float
    count: int


class Status(TypedDict):
    """Modes are those of the session that was asked about, or else of a new one."""

    pid: int
    started: float
    now: float
    journal_error: str
    unread: str
    """What is wrong with settings that have never been good. Calls are refused meanwhile."""
    last_record: int
    sessions: list[SessionStatus]
    phases: list[PhaseStatus]
    plugins: list[PluginStatus]
    breakers: list[BreakerStatus]
    switches: list[SwitchStatus]
    unprotected: list[str]
    """Mandatory hooks that are off or in shadow, for any session."""
    approvals: list[ApprovalStatus]
    grants: list[GrantStatus]
    alerts: list[Alert]
