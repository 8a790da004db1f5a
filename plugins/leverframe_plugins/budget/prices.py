"""What tokens cost, from the user's own prices or the data that genai-prices ships with."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple

from leverframe import Tally, Usage

OwnPrices = Sequence[Mapping[str, Any]]
_LONG_REPLY_TOKENS = 16_000
# Gateways write `anthropic/claude-…` and `us.anthropic.claude-…-v1:0`, and a host `claude-…[1m]`.
_DECORATION = re.compile(r"^.*/|^(?:[a-z-]+\.)+(?=[a-z])|-v\d+(?::\d+)?$|\[\w+\]$")


class Spend(NamedTuple):
    usd: float
    unpriced: tuple[str, ...]
    """The models whose tokens are not in `usd`."""

    def __str__(self) -> str:
        if not self.unpriced:
            return f"${self.usd:,.2f}"
        return f"${self.usd:,.2f} + unpriced" if self.usd else "unpriced"


def spend_of(usage: Usage, own: OwnPrices) -> Spend:
    usd, unpriced = 0.0, []
    for tally in _tallies(usage):
        if (cost := _cost(tally, own)) is None:
            unpriced.append(tally.model or "unknown")
        else:
            usd += cost
    return Spend(round(usd, 8), tuple(dict.fromkeys(unpriced)))


def next_request_usd(usage: Usage, own: OwnPrices) -> float:
    """The most that one more request is likely to cost: nothing cached, and a long reply."""
    size = 1 << usage.context_tokens.bit_length()  # Rounded up, so that its price is remembered.
    requests = (
        Tally(tally.model, cache_write_tokens=size, output_tokens=_LONG_REPLY_TOKENS)
        for tally in usage.tallies
    )
    return max((_cost(request, own) or 0 for request in requests), default=0)


def load() -> None:
    """The library takes a fifth of a second to load, which is best spent before it is needed."""
    _listed_cost(Tally("claude"))


def _tallies(usage: Usage) -> Sequence[Tally]:
    if usage.tallies or not (usage.input_tokens or usage.output_tokens):
        return usage.tallies
    totals = usage.input_tokens, usage.output_tokens, usage.cache_read_tokens
    return [Tally(usage.model, 0, max(usage.turns, 1), *totals, usage.cache_write_tokens)]


def _cost(tally: Tally, own: OwnPrices) -> float | None:
    price = next((each for each in own if fnmatchcase(tally.model, each["model"])), None)
    if price is None:
        return _listed_cost(tally)
    counts = {
        "input": tally.input_tokens,
        "output": tally.output_tokens,
        "cache_read": tally.cache_read_tokens,
        "cache_write": tally.cache_write_tokens,
    }
    rates = {kind: price["input"] if price[kind] is None else price[kind] for kind in counts}
    return float(sum(count * rates[kind] for kind, count in counts.items()) / 1e6)


@lru_cache(maxsize=1024)
def _listed_cost(tally: Tally) -> float | None:
    # Only `UpdatePrices` goes online, and it is never started.
    import genai_prices

    # A rate depends on the size of one request, so it is the average one that is priced.
    requests = max(tally.requests, 1)
    counts = {
        "input_tokens": tally.input_tokens + tally.cache_read_tokens + tally.cache_write_tokens,
        "output_tokens": tally.output_tokens,
        "cache_read_tokens": tally.cache_read_tokens,
        "cache_write_tokens": tally.cache_write_tokens,
        "cache_write_1h_tokens": tally.cache_write_1h_tokens,
        "web_searches": tally.web_searches,
    }
    average = genai_prices.Usage(
        **{name: Decimal(count) / requests for name, count in counts.items() if count > 0}
    )
    for name in _names(tally.model):
        with contextlib.suppress(LookupError):
            return float(genai_prices.calc_price(average, name).total_price * requests)
    return None


def _names(model: str) -> Iterator[str]:
    yield model
    yield (plain := _DECORATION.sub("", model.lower()))
    yield plain.replace(".", "-")
