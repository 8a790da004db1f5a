"""What Gemini CLI's events leave out, worked out from the events before them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from leverframe.hosts.turns import Step, Turn

MAIN = ""


@dataclass
class Agent(Turn):
    requests: int = 0
    answer: list[str] | None = None
    """The chunks of the response that is awaited, if one is."""
    model: str = ""
    """Which model that request went to."""
    used: Mapping[str, Any] = field(default_factory=dict)
    """The tokens that the latest chunk to have any reports."""
    summary: int | None = None
    """The hash of the compaction summary that its history began with."""


@dataclass
class Conversation:
    agents: dict[str, Agent] = field(default_factory=lambda: {MAIN: Agent()})
    """A subagent goes by the id of the call that started it."""
    speaker: str = MAIN
    """Whose model answered last, and so whose calls come next."""
    is_interactive: bool = False

    def agent(self, id: str) -> Agent:
        return self.agents.setdefault(id, Agent())

    def begin_run(self) -> None:
        """A request that the user interrupted has not failed."""
        self.agents, self.speaker = {MAIN: self.agents[MAIN]}, MAIN
        self.agents[MAIN].answer = None

    def delegation(self, opening: str) -> Step | None:
        """The call whose subagent has a history that opens with this message."""
        if opening.startswith("<session_context>"):
            return None
        running = [step for step in self.agents[MAIN].open_steps() if step.call.kind == "agent"]
        asked = (step for step in running if str(step.call.args.get("prompt")) in opening)
        return next(asked, None) or next(iter(running), None)

    def step_for(self, tool: str, args: Mapping[str, Any]) -> tuple[str, Step | None]:
        """The call that a result belongs to, with its agent."""
        running = [
            (id, step)
            for id, agent in list(self.agents.items())
            for step in agent.open_steps()
            if step.call.name == tool
        ]
        same = [(id, step) for id, step in running if step.call.args == args]
        return next(iter(same or running), (self.speaker, None))


def new_call_id() -> str:
    return f"call_{os.urandom(8).hex()}"
