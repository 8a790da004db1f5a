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


def within(path: str, roots: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(root.rstrip("/") + "/") for root in roots)
