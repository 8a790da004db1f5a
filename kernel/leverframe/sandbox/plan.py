"""What one process may reach."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """Paths are absolute and free of symlinks. Each stands for all that lies under it."""

    read: tuple[str, ...]
    write: tuple[str, ...]
    hidden: tuple[str, ...]
    """Out of reach even inside a permitted folder. A path granted below one is the exception."""
    frozen: tuple[str, ...]
    """Unchangeable even inside a writable folder, with the same exception."""
    network: bool
    closed_port: int
    """The one port that stays shut when there is network."""
    subprocess: bool
    memory_mb: int
    threads: int
    file_mb: int
    stand_ins: tuple[tuple[str, str], ...] = ()
    """Folders, each with a writable one that takes its place. This needs a mount namespace."""
    carried_over: tuple[tuple[str, str], ...] = ()
    """What is permitted inside those: the name that it goes by, and its real path."""


def within(path: str, roots: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(root.rstrip("/") + "/") for root in roots)
