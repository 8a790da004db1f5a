"""The extent of a private key, however a tool has numbered, quoted or cut its lines."""

import re

from leverframe.core.secrets.plausibility import looks_random

OPENING = r"-{4,5} ?BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: \d+"
CLOSING = r"-{4,5} ?END [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
# How the body itself starts, for OpenSSH, RSA and PKCS #8.
BODY = r"b3BlbnNzaC1rZXktdjE|MII[A-Za-z0-9+/]{3}IBA(?:AKC|AKB|DANBgkqhkiG9w0BAQEFAAS)"

_MAX_BYTES = 32 << 10
_MAX_GAP = 300
"""Room between two lines for a path and a line number, or for an encrypted key's headers."""
_ESCAPE = re.compile(rb"\\{1,4}[rnt]")
_LINE = re.compile(rb"[A-Za-z0-9+/]{16,}=*")
_LAST_LINE = re.compile(rb"\s+(?:\S*\d[\t:-]|\d+\xe2\x86\x92)?[A-Za-z0-9+/]{8,}=*(?=$|[\r\n\"])")
# A search for a run of base64 that is far quicker than `_LINE`.
_AS_ONES = bytes(bytes([byte]).isalnum() or byte in b"+/" for byte in range(256))
_RUN = b"\x01" * 16
_CLOSING = re.compile(CLOSING.encode())


def after(data: bytes, start: int) -> int | None:
    """Where the key ends whose body may follow `start`."""
    near = data[start : start + _MAX_GAP + 64]
    if _RUN not in near.translate(_AS_ONES) or not any(map(_is_body, _lines(near))):
        return None
    limit = min(len(data), start + _MAX_BYTES)
    dashes = data.find(b"----", start, limit)
    window = _unescaped(data[start : limit if dashes < 0 else dashes])
    end = 0
    for line in _LINE.finditer(window):
        if line.start() - end > _MAX_GAP:
            break
        if _is_body(line[0]):
            end = line.end()
    if not end:
        return None
    if (
        dashes >= 0
        and len(window) - end <= 2 * _MAX_GAP
        and (close := _CLOSING.match(data, dashes))
    ):
        return close.end()
    last = _LAST_LINE.match(window, end)
    return start + (last.end() if last else end)


def before(data: bytes, floor: int, end: int) -> int | None:
    """Where what is left of a key starts, when its opening was cut off."""
    floor = max(floor, end - _MAX_BYTES)
    floor = max(floor, data.rfind(b"----", floor, end))
    window = _unescaped(data[floor:end])
    start = len(window)
    for line in reversed(list(_LINE.finditer(window))):
        if start - line.end() > _MAX_GAP:
            break
        if _is_body(line[0]):
            start = line.start()
    return floor + start if start < len(window) else None


def identity(key: bytes) -> bytes:
    """What stays the same when one key is shown in different ways."""
    return b"".join(line for line in _lines(key) if _is_body(line)) or key


def _lines(data: bytes) -> list[bytes]:
    return _LINE.findall(_unescaped(data))


def _is_body(line: bytes) -> bool:
    return not (line.islower() or line.isupper()) and (len(line) >= 60 or looks_random(line))


def _unescaped(data: bytes) -> bytes:
    """With line breaks in place of their escapes, at the same length."""
    return _ESCAPE.sub(lambda escape: b"\n" * len(escape[0]), data) if b"\\" in data else data
