"""Reading one word: its quotes, escapes, expansions and substitutions."""

import re
from abc import ABC, abstractmethod
from typing import Self

from leverframe.shell.syntax import (
    Budget,
    Parameter,
    Part,
    Script,
    ShellError,
    Substitution,
    Text,
    Token,
)
from leverframe.shell.words import unescape

_BARE = re.compile(r"""[^ \t\n|&;()<>'"\\$`]+""")
_IN_BRACES = re.compile(r"""[^}'"\\$`]+""")
_IN_QUOTED_DEFAULT = re.compile(r"""[^}"\\$`]+""")
_IN_QUOTES = re.compile(r"""(?:[^"\\$`]++|\\[^"\\$`\n]|(?!))++""")
_IN_HEREDOC = re.compile(r"(?:[^\\$`]++|\\[^\\$`\n]|(?!))++")
_ANSI_C = re.compile(r"\$'((?:[^'\\]++|\\.|(?!))*+)'", re.S)
_BACKTICKS = re.compile(r"`((?:[^`\\]++|\\.|(?!))*+)`", re.S)
_NAME = re.compile(r"\$([A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-])")
_BRACED = re.compile(
    r"\$\{([#!](?!\}))?(\w+|[@*#?$!-])?(?:\[([^]$`]*)\])?(:?[-=+?]|##?|%%?|//?)?", re.A
)
_PARENTHESIS = re.compile(r"[()]")


class TokenReader(ABC):
    def __init__(self, text: str, budget: Budget) -> None:
        self.text = text
        self.at = 0
        self.budget = budget

    @abstractmethod
    def script(self, nested: bool = False) -> Script:
        """Read to the end of the text or, if nested, past the closing parenthesis."""

    def token(self, plain: re.Pattern[str] = _BARE) -> Token:
        """The word that starts here; empty if none does."""
        text = self.text
        parts: list[Part] = []
        while True:
            self.budget.spend()
            if found := self.take(plain):
                parts.append(Text(found[0], False))
            character = text[self.at : self.at + 1]
            if character in " \t\n;|&)}":
                return tuple(parts)
            if character == "'":
                end = text.find("'", self.at + 1)
                if end < 0:
                    raise ShellError("a ' is never closed")
                parts.append(Text(text[self.at + 1 : end], True))
                self.at = end + 1
            elif character == '"':
                self.at += 1
                parts += self._interpolated(_IN_QUOTES) or [Text("", True)]
                self._close('"')
            elif character == "\\":
                parts += self._escaped()
            elif found := self.take(_ANSI_C):
                parts.append(Text(unescape(found[1]), True))
            elif text.startswith('$"', self.at):
                self.at += 1
            elif character in "$`":
                parts.append(self._expansion(quoted=False))
            elif text.startswith(("<(", ">("), self.at):
                self.at += 2
                parts.append(Substitution(self.script(nested=True), True, as_file=True))
            elif character == "(" and parts and text[self.at - 1] in "?*+@!":
                parts[-1:] = self._extended_glob(parts[-1])
            else:
                return tuple(parts)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def body(self, text: str) -> Token:
        """Text in which only expansions are special, as in a heredoc."""
        if "$" not in text and "`" not in text and "\\" not in text:
            return (Text(text, True),)
        with self.budget:
            return tuple(self._reader(text)._interpolated(_IN_HEREDOC))

    def arithmetic(self, start: int) -> Parameter | None:
        """Read `((...))` at `start`, unless the parentheses are two subshells."""
        if not self.text.startswith("((", start):
            return None
        end = self._after_pair(start + 1)
        if not self.text.startswith(")", end):
            return None
        self.at = end + 1
        return Parameter("", True, operand=self.body(self.text[start + 2 : end - 1]))

    def _reader(self, text: str) -> Self:
        return type(self)(text, self.budget)

    def _interpolated(self, plain: re.Pattern[str]) -> list[Part]:
        parts: list[Part] = []
        while True:
            self.budget.spend()
            if found := self.take(plain):
                parts.append(Text(found[0], True))
            character = self.text[self.at : self.at + 1]
            if character in '"':
                return parts
            parts += self._escaped() if character == "\\" else [self._expansion(quoted=True)]

    def _escaped(self) -> list[Part]:
        character = self.text[self.at + 1 : self.at + 2]
        self.at += 1 + len(character)
        return [] if character == "\n" else [Text(character or "\\", True)]

    def _expansion(self, quoted: bool) -> Part:
        if found := self.take(_NAME):
            return Parameter(found[1], quoted)
        if found := self.take(_BACKTICKS):
            inner = re.sub(r'\\([`$\\"])' if quoted else r"\\([`$\\])", r"\1", found[1])
            return Substitution(self._reader(inner).script(), quoted)
        if self.text[self.at] == "`":
            raise ShellError("a ` is never closed")
        if found := self.take(_BRACED):
            prefix, name, subscript, operator = found.groups("")
            is_default = quoted and operator.endswith(("-", "=", "+", "?"))
            with self.budget:
                operand = self.token(_IN_QUOTED_DEFAULT if is_default else _IN_BRACES)
            self._close("}")
            return Parameter("" if prefix else name, quoted, operator, operand, subscript)
        if calculation := self.arithmetic(self.at + 1):
            return calculation
        if self.text.startswith("$(", self.at):
            self.at += 2
            return Substitution(self.script(nested=True), quoted)
        self.at += 1
        return Text("$", True)

    def _extended_glob(self, before: Part) -> list[Part]:
        """`!(a|b)` and its kin become `*`, which matches all that they can."""
        start, self.at = self.at, self._after_pair(self.at)
        inside = self.body(self.text[start : self.at])
        if isinstance(before, Text):
            before = Text(before.text[:-1], before.quoted)
        return [before, Text("*", False), *(part for part in inside if not isinstance(part, Text))]

    def _after_pair(self, start: int) -> int:
        depth = 0
        for found in _PARENTHESIS.finditer(self.text, start):
            self.budget.spend()
            depth += 1 if found[0] == "(" else -1
            if not depth:
                return found.end()
        raise ShellError("a ( is never closed")

    def _close(self, closer: str) -> None:
        if not self.text.startswith(closer, self.at):
            raise ShellError(f"a closing {closer} is missing")
        self.at += 1
