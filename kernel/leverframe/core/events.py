"""What hooks are shown. Events are host-neutral and deeply read-only."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from leverframe.core.values import FrozenDict, freeze, strings
from leverframe.core.verdicts import Risk

ToolKind = Literal["shell", "read", "write", "edit", "search", "fetch", "agent", "mcp", "other"]

_SUBJECT_ARGUMENTS = ("url", "query", "description", "prompt", "message")


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    extra: Mapping[str, Any] = field(default_factory=FrozenDict)
    """Whatever else the host sent, under the host's own names."""

    def __post_init__(self) -> None:
        for name in self.__dataclass_fields__:
            value = getattr(self, name)
            if type(value) in (dict, list):
                object.__setattr__(self, name, freeze(value))

    @property
    def subject(self) -> str:
        """What the event is about, for a line in a list."""
        return ""

    @property
    def tool(self) -> "ToolCall | None":
        """The call that the event concerns, if any."""
        return None


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolCall(Event):
    """The agent wants to use a tool."""

    kind: ToolKind
    name: str
    """The host's name for the tool."""
    args: Mapping[str, Any]
    """The host's arguments."""
    command: str = ""
    """The shell text; empty for other kinds."""
    paths: tuple[str, ...] = ()
    """The files that a file tool touches: absolute, with symlinks left as they are."""
    cwd: str
    id: str = ""

    @property
    def subject(self) -> str:
        if self.kind in ("fetch", "agent"):
            about = [self.args.get(key) for key in _SUBJECT_ARGUMENTS]
            return next(strings(about), self.name)
        return self.command or " ".join(self.paths) or self.name

    @property
    def tool(self) -> "ToolCall":
        return self


@dataclass(frozen=True, slots=True, kw_only=True)
class _AboutCall(Event):
    call: ToolCall

    @property
    def subject(self) -> str:
        return self.call.subject

    @property
    def tool(self) -> ToolCall:
        return self.call


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolResult(_AboutCall):
    """A tool has run."""

    text: str
    """What the model is about to see."""
    ok: bool = True
    sensitivity: Risk = "low"
    duration_ms: float | None = None
    saved: str = ""
    """The file where the host keeps the whole of an oversized result. Redactions apply to it."""
    partial: bool = False
    """Whether this is a piece of a command's output, shown early because it holds a secret."""
    media: tuple[Mapping[str, Any], ...] = ()
    """The images and documents beside the text, each with its `type` and size in `bytes`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class MemoryWrite(_AboutCall):
    """A call is about to change the agent's long-term memory."""

    path: str
    paths: tuple[str, ...] = ()
    """`path`, and any other memory that the same call changes."""
    text: str = ""
    """What is written. Empty where the call does not show all of it, as in a copy."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolBatch(Event):
    """Every call of one model turn has ended. Results are in call order."""

    results: tuple[ToolResult, ...]

    @property
    def subject(self) -> str:
        return ", ".join(result.call.name for result in self.results)


@dataclass(frozen=True, slots=True, kw_only=True)
class Start(Event):
    """A session or a subagent begins."""

    source: str = ""
    """For a session `startup`, `resume`, `clear` or `fork`; for a subagent, its type."""

    @property
    def subject(self) -> str:
        return self.source


@dataclass(frozen=True, slots=True, kw_only=True)
class _WithText(Event):
    text: str = ""

    @property
    def subject(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True, kw_only=True)
class Prompt(_WithText):
    """A prompt is about to reach the model."""

    typed: bool = True
    """False for task notifications, wake-ups and other prompts that no person wrote just now."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Completion(_WithText):
    """The agent wants to finish. `text` is its last message."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelResponse(_WithText):
    """The model has answered, or the request has failed."""

    error: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Task(_WithText):
    """An entry of the agent's task list."""

    id: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Notice(_WithText):
    """Something happened that hooks can only observe."""

    name: str
    """The host's name for it."""

    @property
    def subject(self) -> str:
        return f"{self.name} {self.text}".rstrip()


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelRequest(Event):
    """A request is about to go to the model."""

    model: str
    temperature: float | None = None
    max_tokens: int | None = None
    system: str = ""
    developer: str = ""
    messages: tuple[Any, ...] = ()
    constraints: tuple[str, ...] = ()
    options: Mapping[str, Any] = field(default_factory=FrozenDict)
    metadata: Mapping[str, Any] = field(default_factory=FrozenDict)

    @property
    def subject(self) -> str:
        return self.model


@dataclass(frozen=True, slots=True, kw_only=True)
class Compaction(Event):
    """The context is about to be, or has been, summarised."""

    trigger: str = ""
    constraints: str = ""
    """What the user asked the summary to keep."""
    guidance: str = ""
    """What hooks add to that."""
    summary: str = ""
    """Afterwards, what has replaced the context, if the host says."""

    @property
    def subject(self) -> str:
        return self.trigger


@dataclass(frozen=True, slots=True, kw_only=True)
class ConfigChange(Event):
    """The host's settings changed on disk."""

    path: str = ""
    source: str = ""

    @property
    def subject(self) -> str:
        return self.path or self.source
