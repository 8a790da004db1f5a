"""What tokens cost, from the user's own prices or the data that genai-prices ships with."""

import contextlib
import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple

from leverframe import Tally, Usage

OwnPrices = Sequence[Mapping[str, Any]]
_THINKING_TOKENS = 16_000
_GROWTH_TOKENS = 100_000
"""What a prompt's files or one turn's results may add to the context."""
# Gateways write `anthropic/claude-…` and `us.anthropic.claude-…-v1:0`, and a host `claude-…[1m]`.
_DECORATION = re.compile(r"^.*/|^(?:[a-z-]+\.)+(?=[a-z])|-v\d+(?::\d+)?$|\[\w+\]$")


class _Rates(NamedTuple):
    """Dollars for one of each."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    web_search: float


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
        if (rates := _rates(tally, own)) is None:
            unpriced.append(tally.model or "unknown")
        else:
            usd += _cost(tally, rates)
    return Spend(round(usd, 8), tuple(dict.fromkeys(unpriced)))


def next_request_usd(usage: Usage, own: OwnPrices, reply_chars: int) -> float:
    """The most that one more request is likely to cost: nothing cached, and a long reply."""
    if not usage.tallies:
        return math.inf
    size, reply = usage.context_tokens + _GROWTH_TOKENS, _THINKING_TOKENS + reply_chars
    # The user may just have switched to a dearer model.
    tallies = (*usage.tallies, Tally(usage.model))
    rates = filter(None, (_rates(tally, own) for tally in tallies))
    return max((size * each.cache_write + reply * each.output for each in rates), default=0)


def load() -> None:
    """The library takes a fifth of a second to load, which is best spent before it is needed."""
    _listed_rates("claude", 0)


def _tallies(usage: Usage) -> Sequence[Tally]:
    """A host may report no more than the totals."""
    if usage.tallies or not (usage.input_tokens or usage.output_tokens):
        return usage.tallies
    totals = usage.input_tokens, usage.output_tokens, usage.cache_read_tokens
    return [Tally(usage.model, 0, usage.turns, *totals, usage.cache_write_tokens)]


def _cost(tally: Tally, rates: _Rates) -> float:
    return (
        tally.input_tokens * rates.input
        + tally.output_tokens * rates.output
        + tally.cache_read_tokens * rates.cache_read
        + (tally.cache_write_tokens - tally.cache_write_1h_tokens) * rates.cache_write
        + tally.cache_write_1h_tokens * rates.cache_write_1h
        + tally.web_searches * rates.web_search
    )


def _rates(tally: Tally, own: OwnPrices) -> _Rates | None:
    for price in own:
        if fnmatchcase(tally.model, price["model"]):
            kinds = ("input", "output", "cache_read", "cache_write", "cache_write")
            listed = (price["input"] if price[kind] is None else price[kind] for kind in kinds)
            return _Rates._make([*(usd / 1e6 for usd in listed), 0])
    return _listed_rates(tally.model, tally.band)


@lru_cache(maxsize=256)
def _listed_rates(model: str, band: int) -> _Rates | None:
    """What one more of each kind adds to the price of a request in this band."""
    # Only `UpdatePrices` goes online, and it is never started.
    import genai_prices

    def price(name: str, more_input: int = 0, **counts: int) -> Decimal:
        usage = genai_prices.Usage(input_tokens=band + 1 + more_input, **counts)
        return genai_prices.calc_price(usage, name).total_price

    plain = _DECORATION.sub("", model.lower())
    for name in (model, plain, plain.replace(".", "-")):
        with contextlib.suppress(LookupError):
            prices = (
                price(name, 1),
                price(name, output_tokens=1),
                price(name, 1, cache_read_tokens=1),
                price(name, 1, cache_write_tokens=1),
                price(name, 1, cache_write_tokens=1, cache_write_1h_tokens=1),
                price(name, web_searches=1),
            )
            rates = _Rates._make(float(each - price(name)) for each in prices)
            # The library lists some models with no price for tokens.
            return rates if rates.input or rates.output else None
    return None
