"""Tables of subcommands, and matching a command against them.

A phrase lists the leading operands, such as `volume rm|prune`. In it `*` is any text, `...` is
any number of operands, `-v|--volumes` is an option that must be there, and `!word` is an option
or operand that must not. An operand that follows an option may be that option's value, so it
can be passed over.
"""

import fnmatch
import re
from collections.abc import Iterator, Sequence
from functools import cache

from leverframe.shell import Command, display

from ..effects import Effect, destroys

_REHEARSAL = re.compile(
    r"--?help|--(?:dry-?run(?:=(?!none|false).*)?|dry_run|what-if|pretend|preview-only"
    r"|generate-cli-skeleton)"
)
_SPELLED_OUT = re.compile(r"\w[\w:|-]*")
_MAX_OPERANDS = 24
_MAX_WORD = 200


class Row:
    def __init__(self, programs: str, rule: str, harm: str, *phrases: str) -> None:
        """For the rule `secret-read`, `harm` names the secret that the command prints."""
        self.programs = programs.split()
        self.rule = rule
        self.harm = harm
        self.phrases = [phrase.split() for phrase in phrases or [""]]
        keys = list(map(_key_words, self.phrases))
        self._keys = frozenset().union(*keys) if all(keys) else None

    def may_match(self, words: set[str]) -> bool:
        """A quick look at the words, in lower case, which rules out most commands."""
        return self._keys is None or not self._keys.isdisjoint(words)


def _key_words(phrase: list[str]) -> list[str]:
    """Words of which the command needs one, if the phrase spells any out."""
    return next((part.lower().split("|") for part in phrase if _SPELLED_OUT.fullmatch(part)), [])


class Phrasebook:
    def __init__(self, *rows: Row) -> None:
        self._rows: dict[str, list[Row]] = {}
        for row in rows:
            for program in row.programs:
                self._rows.setdefault(program, []).append(row)

    def effects(self, command: Command) -> Iterator[Effect]:
        rows = self._rows.get(command.program)
        if not rows or (command.wraps and command.script is None):
            return
        lowered = set(map(str.lower, command.arguments))
        rows = [row for row in rows if row.may_match(lowered)]
        if not rows:
            return
        words = _Words(command.arguments)
        for row in rows:
            if any(map(words.match, row.phrases)):
                if row.rule == "secret-read":
                    yield Effect("reveal", row.harm, detail=command.program)
                else:
                    said = display(" ".join([command.program, *words.firm[:4]]))[:80]
                    yield destroys(row.rule, f"{row.harm} (`{said}`)")
                return


def is_rehearsal(command: Command) -> bool:
    """Help, or a dry run."""
    for word in command.arguments:
        if word == "--":
            break
        if word.startswith("-") and _REHEARSAL.fullmatch(word):
            return True
    return False


@cache
def _compiled(alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, alternatives.split("|"))), re.I)


class _Words:
    def __init__(self, words: Sequence[str]) -> None:
        self._options: set[str] = set()
        self._operands: list[tuple[str, bool]] = []
        after_option = False
        for whole in words:
            word = whole[:_MAX_WORD]
            if word.startswith("-"):
                self._options |= {word, word.partition("=")[0]}
                if len(word) <= 4 and word[1:].isalpha():
                    self._options.update(f"-{letter}" for letter in word[1:])
            elif len(self._operands) < _MAX_OPERANDS:
                self._operands.append((word, after_option))
            after_option = word.startswith("-") and "=" not in word
        self.firm = [word for word, may_be_value in self._operands if not may_be_value]
        self._wants_help = words[-1:] == ("-h",) or "help" in self.firm[:1] + self.firm[-1:]

    def match(self, phrase: list[str]) -> bool:
        positions, is_loose = {0}, False
        for part in phrase:
            if part[0] == "-":
                if self._options.isdisjoint(part.split("|")):
                    return False
            elif part[0] == "!":
                words = (*self._options, *(word for word, _ in self._operands))
                if any(map(_compiled(part[1:]).match, words)):
                    return False
            elif part == "...":
                is_loose = True
            else:
                positions = {end for at in positions for end in self._ends(part, at, is_loose)}
                is_loose = False
                if not positions:
                    return False
        return not self._wants_help

    def _ends(self, part: str, start: int, is_loose: bool) -> Iterator[int]:
        for end, (word, may_be_value) in enumerate(self._operands[start:], start + 1):
            if _compiled(part).match(word):
                yield end
            if not (may_be_value or is_loose):
                return
