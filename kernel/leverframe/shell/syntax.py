"""A parsed script, and the limits on reading one."""

import time
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

MAX_DEPTH = 40
MAX_STEPS = 100_000
MAX_COMMANDS = 5_000
MAX_CHARACTERS = 128 << 20
MAX_PROCESSOR_S = 1
_STEPS_BETWEEN_TIMINGS = 64
DECLARATIONS = ("export", "local", "declare", "readonly", "typeset")


class ShellError(ValueError):
    """The text is not valid bash."""


class LimitError(ShellError):
    """The text is too large, or too deeply nested, to follow."""


class Budget:
    """The work left for one text, and for every text found inside it.

    Steps differ in cost, so the thread's processor time is limited too. A short text is never
    timed.
    """

    def __init__(self) -> None:
        self._steps = self._characters = self._depth = 0
        self._next_timing = _STEPS_BETWEEN_TIMINGS
        self._deadline = 0.0

    def spend(self, steps: int = 1, characters: int = 0) -> None:
        self._steps += steps
        self._characters += characters
        if self._steps > MAX_STEPS:
            raise LimitError(f"it has more than {MAX_STEPS:,} words and expansions")
        if self._characters > MAX_CHARACTERS:
            raise LimitError(f"it expands to more than {MAX_CHARACTERS >> 20} MB")
        if self._steps >= self._next_timing:
            self._next_timing = self._steps + _STEPS_BETWEEN_TIMINGS
            now = time.thread_time()
            self._deadline = self._deadline or now + MAX_PROCESSOR_S
            if now > self._deadline:
                raise LimitError(f"it takes more than {MAX_PROCESSOR_S} s to follow")

    def __enter__(self) -> None:
        if self._depth >= MAX_DEPTH:
            raise LimitError(f"it is nested more than {MAX_DEPTH} deep")
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1


class Text(NamedTuple):
    text: str
    quoted: bool


class Parameter(NamedTuple):
    """`$name` or `${name[subscript] operator operand}`. Arithmetic is one without a name."""

    name: str
    quoted: bool
    operator: str = ""
    operand: "Token" = ()
    subscript: str = ""


class Substitution(NamedTuple):
    script: "Script"
    quoted: bool
    as_file: bool = False
    """True for `<(...)` and `>(...)`."""


Part = Text | Parameter | Substitution
Token = tuple[Part, ...]
"""A word as it is written."""


class Assignment(NamedTuple):
    name: str
    values: tuple[Token, ...]
    is_array: bool
    appends: bool


@dataclass(slots=True)
class Redirection:
    descriptor: str
    operator: str
    target: Token
    """For a heredoc, its body."""


@dataclass(slots=True)
class Leaf:
    """A simple command, or the words and redirections that belong to a compound one."""

    words: list[Token] = field(default_factory=list)
    assignments: list[Assignment] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)


NodeKind = Literal[
    "command", "sequence", "chain", "pipeline", "subshell", "branch",
    "for", "while", "case", "function", "redirected",
]  # fmt: skip


class Node(NamedTuple):
    kind: NodeKind
    children: tuple["Node", ...] = ()
    leaf: int = -1
    """An index into the script's leaves."""
    checked: bool = False
    """Whether `&&` follows it."""


class Script(NamedTuple):
    root: Node
    leaves: list[Leaf]
