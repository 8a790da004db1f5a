"""What a session has used and done so far."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from leverframe.core.events import ToolKind

TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
MAX_COUNT = 10**12
"""More tokens or milliseconds than this are a misreport, which would overflow the sums."""
_SUMMED = ("requests", *TOKENS, "cache_write_1h_tokens", "web_searches")
# The request sizes past which some provider charges more for each token.
_BANDS = (512_000, 272_000, 256_000, 200_000, 128_000, 100_000, 32_000)


def band_of(request_tokens: int) -> int:
    return next((band for band in _BANDS if request_tokens > band), 0)


@dataclass(frozen=True, slots=True)
class Tally:
    """Requests that cost the same per token: those to one model, and of like size."""

    model: str
    band: int = 0
    """Each request held more tokens than this."""
    requests: int = 1
    input_tokens: int = 0
    """Those neither read from the cache nor written to it."""
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    """The part of `cache_write_tokens` that is kept for an hour."""
    web_searches: int = 0

    def plus(self, other: "Tally", sign: int = 1) -> "Tally":
        sums = (getattr(self, name) + sign * getattr(other, name) for name in _SUMMED)
        return Tally(self.model, self.band, *sums)


class Reading(NamedTuple):
    """What a host's transcript has gained."""

    tallies: tuple[Tally, ...]
    context_tokens: int | None
    """`None` if it is unchanged."""
    cursor: Any
    """JSON that says where to go on. It begins with the number of bytes read."""
    current: bool
    """Whether the transcript has caught up with the event."""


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
    """The size of the main agent's latest request; 0 if unknown, as just after a compaction."""
    context_window: int = 0
    model: str = ""
    tallies: tuple[Tally, ...] = ()
    """The same tokens, apart by price."""

    @classmethod
    def restore(cls, saved: Mapping[str, Any]) -> "Usage":
        return cls(**{**saved, "tallies": tuple(Tally(**tally) for tally in saved["tallies"])})

    def plus(self, tallies: Iterable[Tally], context_tokens: int | None = None) -> "Usage":
        merged = {(tally.model, tally.band): tally for tally in self.tallies}
        totals: dict[str, Any] = {name: getattr(self, name) for name in TOKENS}
        for tally in tallies:
            key = tally.model, tally.band
            merged[key] = merged[key].plus(tally) if key in merged else tally
            for name in TOKENS:
                totals[name] += getattr(tally, name)
        if context_tokens is not None:
            totals["context_tokens"] = context_tokens
        return replace(self, tallies=tuple(merged.values()), **totals)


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
