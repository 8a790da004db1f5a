"""How a session says that the agent must not go on."""

from collections.abc import Sequence

from leverframe.agents.calls import Result
from leverframe.core.errors import LeverframeError


class RefusedError(LeverframeError):
    """A step other than a tool call was refused. The message says by whom, and why."""


class AbortedError(RefusedError):
    """The run is over: a hook or the operator ended it, or the kernel is out of reach."""

    def __init__(self, reason: str, results: Sequence[Result] = ()) -> None:
        super().__init__(reason)
        self.results = list(results)
        """One for each call that was under way, so that the conversation can be kept whole."""


class ToolError(Exception):
    """Inside a framework, stands in for a tool's exception whose text hooks have changed."""
