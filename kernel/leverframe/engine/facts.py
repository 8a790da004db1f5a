"""`ctx.facts`: questions about the disk, within a plugin's permissions, noted for the journal."""

import codecs
import errno
import glob
import itertools
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from leverframe.core.context import FileInfo, GitState
from leverframe.engine import git
from leverframe.engine.presence import branch_of

T = TypeVar("T")
MAX_MATCHES = 10_000
MAX_TEXT_BYTES = 32 << 10
_MAX_QUICK_ANSWERS = 200
_UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_IN_NO_NAME = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")

Answers = dict[str, Any]
"""By `question path`. One dispatch shares them, so all of its hooks see the same disk."""


class DiskFacts:
    def __init__(
        self,
        readable: Sequence[str],
        answers: Answers,
        digest: Callable[[str], str],
        check: Callable[[], None],
        before_slow_work: Callable[[], None],
    ) -> None:
        self._readable = readable
        self._answers = answers
        self._digest = digest
        self._texts: dict[str, str | None] = {}
        self._check = check
        self._before_slow_work = before_slow_work

    def resolve(self, path: str) -> str:
        resolved = self._ask("resolve", _absolute(path), _real)
        self._require(resolved)
        return resolved

    def stat(self, path: str) -> FileInfo | None:
        if not self._permits(_absolute(path)):
            self._require(_real(path))
        return self._ask("stat", path, _stat)

    def glob(self, pattern: str) -> tuple[str, ...]:
        fixed = itertools.takewhile(lambda part: not glob.has_magic(part), pattern.split("/"))
        self.resolve("/".join(fixed) or pattern[:1])
        return tuple(filter(self._permits, self._ask("glob", pattern, _glob, slow=True)))

    def read(self, path: str) -> str | None:
        """A file may hold anything, so the journal gets only a keyed digest of its text."""
        real = self.resolve(path)
        if real not in self._texts:
            self._texts[real] = _read(real)
        text = self._texts[real]
        self._answers[f"read {real}"] = None if text is None else self._digest(text)
        return text

    def branch(self, path: str) -> str:
        root = self._ask("worktree", self.resolve(path), git.worktree_root)
        if root is None:
            return ""
        self._require(root)
        return self._ask("branch", root, branch_of)

    def git(self, path: str) -> GitState | None:
        root = self._ask("worktree", self.resolve(path), git.worktree_root)
        if root is None:
            return None
        self._require(root)
        return self._ask("git", root, git.read_state, slow=True)

    def _ask(self, question: str, path: str, find: Callable[[str], T], slow: bool = False) -> T:
        self._check()
        key = f"{question} {path}"
        if key not in self._answers:
            if slow or len(self._answers) > _MAX_QUICK_ANSWERS:
                self._before_slow_work()
            self._answers[key] = find(path)
        answer: T = self._answers[key]
        return answer

    def _permits(self, path: str) -> bool:
        """Whether the entry lies in a readable folder, wherever a symlink there may point."""
        if "/" in self._readable:
            return True
        folder, name = os.path.split(path)
        return self._covers(os.path.normpath(os.path.join(_real(folder), name)))

    def _covers(self, real: str) -> bool:
        return any(f"{real}/".startswith(root.rstrip("/") + "/") for root in self._readable)

    def _require(self, real: str) -> None:
        if not self._covers(real):
            raise PermissionError("that path is outside the manifest's `permissions.read`")


def _absolute(path: str) -> str:
    if not path.startswith("/"):
        raise ValueError(f"facts take absolute paths, not {path!r}")
    return path


def _real(path: str) -> str:
    try:
        return os.path.realpath(path)
    except ValueError:
        return os.path.realpath(_nameable(path))


def _nameable(path: str) -> str:
    """JSON can spell characters that no file's name has. Hosts pass them on as U+FFFD."""
    return _IN_NO_NAME.sub("\ufffd", path)


def _stat(path: str) -> FileInfo | None:
    try:
        found = os.lstat(path)
    except (OSError, ValueError):
        return None
    kinds: dict[int, Any] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
    return FileInfo(kinds.get(stat.S_IFMT(found.st_mode), "other"), found.st_size, found.st_mtime)


def _read(path: str) -> str | None:
    found = _stat(path)
    if found is None or found.kind != "file" or not 0 < found.size <= MAX_TEXT_BYTES:
        return None
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_TEXT_BYTES)
    except OSError as error:
        _raise_if_exhausted(error)
        return None
    text = data.decode("utf-16" if data[:2] in _UTF_16_MARKS else "utf-8-sig", errors="replace")
    return None if "\0" in text else text


def _raise_if_exhausted(error: OSError) -> None:
    """A gate must not take a kernel that can open nothing for a disk with nothing on it."""
    if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
        raise error


def _glob(pattern: str) -> tuple[str, ...]:
    # `glob` hides every error, so this one has to show beforehand.
    os.close(os.open(os.devnull, os.O_RDONLY))
    found = _matches(_nameable(pattern), itertools.count())
    matches = list(itertools.islice(found, MAX_MATCHES + 1))
    if len(matches) > MAX_MATCHES:
        raise OverflowError(f"{pattern} matches more than {MAX_MATCHES:,} paths")
    return tuple(sorted(set(matches)))


def _matches(pattern: str, visits: Iterator[int]) -> Iterator[str]:
    """`glob` follows symlinks under `**`, and two that loop would keep it busy for good."""
    head, any_depth, tail = f"{pattern}/".partition("/**/")
    if not any_depth:
        yield from glob.iglob(pattern)
        return
    for top in glob.iglob(f"{head}/"):
        for folder, below, _ in os.walk(top, onerror=_raise_if_exhausted):
            if next(visits) > MAX_MATCHES:
                raise OverflowError(f"{pattern} searches more than {MAX_MATCHES:,} folders")
            below[:] = [name for name in below if not name.startswith(".")]
            yield from _matches(f"{glob.escape(folder.rstrip('/'))}/{tail[:-1] or '*'}", visits)
