"""One pass of RE2 finds candidates, and only those are looked at in Python."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import re2

from leverframe.core.redaction import byte_options
from leverframe.core.secrets import private_keys
from leverframe.core.secrets.contexts import SETTINGS, Setting, Sighting
from leverframe.core.secrets.plausibility import is_placeholder
from leverframe.core.secrets.providers import PROVIDERS, Provider

MARK = r"\[secret:[a-z0-9-]{1,32}:([0-9a-f]{12})\]"
_MAX_DEPTH = 2
_NAME_BYTES = 80
_SIGNED_JWT = re.compile(rb"[\w-]+\.[\w-]{3,}\.[\w-]{16}")

_ROWS: tuple[Provider | Setting | str, ...] = (
    MARK,
    private_keys.OPENING,
    private_keys.CLOSING,
    private_keys.BODY,
    *PROVIDERS,
    *SETTINGS,
)
_PATTERNS = [(row if isinstance(row, str) else row.pattern).encode() for row in _ROWS]
CANDIDATES = re2.compile(b"|".join(b"(?:%b)" % each for each in _PATTERNS), byte_options())
_WHICH = re2.Set.FullMatchSet(byte_options())
for _pattern in _PATTERNS:
    _WHICH.Add(_pattern)
_WHICH.Compile()


class Span(NamedTuple):
    kind: str
    start: int
    end: int
    lead: int
    """Where the setting starts that gave it away."""


def scan(data: bytes, depth: int = 0) -> Iterator[Span]:
    """The secrets in order. They do not overlap."""
    position = 0
    while hit := CANDIDATES.search(data, position):
        start, end = hit.span()
        index = min(_WHICH.Match(data[start:end]))
        row = _ROWS[index]
        if isinstance(row, str):
            found = _private_key(row, data, position, start, end)
        else:
            match = re.compile(_PATTERNS[index]).fullmatch(data[start:end])
            assert match is not None
            first, last = match.span(match.lastindex or 0)
            value = Span("", start + first, start + last, start)
            found = _judge(row, data, value, depth)
        yield from found
        position = max(end, found[-1].end) if found else end


def _private_key(pattern: str, data: bytes, floor: int, start: int, end: int) -> list[Span]:
    if pattern is private_keys.CLOSING:
        first = private_keys.before(data, floor, start)
        return [] if first is None else [Span("private-key", first, end, first)]
    if pattern is MARK:
        return []
    last = private_keys.after(data, start if pattern is private_keys.BODY else end)
    return [] if last is None else [Span("private-key", start, last, start)]


def _judge(row: Provider | Setting, data: bytes, span: Span, depth: int) -> list[Span]:
    _, start, end, lead = span
    value = data[start:end]
    if isinstance(row, Provider):
        whole = row.kind != "jwt" or _SIGNED_JWT.match(value)
        if whole and not is_placeholder(value):
            return [Span(row.kind, start, end, start)]
        return []
    inner = _inside(data, start, end, depth)
    # A provider's shape says more than a variable's name does.
    if inner and inner[0].start == start and inner[0].end >= end:
        return inner
    line = data[max(0, start - _NAME_BYTES) : start]
    kind = row.judge(Sighting(value, line, data[end : end + 40]))
    if inner and (kind != "url-password" or inner[-1].end > end):
        return inner
    return [Span(kind, start, end, lead)] if kind else []


def _inside(data: bytes, start: int, end: int, depth: int) -> list[Span]:
    """The secrets within a value, which the search for its setting has passed over."""
    if depth == _MAX_DEPTH or end - start < 12:
        return []
    return [
        Span(kind, start + first, start + last, start + lead)
        for kind, first, last, lead in scan(data[start:end], depth + 1)
    ]
