"""Finding personal data in text: by its shape, and by its checksum where it has one."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

_MAX_LOCAL_PART = 64
_MAX_LABEL = 24
# Full-width forms and typographic separators. Each becomes one character, so places are kept.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_PLAIN |= dict.fromkeys(range(0x2010, 0x2015), ord("-")) | {0xA0: 32, 0x202F: 32, 0x3000: 32}

_DOMAIN = r"(?:@|%40)(?:[a-z0-9-]{1,63}\.){1,8}([a-z]{2,24})(?![\w-]|[a-z.]{0,80}:[/~])"
_LOCAL = r"[\w\xc0-\u024f](?:[\w.+\xc0-\u024f-]|%2b|(?<=\bo)')*$"
_ESCAPE = r"%(?!2b)[0-9a-f]{2}|\\[nrt]"
_LOGIN = r"://[^\s/?#@]*$|\bgit$"
_FILE_ENDINGS = ("png", "jpg", "jpeg", "gif", "svg", "webp", "js", "json", "css", "tgz", "service")

_ENOUGH_DIGITS = r"\d(?:[ ().+%-]{0,2}\d){6}"
_GAP = r"(?:[ .+-]|%20)"
# Not part of a word, a longer number, a decimal or an identifier such as a UUID.
_START = r"(?:(?<=%[0-9A-F]{2})|(?<=\\[nrt])|(?<![a-z0-9%])(?<!\d[.-])(?<![a-f0-9]{4}-))"
_END = r"(?![a-z0-9]|[.-]\d|-[a-f0-9]{4})"
_PHONES = (
    rf"(?:\+|%2B)[1-9]\d{{0,2}}(?:{_GAP}?\(\d{{1,4}}\))?(?:{_GAP}?\d){{6,12}}",
    rf"(?:1{_GAP}?)?(?:(?:\(|%28)[2-9]\d\d(?:\)|%29){_GAP}?|[2-9]\d\d{_GAP})\d{{3}}{_GAP}\d{{4}}",
    rf"(?:86{_GAP}?)?1[3-9]\d(?:\d{{8}}|{_GAP}\d{{4}}{_GAP}\d{{4}})",
    r"04\d\d \d{3} \d{3}",
    r"(?:\(0[1-9]\d{0,3}\)|0[1-9]\d{0,3})[ -](?:\d{3,4}[ -]\d{4}|\d{6,8})|0[1-9](?:[ .]\d\d){4}",
)
_SHAPES = {
    "cn_id": rf"[1-8]\d{{5}}{_GAP}?(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d{_GAP}?\d{{3}}[\dX]",
    "card": rf"[2-6]\d{{3}}(?:\d{{9,15}}|(?:{_GAP}\d{{4}}){{3}}|{_GAP}\d{{6}}{_GAP}\d{{4,5}})",
    "ssn": rf"\d{{3}}{_GAP}\d\d{_GAP}\d{{4}}",
    "phone": "|".join(_PHONES),
}
_LONG_CARD = rf"[46]\d{{3}}(?:{_GAP}\d{{4}}){{3}}{_GAP}\d{{3}}"
# A signed count or a coordinate, and North American numbers of the wrong length.
_NO_PHONE = r"\+(?:\d{1,7}|\d+\.\d{1,8}|\d+0{6}|1\d{1,9})"
# A bare run of digits could be anything, unless it is labelled.
_LABELLED = {
    "ssn": r"(?:(?<![a-z])ssn|social.security)\D{0,12}(\d{9})(?!\w)",
    "phone": r"(?:(?<![a-z])(?:(?:tele|cell)?phone|mobile|tel|fax|whatsapp)(?:.?(?:number|no))?"
    r"|\b(?:call|text|reach) \w+ (?:at|on)|(?:电话|手机)(?:号码?)?)"
    r"(?: is)?\W{0,5}(\d{3}[ -]?\d{4,9})(?![\w-])",
}
_AN_ID = r"(?:[/#]|(?:\b|_)(?:id|run|job|order|view|watch|rerun|cancel)s?\W{1,4})$"
_A_REFERENCE = (
    r"(?:(?<![a-z])(?:order|invoice|tracking|serial|sku|trace|txn|transaction)"
    r"(?:.?(?:id|no|number))?|单号)\W{0,4}$"
)
_CARD_NETWORKS = (
    r"4\d{12}(?:\d{3}){0,2}|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}"
    r"|(?:35|6[0245])\d{14,17}"
)
_ISSUED_SSN = r"(?!000|666|9)\d{3}(?!00)\d\d(?!0000)\d{4}"


class Found(NamedTuple):
    start: int
    end: int
    kind: str


def find(text: str, label: str = "") -> list[Found]:
    """In order, and none overlapping. `label` is the name of the argument that holds the text."""
    plain = text if text.isascii() else text.translate(_PLAIN)
    found = list(_emails(plain)) if "@" in plain or "%40" in plain else []
    if _regex(_ENOUGH_DIGITS).search(plain):
        shift = len(prefix := f"{label}: ")
        found += (
            Found(start - shift, end - shift, kind)
            for start, end, kind in _numbers(prefix + plain)
            if start >= shift
        )
    kept: list[Found] = []
    for each in sorted(found, key=lambda each: (each.start, -each.end)):
        if not kept or each.start >= kept[-1].end:
            kept.append(each)
    return kept


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    """Compiled on first use, so that the plugin costs nothing while it is off."""
    return re.compile(pattern, re.ASCII | re.IGNORECASE)


def _emails(text: str) -> Iterator[Found]:
    for domain in _regex(_DOMAIN).finditer(text):
        at, end = domain.span()
        window = max(0, at - _MAX_LOCAL_PART)
        escapes = _regex(_ESCAPE).finditer(text, window, at)
        local = _regex(_LOCAL).search(text, max((e.end() for e in escapes), default=window), at)
        is_login = _regex(_LOGIN).search(text, max(0, at - 300), at)
        if local and not is_login and domain[1].lower() not in _FILE_ENDINGS:
            # In a query string, `+` is a space.
            name = local[0].rpartition("+")[2] if domain[0][0] == "%" else local[0]
            yield Found(at - len(name), end, "email")


def _numbers(text: str) -> Iterator[Found]:
    for kind, shape in (*_SHAPES.items(), ("card", _LONG_CARD)):
        for match in _regex(f"{_START}(?:{shape}){_END}").finditer(text):
            digits = re.sub(r"%..|[^\dX]", "", match[0].upper())
            before = text[max(0, match.start() - _MAX_LABEL) : match.start()]
            if _is_valid(kind, digits) and not _is_something_else(kind, match[0], before):
                yield Found(*match.span(), kind)
    for kind, labelled in _LABELLED.items():
        matches = _regex(labelled).finditer(text)
        yield from (Found(*each.span(1), kind) for each in matches if _is_valid(kind, each[1]))


def _is_something_else(kind: str, value: str, before: str) -> bool:
    if kind == "phone" and _regex(_NO_PHONE).fullmatch(value):
        return True
    if not value.isdigit():
        return False
    labels = (_A_REFERENCE, _AN_ID) if kind == "phone" else (_A_REFERENCE,)
    return any(_regex(label).search(before) for label in labels)


def _is_valid(kind: str, digits: str) -> bool:
    if kind == "card":
        doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
        luhn = sum(map(int, digits[::-2])) + sum(doubled)
        return luhn % 10 == 0 and bool(_regex(_CARD_NETWORKS).fullmatch(digits))
    if kind == "cn_id":
        # ISO 7064, MOD 11-2.
        values = (10 if digit == "X" else int(digit) for digit in reversed(digits))
        return sum(value << place for place, value in enumerate(values)) % 11 == 1
    return kind != "ssn" or bool(_regex(_ISSUED_SSN).fullmatch(digits))
