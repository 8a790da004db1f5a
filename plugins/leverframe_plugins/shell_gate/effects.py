"""What a call does, apart from how it is spelled."""

from dataclasses import dataclass
from typing import Any, Literal

from leverframe.shell import Command, Word, absolute, display

from .paths import covers

Action = Literal[
    "delete", "wipe", "write", "edit", "create", "copy", "move", "permit", "unpack", "drop",
    "link", "probe", "discard", "save", "unstash", "drop-stash", "branch", "drop-branch",
    "rewrite", "read", "reveal", "send", "download", "run", "connect", "kill", "destroy",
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
    """What is copied, moved or linked to; for `discard`, where git runs; for `send`, the host."""
    detail: str = ""
    """By action:

    - `discard`, `save`: the kinds of work, separated by spaces; with `submodules`, in each of them
    - `copy`, `move`: `into` or `onto`, where the words tell whether the target is a folder
    - `delete`: `through` if a final symlink is followed, `mirror` on the host `origin`
    - `write`: `filler` for zeros or noise
    - `drop`: the statement that empties the database file
    - `run`: `stdin` if the code evaluates its input
    - `unstash`: `kept` if the stash stays, and what follows waits for it to apply
    - `permit`: the mode
    - `reveal`: who issued the secret
    """
    keeps_old: bool = False
    """A copy or move that replaces nothing, or keeps a backup. For `discard`, a word that is a
    branch unless there is such a path."""
    rule: str = ""
    """For `destroy`, which needs no look at the disk."""

    def takes(self, folder: str) -> bool:
        """Whether it reaches the folder and all that is in it."""
        return self.deep and covers(self.target, self.glob, folder)

    def __str__(self) -> str:
        match self.action:
            case "copy" | "move":
                what = f"{self.origin} to {self.target}"
            case "link":
                what = f"{self.target} to {self.origin}"
            case "discard" | "save" if self.detail:
                what = f"{self.detail.replace(' ', ' and ')} work in {self.target or self.origin}"
            case "send":
                what = f"{self.target or 'its input and arguments'} to {self.origin}"
            case "download":
                what = f"from {self.origin} to {self.target or 'its output'}"
            case "reveal" | "run" if not self.target:
                what = "the environment" if self.action == "reveal" else "code that it is given"
            case "destroy":
                what = f"({self.rule}) {self.target}"
            case _:
                what = self.target
        return display(f"{self.action} {what}")[:200]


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
