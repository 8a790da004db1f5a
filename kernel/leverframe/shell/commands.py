"""A command with its words expanded, and the place where it runs."""

from collections.abc import Mapping
from dataclasses import dataclass

from leverframe.shell.words import Word

_MAX_UPSTREAM = 50


@dataclass(frozen=True, slots=True)
class Machine:
    """Another host, or a container."""

    name: str
    fresh: bool = False
    """A container made for this command: only what is mounted in it is of value."""
    mounts: tuple[tuple[str, str], ...] = ()
    """Pairs of a path or volume outside, and its path inside."""


@dataclass(slots=True, eq=False)
class Command:
    """One program that would run. A wrapper such as `sudo` is listed, and then what it runs.

    A redirection to or from a file is listed as a command too, named `<`, `>` or `>>`.
    """

    program: str
    """Its name in lower case, without folder or version."""
    argv: tuple[Word, ...]
    cwd: str
    env: Mapping[str, Word]
    """The variables that the text has set."""
    stdin: Word | None
    shown: bool
    """Whether its output reaches the caller, rather than a pipe, a file or a substitution."""
    via: tuple[str, ...] = ()
    """The programs, and functions as `name()`, that run it, outermost first."""
    machine: Machine | None = None
    cwd_if_cd_failed: str = ""
    """Where it runs if the last `cd` fails, when nothing checks for that."""
    saved_in: str = ""
    """The script on disk that it was read from."""
    checked: bool = False
    """Whether what follows waits for it to succeed, through `set -e`, or `&&` with no `||`."""
    output: Word | None = None
    """What it prints, as far as its words tell."""
    wraps: bool = False
    """Whether the commands that it runs are listed after it."""
    language: str = ""
    """For an interpreter: `shell`, `python`, `javascript`, `ruby`, `perl` and so on."""
    code: Word | None = None
    """What an interpreter is given to run."""
    script: Word | None = None
    """The file that holds the code."""

    @property
    def arguments(self) -> tuple[Word, ...]:
        return self.argv[1:]

    @property
    def feeders(self) -> tuple["Command", ...]:
        """The commands whose output is its input."""
        return self.stdin.sources if self.stdin is not None else ()

    def upstream(self) -> list["Command"]:
        """The nearest commands whose output reaches its input or its words, at any distance."""
        found = [self]
        for command in found:
            if len(found) <= _MAX_UPSTREAM:
                found += command.feeders
                found += (source for word in command.arguments for source in word.sources)
        return found[1 : _MAX_UPSTREAM + 1]
