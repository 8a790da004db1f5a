"""Replacing many texts at once, in a time that does not grow with their number."""

from collections.abc import Mapping
from typing import Any

import re2

_FEW = 64


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def byte_options() -> Any:
    """For RE2 over bytes. Without groups to fill in, it never leaves its fastest engine."""
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 64 << 20
    options.never_capture = True
    options.log_errors = False
    return options


class Redactor:
    """Replaces each key of `marks` in one pass, longest first, leaving earlier marks whole."""

    def __init__(self, marks: Mapping[str, str]) -> None:
        settled = {mark: mark for mark in marks.values() if mark} | dict(marks)
        self._marks = {to_bytes(text): to_bytes(mark) for text, mark in settled.items()}
        # The search is for how the texts open, and a look-up by length does the rest.
        # Many texts get shorter openings, which they are likelier to share.
        self._width = min([8 if len(marks) < _FEW else 4, *map(len, self._marks)])
        self._lengths: dict[bytes, list[int]] = {}
        sizes = {(len(text), text[: self._width]) for text in self._marks}
        for length, opening in sorted(sizes, reverse=True):
            self._lengths.setdefault(opening, []).append(length)
        openings = b"|".join(map(re2.escape, sorted(self._lengths)))
        self._openings = re2.compile(openings, byte_options()) if marks else None

    def __call__(self, text: str) -> str:
        if self._openings is None:
            return text
        data, parts = to_bytes(text), []
        copied = position = 0
        while hit := self._openings.search(data, position):
            start = hit.start()
            position = start + 1
            for length in self._lengths[data[start : start + self._width]]:
                if (mark := self._marks.get(found := data[start : start + length])) is not None:
                    parts += [data[copied:start], mark]
                    copied = position = start + len(found)
                    break
        return to_text(b"".join([*parts, data[copied:]])) if parts else text
