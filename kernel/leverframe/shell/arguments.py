"""A command's words as options and operands, in the manner of getopt."""

from collections.abc import Sequence
from functools import lru_cache

from leverframe.shell.words import Word


@lru_cache(maxsize=1024)
def _names(spaced: str) -> frozenset[str]:
    return frozenset(spaced.split())


class Arguments:
    """`valued` lists the options that take a value. Lists of names are separated by spaces.

    With `in_order`, the first operand ends the options, as it does for a wrapper.
    """

    def __init__(self, words: Sequence[Word], valued: str = "", *, in_order: bool = False) -> None:
        self.options: list[tuple[str, Word | None]] = []
        self.operands: list[Word] = []
        self.after_dashes: list[Word] | None = None
        """The operands after `--`, if that is there."""
        takes_value = _names(valued)
        rest = iter(words)
        for word in rest:
            if word == "--":
                self.after_dashes = list(rest)
                self.operands += self.after_dashes
            elif len(word) < 2 or word[0] != "-":
                self.operands += [word, *rest] if in_order else [word]
            elif word in takes_value:
                self.options.append((word, next(rest, None)))
            elif word[1] == "-":
                name, equals, value = word.partition("=")
                self.options.append((name, word.with_text(value) if equals else None))
            else:
                for index, letter in enumerate(word[1:64], start=2):
                    if f"-{letter}" in takes_value:
                        given = word.with_text(word[index:]) or next(rest, None)
                        self.options.append((f"-{letter}", given))
                        break
                    self.options.append((f"-{letter}", None))
        self._given = {name for name, _ in self.options}

    def skip_operand(self, valued: str) -> "Arguments":
        """Read on, in order, past the first operand. The options so far are kept."""
        rest = Arguments(self.operands[1:], valued, in_order=True)
        rest.options[:0] = self.options
        rest._given |= self._given
        return rest

    def has(self, names: str) -> bool:
        return not _names(names).isdisjoint(self._given)

    def values(self, names: str) -> list[Word]:
        wanted = _names(names)
        return [value for name, value in self.options if name in wanted and value is not None]

    def value(self, names: str) -> Word | None:
        """The last one given."""
        return next(reversed(self.values(names)), None)
