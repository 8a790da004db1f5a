"""What a session has used and done so far."""

from dataclasses import dataclass

from leverframe.core.events import ToolKind


@dataclass(frozen=True, slots=True)
class Usage:
    """Totals for the session, subagents included. Tokens are the host's own counts."""

    prompts: int = 0
    turns: int = 0
    tool_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    context_tokens: int = 0
    """The size of the main agent's latest request."""
    context_window: int = 0
    model: str = ""


@dataclass(frozen=True, slots=True)
class PastCall:
    """One entry of a session's tool history."""

    id: str
    kind: ToolKind
    name: str
    subject: str
    """The command or the paths, cut to 2,000 characters."""
    refused: bool
    ok: bool | None = None
    """Whether it succeeded; `None` until its result arrives."""
