"""Expanded words, and the parts of them that only running the command would tell."""

import posixpath
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leverframe.shell.commands import Command

UNKNOWN = "\ue000"
"""Marks an unknown part of a word. `${NAME}` follows it for a variable, and `…` for the rest."""
SOMETHING = UNKNOWN + "…"
WILDCARD = re.compile(r"[*?]|\[[^][/]+\]")

_UNKNOWN_PART = re.compile(UNKNOWN + r"+(?:\$\{\w+\}|…)?")
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{4})|(0?[0-7]{1,3})|(.))", re.S)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


class Word(str):
    """An argument, or a stream of text, with where it came from."""

    glob: bool = False
    """It is a pattern for paths. `**` stands for any depth."""
    sources: tuple["Command", ...] = ()
    """The commands whose output is in it."""
    variables: tuple[str, ...] = ()
    """The variables of the surrounding environment whose values are in it."""

    @property
    def known(self) -> bool:
        return UNKNOWN not in self

    def with_text(self, text: str) -> "Word":
        word = Word(text)
        word.__dict__.update(self.__dict__)
        return word


def pattern(text: str) -> Word:
    word = Word(text)
    word.glob = True
    return word


def join(words: Sequence[Word], separator: str = "") -> Word:
    if len(words) == 1:
        return words[0]
    joined = Word(separator.join(words))
    if special := [word for word in words if word.__dict__]:
        joined.glob = any(word.glob for word in special)
        joined.sources = tuple(dict.fromkeys(each for word in special for each in word.sources))
        joined.variables = tuple(dict.fromkeys(each for word in special for each in word.variables))
    return joined


def absolute(path: str, cwd: str) -> str:
    """The path from the root, or from an unknown part if it or `cwd` begins with one."""
    whole = path if path.startswith(("/", UNKNOWN)) else f"{cwd}/{path}"
    if UNKNOWN in whole and ".." in whole.split("/"):
        return whole
    return posixpath.normpath(whole).replace("//", "/")


def display(text: str) -> str:
    return text.replace(UNKNOWN, "")


def as_pattern(text: str) -> str:
    """With `*` for each unknown part."""
    return _UNKNOWN_PART.sub("*", text)


def unescape(text: str) -> str:
    """Backslash escapes as `printf` and `$'...'` read them. A NUL separates, like a newline."""

    def character(found: re.Match[str]) -> str:
        if found[4]:
            return _ESCAPES.get(found[4], found[0])
        code = int(found[3], 8) if found[3] else int(found[1] or found[2], 16)
        return "?" if 0xD800 <= code <= 0xDFFF else chr(code or 10)

    return _ESCAPE.sub(character, text)
