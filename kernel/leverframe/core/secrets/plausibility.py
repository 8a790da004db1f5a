"""Telling a real value from a placeholder, a name or a piece of code."""

import operator
import re

import re2

from leverframe.core.redaction import byte_options

_FILLER = (
    rb"(?i:example|placeholder|redacted|changeme|change[_-]me|replace[_-]?(?:me|with)|notareal"
    rb"|x{6}|(?:\b|_)(?:your|fake|dummy|sample|insert|todo|x{4,})(?:\b|_))"
    rb"|[yY]our[A-Z][a-z]{2}|YOUR[A-Z]{5}|0{16}|\*{3}|\.{3}|\xe2\x80[\xa6\xa2]|\[secret:"
)
# Parts of values that providers and RFCs print in their manuals.
_PUBLISHED = (
    b"SflKxwRJSMeKKF2Q",
    b"KMUFsIDTnFmyG3nM",
    b"4eC39HqLyjWDarjt",
    b"16C7e42F292c6912",
    b"Eby8vdM02xNOcqFl",
    b"2YotnFZFEjr1zCsi",
    b"tGzv3JOkF0XG5Qx2",
    b"mF_9.B5f-4.1JqM",
    b"czZCaGRSa3F0Mzpn",
    b"QWxhZGRpbjpvcGVu",
)
_TEMPLATE = (
    rb"[$#%]\{|\{\{|\$\(|%\(\w+\)|^\{.*\}$|^<|<[\w -]+>|^%\w{1,2}$|^%\w+%$|^__\w+__$|^@\w+@$"
    rb"|\$[A-Z_]{4,}\d*\b|^\$(?:[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|\d|env:\w+)\d?$|\{[a-z_.]+\}"
    rb"|\[[\w^-]*(?:a-z|A-Z|0-9)|^[a-z_-]*password[a-z_-]*\d{0,3}$"
)
_SEQUENCE = rb"(?i:123456|abcdefg|abc123|a1b2c3d4|deadbeef|qwerty)"
_PLACEHOLDER = re2.compile(b"|".join((_FILLER, *map(re.escape, _PUBLISHED))), byte_options())
_STAND_IN = re2.compile(b"|".join((_TEMPLATE, _SEQUENCE)), byte_options())
_NEXT_BYTE = bytes([*range(1, 256), 0])
# Words with separators, or a type such as Ed25519PrivateKey.
_NAME = re.compile(rb"[a-z]+\d?(?:[_.][a-z]+\d?)+(?:[A-Z][a-z]+)*|\w+[a-z\d](?:Key|Token|Secret)s?")
_PIECE = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_UNSPEAKABLE = re.compile(rb"(?i)[^aeiouy]{5}|^[^aeiouy]+$|q[^ul]|[jvxz][^aeiouyptc]")
_HEX = re.compile(rb"(?:0x)?[0-9a-f-]+|[0-9A-F-]+")
_STOCK_WORDS = frozenset(
    b"""a abc access admin and api app auth bar baz change client database db default demo dev foo
    goes guest here hidden invalid is it key local masked me minio minioadmin mongo my mypass
    mypassword mysecret mysecretpassword mysql new none not null oauth old p pass passwd password
    postgres postgresql pw pwd rabbitmq rd redis root s secret some ssw ssword string
    strong test testing testpass testpassword the this tiger token user
    username value w wrong x xx xxx basic passw""".split()
)


def is_placeholder(value: bytes) -> bool:
    """For a value whose shape is a provider's. Only plain signs count: a miss is a leak."""
    ending = value[-25:]
    counts_up = sum(map(operator.eq, ending.translate(_NEXT_BYTE), ending[1:])) >= 18
    return (
        counts_up
        or len(set(value[-16:])) <= min(2, len(value) // 4)
        or _PLACEHOLDER.search(value[:1024]) is not None
    )


def is_stand_in(value: bytes) -> bool:
    """For a value that only its setting marks as a secret."""
    if is_placeholder(value) or _STAND_IN.search(value[:256]):
        return True
    pieces = _PIECE.findall(value[:256])
    numbers = b"".join(piece for piece in pieces if piece.isdigit())
    return len(numbers) <= 4 and all(
        piece.isdigit() or piece.lower() in _STOCK_WORDS for piece in pieces
    )


def looks_random(value: bytes) -> bool:
    """Whether a machine made it up: most of it cannot be read as words."""
    value = value[:256]
    if _HEX.fullmatch(value):
        return len(set(value)) >= 8 and not value.replace(b"-", b"").isdigit()
    pieces = _PIECE.findall(value)
    if _NAME.fullmatch(value) and max(map(len, pieces)) < 16:
        return False
    separated = len(re.findall(rb"[-_./:]", value)) * 10 > len(value)
    if not separated and len(value) >= 12 and len(pieces) * 2.7 > len(value):
        return len(set(value)) >= 8
    spoken = sum(
        len(piece)
        for piece in pieces
        if len(piece) >= 3 and not piece.isdigit() and not _UNSPEAKABLE.search(piece)
    )
    # Separators between words make a name; random text has few of them.
    limit = 0.45 if separated else 0.7
    return len(set(value)) >= 8 and len(pieces) > 2 and spoken < limit * sum(map(len, pieces))
