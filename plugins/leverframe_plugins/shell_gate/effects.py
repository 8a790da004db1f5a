"""What a call does, apart from how it is spelled."""

from dataclasses import dataclass
from typing import Any, Literal

from leverframe.shell import Command, Word, absolute, display

Action = Literal[
    "delete", "wipe", "write", "edit", "create", "copy", "move", "permit", "unpack", "drop",
    "probe", "discard", "save", "rewrite", "read", "reveal", "send", "download",
    "run", "connect", "kill", "destroy",
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class Effect:
    """`wipe` empties a file, `write` gives it new content, and `edit` keeps what it had."""

    action: Action
    target: str
    """An absolute path, or else words for what is meant."""
    glob: bool = False
    deep: bool = False
    """It reaches everything below a folder."""
    relative: bool = False
    """The target depends on the working folder."""
    origin: str = ""
    """What is copied or moved; for `discard`, the folder where git runs; for `send`, the host."""
    detail: str = ""
    """By action:

    - `discard`, `save`: the kinds of work, separated by spaces
    - `copy`, `move`: `into` or `onto`, where the words tell whether the target is a folder
    - `delete`: `through` if a final symlink is followed, `mirror` on the host `origin`
    - `write`: `filler` for zeros or noise
    - `drop`: the statement that empties the database file
    - `run`: `stdin` if the code evaluates its input
    - `permit`: the mode
    - `reveal`: who issued the secret
    """
    keeps_old: bool = False
    """A copy or move that replaces nothing, or keeps a backup. For `discard`, a word that is a
    branch unless there is such a path."""
    rule: str = ""
    """For `destroy`, which needs no look at the disk."""

    def __str__(self) -> str:
        origin = f"{self.origin} to " if self.action in ("copy", "move") else ""
        kinds = f"{self.detail} work in " if self.action in ("discard", "save") else ""
        return display(f"{self.action} {origin}{kinds}{self.target}")[:200].rstrip()


def on(action: Action, path: str, command: Command, **more: Any) -> Effect:
    """An effect on a path that the command names."""
    glob = isinstance(path, Word) and path.glob
    if action == "delete" and path.endswith(("/", "/.")):
        more.setdefault("detail", "through")
    return Effect(
        action, absolute(path, command.cwd), glob, relative=not path.startswith("/"), **more
    )


def destroys(rule: str, harm: str) -> Effect:
    return Effect("destroy", harm, rule=rule)
