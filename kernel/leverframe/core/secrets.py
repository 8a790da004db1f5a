"""The one secret detector. It masks the journal, and plugins reach it as `ctx.secrets`."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import re2

from leverframe.core.values import encode, map_strings

# Where a pattern has a group, the group is the secret and the rest is its setting.
_PATTERNS: Mapping[str, str] = {
    "private-key": (
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\[rn])+"
        r"(?:[A-Za-z0-9+/=:,.\s\\→]|-[A-Za-z0-9]){32,}(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----)?"
    ),
    "anthropic-key": r"sk-ant-[a-z]{3,6}\d\d-[\w-]{32,}",
    "openai-key": r"sk-(?:proj|svcacct|admin)-[\w-]{32,}|\bsk-[A-Za-z0-9]{40,}",
    "aws-key-id": r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "aws-secret-key": r"""(?i:aws_?secret_?(?:access_?)?key)["']?\s*[=:]\s*["']?([\w/+]{40})""",
    "github-token": r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,}",
    "gitlab-token": r"glpat-[\w-]{20,}",
    "google-key": r"AIza[\w-]{35}",
    "slack-token": r"xox[abeprs]-[A-Za-z0-9-]{20,}",
    "stripe-key": r"[sr]k_(?:live|test)_[A-Za-z0-9]{20,}",
    "npm-token": r"npm_[A-Za-z0-9]{36}",
    "jwt": r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}",
    "bearer-token": r"(?i:authorization)\W{1,4}(?i:bearer|basic|token) ([\w.~+/=-]{20,})",
    "url-password": r"""://[^\s:/@"']*:([^\s/@"'$<{\[*][^\s/@"']{2,})@""",
}


def _compile(pattern: str) -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 64 << 20
    return re2.compile(pattern.encode(), options)


_KINDS = {kind: _compile(pattern) for kind, pattern in _PATTERNS.items()}
_ANY = _compile("|".join(f"(?:{pattern})" for pattern in _PATTERNS.values()))


@dataclass(frozen=True, slots=True)
class Secret:
    kind: str
    value: str
    fingerprint: str
    """The same for the same value in one state folder, and useless without its key."""

    @property
    def mark(self) -> str:
        return f"[secret:{self.kind}:{self.fingerprint}]"


class Detector:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def find(self, text: str) -> list[Secret]:
        return [secret for _, _, secret in self._scan(_bytes(text))]

    def mask(self, text: str) -> str:
        """The text with each secret replaced by its mark."""
        data, position, parts = _bytes(text), 0, []
        for start, end, secret in self._scan(data):
            parts += [data[position:start], secret.mark.encode()]
            position = end
        return _text(b"".join([*parts, data[position:]])) if parts else text

    def masked_json(self, value: object) -> bytes:
        """`value` as JSON without its secrets. Where it has none, this costs one scan."""
        data = encode(value)
        if _ANY.search(_bytes(data.decode("unicode_escape"))) is None:
            return data
        return encode(map_strings(json.loads(data), self.mask, keys=True))

    def _scan(self, data: bytes) -> list[tuple[int, int, Secret]]:
        found = []
        for hit in _ANY.finditer(data):
            for kind, pattern in _KINDS.items():
                if match := pattern.fullmatch(data, hit.start(), hit.end()):
                    start, end = match.span(pattern.groups)
                    digest = hashlib.blake2b(data[start:end], key=self._key, digest_size=6)
                    found.append(
                        (start, end, Secret(kind, _text(data[start:end]), digest.hexdigest()))
                    )
                    break
        return found


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")
