"""Which files of a project have changed since a moment, however they were changed."""

import itertools
import os
import re
import subprocess
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from leverframe import Store

MAX_FILES = 20_000
_MAX_READ_BYTES = 1 << 20
_STAMPS_PER_KEY = 500
_GIT_TIMEOUT_S = 20
_RUST_TESTS = re.compile(rb"#\[[\w:]*test[](].*", re.DOTALL)
_GENERATED = frozenset(
    {
        *(".git", "node_modules", "__pycache__", ".venv", "venv", ".tox", ".nox", ".pytest_cache"),
        *(".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage", "htmlcov", ".claude"),
    }
)


class Snapshot(NamedTuple):
    time: float
    head: str
    stamps: dict[str, str]
    """For each file that differs from `head`; outside git, for every file."""

    @classmethod
    def take(cls, root: str) -> "Snapshot":
        status = _git(root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        head = "".join(_git(root, "rev-parse", "-q", "--verify", "HEAD") or ()).strip()
        paths = _walk(root) if status is None else (entry[3:] for entry in status)
        wanted = (path for path in paths if _GENERATED.isdisjoint(path.split("/")))
        stamps = {
            path: _stamp(root, path, by_content=status is not None)
            for path in itertools.islice(wanted, MAX_FILES)
        }
        return cls(time.time(), head, stamps)

    @classmethod
    def load(cls, store: Store) -> "Snapshot | None":
        if (saved := store.get("snapshot", list)) is None:
            return None
        taken, head, keys = saved
        parts = (store.get(f"stamps:{index}", dict) or {} for index in range(keys))
        return cls(taken, head, {path: stamp for part in parts for path, stamp in part.items()})

    def save(self, store: Store) -> None:
        items = list(self.stamps.items())
        starts = range(0, len(items), _STAMPS_PER_KEY)
        for index, start in enumerate(starts):
            store.set(f"stamps:{index}", dict(items[start : start + _STAMPS_PER_KEY]))
        store.set("snapshot", [self.time, self.head, len(starts)])

    @property
    def digest(self) -> int:
        return zlib.crc32(ascii((self.head, sorted(self.stamps.items()))).encode())

    def changed_since(self, start: "Snapshot", root: str) -> list[str]:
        """What was edited or committed since. Commits that were only checked out do not count."""
        stamps = dict(self.stamps)
        if self.head != start.head:
            commits = f"{start.head}..HEAD" if start.head else "HEAD"
            log = ("log", "-z", "--format=", "--name-only", "--no-merges", "--no-renames")
            committed = _git(root, *log, f"--since=@{int(start.time)} +0000", commits, "--") or ()
            stamps |= {path: _stamp(root, path, by_content=True) for path in committed}
        # A file that was never committed leaves no entry when it goes.
        gone = (path for path in start.stamps if not os.path.lexists(os.path.join(root, path)))
        stamps |= dict.fromkeys(gone, "")
        return sorted(path for path, stamp in stamps.items() if start.stamps.get(path) != stamp)

    def own_tests_changed(self, path: str, root: str) -> bool:
        """Whether a Rust file holds tests, and they differ from those that it held then."""
        if not path.endswith(".rs"):
            return False
        then = self.stamps.get(path)
        if then is None:
            committed = _git(root, "cat-file", "blob", f"{self.head}:{path}") or ()
            then = _content_stamp(os.fsencode("".join(committed)))
        tests = _stamp(root, path, by_content=True).partition("+")[2]
        return tests not in ("", then.partition("+")[2])


def _git(root: str, *arguments: str) -> list[str] | None:
    """The NUL-separated output, or `None` if git has no answer here."""
    if not os.path.lexists(os.path.join(root, ".git")):
        return None
    done = subprocess.run(
        ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", root, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_GIT_TIMEOUT_S,
        env={name: value for name, value in os.environ.items() if not name.startswith("GIT_")},
        check=False,
    )
    return None if done.returncode else [*filter(None, os.fsdecode(done.stdout).split("\0"))]


def _walk(root: str) -> Iterator[str]:
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(name for name in inner if name not in _GENERATED and name[0] != ".")
        yield from (os.path.relpath(os.path.join(folder, name), root) for name in sorted(names))


def _stamp(root: str, path: str, by_content: bool) -> str:
    """Empty for a file that is gone."""
    file = Path(root, path)
    try:
        stat = file.lstat()
        worth_reading = by_content or file.suffix == ".rs"
        if worth_reading and file.is_file() and file.stat().st_size <= _MAX_READ_BYTES:
            return _content_stamp(file.read_bytes())
    except OSError:
        return ""
    return f"{stat.st_size}:{stat.st_mtime_ns}"


def _content_stamp(data: bytes) -> str:
    """A digest of it all, then `+` and one of the Rust tests that it ends with, if it has any."""
    whole, tests = f"{zlib.crc32(data):x}", _RUST_TESTS.search(data)
    return f"{whole}+{zlib.crc32(tests[0]):x}" if tests else whole
