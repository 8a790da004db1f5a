"""What a host can do, as its adapter declares it. The docs and the scenario tests read this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from leverframe.core.verdicts import Act

Ability = Literal["deny", "rewrite", "redact", "force a turn", "abort", "patch a request"]

ABILITIES: Mapping[Ability, tuple[str, Act]] = {
    "deny": ("tool.call.before", "deny"),
    "rewrite": ("tool.call.before", "modify"),
    "redact": ("tool.execute.after", "modify"),
    "force a turn": ("run.complete.before", "inject"),
    "abort": ("tool.call.before", "abort"),
    "patch a request": ("model.request.before", "modify"),
}
"""Each is one act in reply to one phase. An ask is held by the kernel, so it needs only deny."""


def can(*acts: Act) -> frozenset[Act]:
    return frozenset(acts)


@dataclass(frozen=True)
class HostEvent:
    phase: str
    can: frozenset[Act] = frozenset()
    """What a reply can make the host do."""
    missed: Literal["goes on", "blocks"] = "goes on"
    """What happens when the kernel gives no answer."""
    starts_kernel: bool = False
    """Whether the kernel is started for this event if it is down."""
    text: str = ""
    """The payload field that says what it is about."""


OTHER = HostEvent("host.other")


@dataclass(frozen=True, kw_only=True)
class Profile:
    title: str
    version: str
    """The release that the tests run."""
    events: Mapping[str, HostEvent]
    """By the host's own names."""
    shell_tool: str = "Bash"
    """The host's name for the tool that runs its argument `command`."""
    limits: Mapping[Ability, str] = field(default_factory=dict)
    """In a few words, how an ability is restricted, or what is done in its place."""
    blind_spots: tuple[str, ...]
    """What supervision does not see or cannot stop, each as a sentence or two of Markdown."""

    @property
    def phases(self) -> frozenset[str]:
        """The phases that the host's events begin with."""
        return frozenset(event.phase for event in self.events.values())

    def call_payload(self, cwd: str, command: str | None = None) -> dict[str, object]:
        """What the host sends before a tool runs: a shell command, if one is given."""
        name = next(name for name, each in self.events.items() if each.phase == "tool.call.before")
        payload: dict[str, object] = {"session_id": "check", "cwd": cwd, "hook_event_name": name}
        if command is not None:
            payload |= {"tool_name": self.shell_tool, "tool_input": {"command": command}}
        return payload

    def able_to(self, ability: Ability) -> bool:
        phase, act = ABILITIES[ability]
        return any(event.phase == phase and act in event.can for event in self.events.values())
