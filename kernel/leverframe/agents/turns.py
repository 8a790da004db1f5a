"""What a session says about a model's turn, and what it is told."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from leverframe.core.events import Event
from leverframe.core.usage import Tally, band_of
from leverframe.core.verdicts import Risk


@dataclass(frozen=True, slots=True)
class Request:
    """How to call the model, after the hooks' patches."""

    model: str
    temperature: float | None
    max_tokens: int | None
    options: dict[str, Any]
    metadata: dict[str, Any]
    note: str
    """What hooks and the operator have to say. If anything, add it as a user message."""

    def changes(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The options, with `temperature` and `max_tokens` where they differ from `given`."""
        now = {"temperature": self.temperature, "max_tokens": self.max_tokens}
        return self.options | {name: now[name] for name in now if now[name] != given.get(name)}


@dataclass(frozen=True, slots=True)
class Tokens:
    """What one model request used."""

    input: int = 0
    """Those neither read from the cache nor written to it."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @classmethod
    def of_total(cls, input: int, output: int, cache_read: int, cache_write: int = 0) -> "Tokens":
        """For providers whose `input` includes the cached tokens."""
        return cls(max(input - cache_read - cache_write, 0), output, cache_read, cache_write)

    @property
    def sent(self) -> int:
        return self.input + self.cache_read + self.cache_write

    def tally(self, model: str) -> Tally:
        counts = (self.input, self.output, self.cache_read, self.cache_write)
        return Tally(model, band_of(self.sent), 1, *counts)


@dataclass(frozen=True, slots=True)
class Summary:
    """Whether, and how, to summarise the context."""

    refusal: str
    """If it is not empty, leave the context as it is."""
    guidance: str
    """Add this to the summarising request."""


@dataclass(frozen=True, slots=True)
class Ask:
    """A step that waits for a person's yes."""

    subject: str
    """The command or the paths."""
    reason: str
    risk: Risk
    session: str
    event: Event
