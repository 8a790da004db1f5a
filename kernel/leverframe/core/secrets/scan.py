"""One pass of RE2 finds candidates, and only those are looked at in Python."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import re2

from leverframe.core.redaction import byte_options
from leverframe.core.secrets import private_keys
from leverframe.core.secrets.contexts import SETTINGS, Setting, Sighting
from leverframe.core.secrets.plausibility import is_placeholder, looks_random
from leverframe.core.secrets.providers import PROVIDERS, Provider

MARK = r"\[secret:[a-z0-9-]{1,32}:([0-9a-f]{12})\]"
_MAX_DEPTH = 2
_NAME_BYTES = 80
_SETTING_BYTES = 512
"""No pattern reaches further back than this from its last blank."""
_SIGNED_JWT = re.compile(rb"[\w-]+\.[\w-]{3,}\.[\w-]{16}")
# AWS's own download has the secret key, which has no shape, straight after its id.
_AWS_SECRET = re.compile(rb"""["']?[,:\s] ?["']?([A-Za-z0-9+/]{40})(?![\w+/=])""")

_ROWS: tuple[Provider | Setting | str, ...] = (
    MARK,
    private_keys.OPENING,
    private_keys.CLOSING,
    private_keys.BODY,
    *PROVIDERS,
    *SETTINGS,
)
_PATTERNS = [(row if isinstance(row, str) else row.pattern).encode() for row in _ROWS]
# Asked where a hit starts, RE2 reads it backwards with every pattern at once, and random keys give
# that search more states than it can keep. So this finds only the end, and one pattern the start.
_NEXT_END = re2.compile(b"(?s:.*?)(?:%b)" % b"|".join(_PATTERNS), byte_options())
_ENDING_HERE = re2.Set.SearchSet(byte_options())
for _pattern in _PATTERNS:
    _ENDING_HERE.Add(rb"(?:%b)\z" % _pattern)
_ENDING_HERE.Compile()


class Span(NamedTuple):
    kind: str
    start: int
    end: int
    lead: int
    """Where the setting starts that gave it away."""


def has_candidate(data: bytes) -> bool:
    return _NEXT_END.match(data) is not None


def scan(data: bytes, depth: int = 0) -> Iterator[Span]:
    """The secrets in order. They do not overlap."""
    position = 0
    while hit := _NEXT_END.match(data, position):
        end = hit.end()
        start, index = _start_of_hit(data, position, end)
        row = _ROWS[index]
        if isinstance(row, str):
            found = _private_key(row, data, position, start, end)
        else:
            match = _with_groups(index).fullmatch(data[start:end])
            assert match is not None
            first, last = match.span(match.lastindex or 0)
            if isinstance(row, Setting) and row.rest and (rest := row.rest.match(data, end)):
                end, last = rest.end(), rest.end() - start
            if isinstance(row, Provider):
                found = _by_shape(row.kind, data, start + first, start + last)
            else:
                found = _by_setting(row, data, start, start + first, start + last, depth)
        yield from found
        position = max(end, found[-1].end) if found else end


def _start_of_hit(data: bytes, floor: int, end: int) -> tuple[int, int]:
    """With the index of its pattern. The earliest start wins, and then the earliest pattern."""
    blank = max(data.rfind(b" ", floor, end), data.rfind(b"\n", floor, end))
    floor = max(floor, blank - _SETTING_BYTES)
    window = data[floor:end]
    return min(
        (floor + _at_end(index).search(window).start(), index)
        for index in _ENDING_HERE.Match(window)
    )


@cache
def _at_end(index: int) -> Any:
    return re2.compile(rb"(?:%b)\z" % _PATTERNS[index], byte_options())


@cache
def _with_groups(index: int) -> re.Pattern[bytes]:
    return re.compile(_PATTERNS[index])


def _private_key(pattern: str, data: bytes, floor: int, start: int, end: int) -> list[Span]:
    if pattern is private_keys.CLOSING:
        first = private_keys.before(data, floor, start)
        return [] if first is None else [Span("private-key", first, end, first)]
    if pattern is MARK:
        return []
    last = private_keys.after(data, start if pattern is private_keys.BODY else end)
    return [] if last is None else [Span("private-key", start, last, start)]


def _by_shape(kind: str, data: bytes, start: int, end: int) -> list[Span]:
    value = data[start:end]
    if is_placeholder(value) or (kind == "jwt" and not _SIGNED_JWT.match(value)):
        return []
    found = [Span(kind, start, end, start)]
    partner = kind == "aws-key-id" and _AWS_SECRET.match(data, end)
    if partner and looks_random(partner[1]):
        found.append(Span("aws-secret-key", *partner.span(1), partner.start(1)))
    return found


def _by_setting(
    setting: Setting, data: bytes, lead: int, start: int, end: int, depth: int
) -> list[Span]:
    inner = _inside(data, start, end, depth)
    # A provider's shape says more than a variable's name does.
    if inner and inner[0].start == start and inner[0].end >= end:
        return inner
    line = data[max(0, start - _NAME_BYTES) : start]
    kind = setting.judge(Sighting(data[start:end], line, data[end : end + 40]))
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
