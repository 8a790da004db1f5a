"""Finding secrets, and the marks that stand in for them."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator

from leverframe.core.context import Secret
from leverframe.core.redaction import Redactor, to_bytes, to_text
from leverframe.core.secrets import private_keys
from leverframe.core.secrets.providers import PROVIDERS
from leverframe.core.secrets.scan import MARK, has_candidate, scan
from leverframe.core.values import encode, map_strings

_ISSUERS = {provider.kind: tuple(provider.issuers.split()) for provider in PROVIDERS}
_ISSUERS["aws-secret-key"] = _ISSUERS["aws-key-id"]
_MARK = re.compile(MARK)


class Detector:
    def __init__(self, key: bytes) -> None:
        self._hash = hashlib.blake2b(key=key, digest_size=4)

    def find(self, text: str) -> list[Secret]:
        """Each secret once, in order."""
        data = to_bytes(text)
        found = dict.fromkeys(
            (kind, value := data[start:end], data[lead:start] if _is_plain(value) else b"")
            for kind, start, end, lead in scan(data)
        )
        return [
            Secret(
                kind,
                to_text(value),
                self._fingerprint(kind, value),
                _ISSUERS.get(kind, ()),
                to_text(lead),
            )
            for kind, value, lead in found
        ]

    def find_in(self, value: object) -> list[Secret]:
        """The secrets in a JSON value, with those that a member's name gives away."""
        texts = dict.fromkeys(_texts(value))
        # Starting a scan costs more than a short text does, and nearly every value is clean.
        if not has_candidate(to_bytes("\n".join(texts))):
            return []
        return list(dict.fromkeys(secret for text in texts for secret in self.find(text)))

    def redactions(self, secrets: Iterable[Secret]) -> dict[str, str]:
        """What to pass as `modify(redact=...)`. Lines keep their numbers."""
        return {
            each.lead + each.value: each.lead + each.mark + "\n" * each.value.count("\n")
            for each in secrets
        }

    def marks_in(self, text: str) -> list[str]:
        """The marks that stand for real values here. One quoted from elsewhere is only text."""
        found = _MARK.finditer(text)
        return [mark[0] for mark in found if self._sealed(mark[1][:8]) == mark[1]]

    def mask(self, text: str) -> str:
        """The text with each secret replaced by its mark."""
        secrets = self.find(text)
        return Redactor(self.redactions(secrets))(text) if secrets else text

    def masked_json(self, value: object) -> bytes:
        """`value` as JSON without its secrets. Where it has none, this costs one scan."""
        data = encode(value)
        unescaped = to_bytes(data.decode("unicode_escape")) if b"\\" in data else data
        if not has_candidate(unescaped):
            return data
        plain = json.loads(data)
        if not (secrets := self.find_in(plain)):
            return data
        return encode(map_strings(plain, Redactor(self.redactions(secrets)), keys=True))

    def digest(self, text: str) -> str:
        """Tells texts apart. Without the key, it is no help in guessing one."""
        return self._digest(to_bytes(text))

    def _fingerprint(self, kind: str, value: bytes) -> str:
        return self._sealed(
            self._digest(private_keys.identity(value) if kind == "private-key" else value)
        )

    def _sealed(self, digest: str) -> str:
        """Four check digits let a mark be recognised without a record of it."""
        return digest + self._digest(digest.encode())[:4]

    def _digest(self, data: bytes) -> str:
        keyed = self._hash.copy()
        keyed.update(data)
        return keyed.hexdigest()


def _is_plain(value: bytes) -> bool:
    return len(value) < 8 or (len(value) < 16 and value.isalpha() and value.islower())


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for name, item in value.items():
            if isinstance(item, str) and len(item) < 4096 and "\n" not in item:
                yield f'{name}="{item}"'
            yield name
            yield from _texts(item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
