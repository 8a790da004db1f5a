"""All that a hook can reach besides its event."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from leverframe.core.usage import PastCall, Usage

if TYPE_CHECKING:
    from leverframe.core.secrets import Detector

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class FileInfo:
    kind: Literal["file", "folder", "link", "other"]
    size: int
    modified: float


@dataclass(frozen=True, slots=True)
class GitState:
    """A worktree. Paths are relative to `root`; one that ends in `/` is a whole folder."""

    root: str
    branch: str
    """Empty when HEAD is detached."""
    staged: tuple[str, ...]
    unstaged: tuple[str, ...]
    untracked: tuple[str, ...]
    ignored: tuple[str, ...]
    stashes: int


@dataclass(frozen=True, slots=True)
class Secret:
    kind: str
    value: str
    fingerprint: str
    """The same for the same value in one state folder, and useless without its key."""
    issuers: tuple[str, ...] = ()
    """The domains that it belongs to, where its shape tells."""
    lead: str = ""
    """The text before a value so short or plain that it is a secret only there."""

    @property
    def mark(self) -> str:
        return f"[secret:{self.kind}:{self.fingerprint}]"


class Facts(Protocol):
    """Questions about the disk. The answers are journalled, so a hook that asks stays pure.

    Paths are absolute. One outside the plugin's `read` permission raises `PermissionError`.
    """

    def resolve(self, path: str) -> str:
        """The path with every symlink followed. It need not exist."""

    def stat(self, path: str) -> FileInfo | None:
        """What is at the path, without following a final symlink."""

    def glob(self, pattern: str) -> tuple[str, ...]:
        """The matches, sorted. Raises `OverflowError` past 10,000."""

    def read(self, path: str) -> str | None:
        """The text of a regular file of at most 32 kB. Only a digest of it is journalled."""

    def branch(self, path: str) -> str:
        """The branch of the worktree that holds the path, or "". Far quicker than `git`."""

    def git(self, path: str) -> GitState | None:
        """The worktree that holds the path. Raises `OSError` if git cannot tell."""


class Store(Protocol):
    """JSON values, private to one plugin in one session. They survive restarts."""

    def get(self, key: str, kind: type[T]) -> T | None:
        """A copy of the value. Raises `TypeError` if it is not a `kind`."""

    def set(self, key: str, value: object) -> None:
        """Write a value; `None` deletes it."""

    def count(self, key: str) -> int:
        """A counter's value; a new one is 0."""

    def add(self, key: str, amount: int = 1) -> int:
        """Add to a counter atomically and return its new value."""


class Context(Protocol):
    """Valid for one call of one hook. Kept longer, it raises `ExpiredContextError`."""

    @property
    def host(self) -> str: ...

    @property
    def session(self) -> str: ...

    @property
    def run(self) -> str:
        """Changes with each prompt that a person types."""

    @property
    def agent(self) -> str:
        """The subagent's id; empty for the main agent."""

    @property
    def interactive(self) -> bool:
        """Whether the host says that a person is at its prompt."""

    @property
    def project(self) -> str:
        """The session's git worktree root, or else the folder where it started."""

    @property
    def home(self) -> str:
        """The user's home folder."""

    @property
    def own_paths(self) -> tuple[str, ...]:
        """Where Leverframe keeps its settings, its state and its code."""

    @property
    def phase(self) -> str: ...

    @property
    def now(self) -> datetime:
        """When the event arrived, in the local time zone."""

    @property
    def usage(self) -> Usage: ...

    @property
    def history(self) -> tuple[PastCall, ...]:
        """The session's last 200 tool calls, oldest first."""

    @property
    def settings(self) -> Mapping[str, Any]:
        """The plugin's settings, validated, with defaults filled in."""

    @property
    def facts(self) -> Facts: ...

    @property
    def store(self) -> Store: ...

    @property
    def secrets(self) -> "Detector":
        """The detector that masks the journal."""

    @property
    def cancelled(self) -> bool:
        """True once nobody waits for the answer. Long work should look now and then."""

    def fresh_usage(self, lag: int = 0) -> Usage:
        """`usage`, at most `lag` model turns behind. It waits briefly for a host that is late."""

    def artifact(self, text: str) -> str:
        """Keep text, secrets masked, for as long as the decision. Returns the file's path."""
