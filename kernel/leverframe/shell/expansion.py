"""From a word as it is written to the arguments that it becomes."""

import posixpath
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from leverframe.shell.scope import Scope
from leverframe.shell.syntax import Budget, Parameter, Substitution, Text, Token
from leverframe.shell.words import SOMETHING, WILDCARD, Word, join, pattern

_SPECIAL = re.compile(r"[*?\[{~]")
_CHOICES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
_RANGE = re.compile(r"\{-?\w+\.\.-?\w+(?:\.\.\d+)?\}")
_TILDE = re.compile(r"(^|^\w+=)~([\w.-]*)(?=/|$)")
_MAX_TRIMMED = 1024


class Expander:
    def __init__(self, budget: Budget, substitute: Callable[[Substitution, Scope], Word]) -> None:
        self._budget = budget
        self._substitute = substitute

    def fields(self, tokens: list[Token], scope: Scope) -> list[Word]:
        words = []
        self._budget.spend(len(tokens))
        for token in tokens:
            first = token[0]
            if len(token) == 1 and isinstance(first, Text) and not _SPECIAL.search(first.text):
                words.append(Word(first.text))
            else:
                for choice in self._choices(token):
                    words += self._split(choice, scope)
        return words

    def single(self, token: Token, scope: Scope) -> Word:
        """Without splitting, as in an assignment or a heredoc."""
        return self._join([join(values, " ") for values, _ in self._parts(token, scope)])

    def _join(self, pieces: list[Word]) -> Word:
        self._budget.spend(characters=sum(map(len, pieces)))
        return join(pieces)

    def _choices(self, token: Token) -> list[Token]:
        """Brace expansion."""
        done, waiting = [], [token]
        while waiting:
            token = waiting.pop()
            for index, part in enumerate(token):
                if isinstance(part, Text) and not part.quoted:
                    found = _CHOICES.search(part.text)
                    if found is None:
                        continue
                    head, tail = part.text[: found.start()], part.text[found.end() :]
                    choices = found[1].split(",")
                    self._budget.spend(len(choices) * (len(token) + len(part.text) // 64))
                    waiting += [
                        (*token[:index], Text(head + choice + tail, False), *token[index + 1 :])
                        for choice in reversed(choices)
                    ]
                    break
            else:
                done.append(token)
        return done

    def _split(self, token: Token, scope: Scope) -> list[Word]:
        fields: list[list[Word]] = [[]]
        for values, splits in self._parts(token, scope):
            if splits:
                values = [
                    _globbed(value.with_text(piece))
                    for value in values
                    for piece in value.split(None, 200_000)
                ]
            self._budget.spend(len(values))
            fields[-1] += values[:1]
            fields += [[value] for value in values[1:]]
        return [self._join(pieces) for pieces in fields if pieces]

    def _parts(self, token: Token, scope: Scope) -> Iterator[tuple[list[Word], bool]]:
        """The values of each part, and whether they are split at white space."""
        self._budget.spend(len(token) // 4)
        for index, part in enumerate(token):
            if isinstance(part, Substitution):
                yield [self._substitute(part, scope)], not part.quoted
            elif isinstance(part, Parameter):
                yield self._parameter(part, scope), not part.quoted
            elif part.quoted:
                yield [Word(part.text)], False
            else:
                text = _RANGE.sub("*", part.text)
                text = text if index else _TILDE.sub(lambda found: _home(found, scope), text)
                yield [pattern(text) if WILDCARD.search(text) else Word(text)], False

    def _parameter(self, part: Parameter, scope: Scope) -> list[Word]:
        operand = self.single(part.operand, scope) if part.operand else Word()
        if part.name in ("@", "*") or part.subscript in ("@", "*"):
            name = part.name if part.subscript else "@"
            return scope.arrays.get(name, [Word(SOMETHING)])
        if not part.name or (operand and not part.operator):
            return [Word(SOMETHING)]
        value = scope.get(part.name)
        if part.subscript:
            items = {str(at): item for at, item in enumerate(scope.arrays.get(part.name, [value]))}
            value = items.get(part.subscript, Word(SOMETHING))
        operator = part.operator.lstrip(":")
        if operator in ("-", "="):
            if not value or value.variables == (part.name,):
                # The default is the one value that the text tells.
                value = join([value, operand]).with_text(operand) if operand else value
            if operator == "=":
                scope.set(part.name, value)
        elif operator == "+":
            value = operand if value else Word()
        elif operator not in ("", "?"):
            self._budget.spend(min(len(value), _MAX_TRIMMED) // 8)
            value = value.with_text(_edited(value, operator, operand))
        return [value]


def _globbed(word: Word) -> Word:
    word.glob = word.glob or bool(WILDCARD.search(word))
    return word


def _home(found: re.Match[str], scope: Scope) -> str:
    home, user = scope.get("HOME"), found[2]
    if user in ("", posixpath.basename(home)):
        return found[1] + home
    return found[1] + ("/root" if user == "root" else f"/home/{user}")


def _edited(value: Word, operator: str, operand: Word) -> str:
    """`${value#prefix}`, `${value%suffix}` and `${value/old/new}`."""
    if not (value.known and operand.known) or len(value) + len(operand) > _MAX_TRIMMED:
        return SOMETHING
    if operator[0] == "/":
        old, _, new = operand.partition("/")
        if not old or WILDCARD.search(old) or old[0] in "#%":
            return SOMETHING
        return value.replace(old, new, -1 if operator == "//" else 1)
    cuts = range(len(value) + 1)
    for cut in cuts if operator in ("#", "%%") else reversed(cuts):
        head, tail = value[:cut], value[cut:]
        if fnmatchcase(head if operator[0] == "#" else tail, operand):
            return tail if operator[0] == "#" else head
    return value
