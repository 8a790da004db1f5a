"""The disk as one call sees it, with what the session and the call have made so far."""

import posixpath
import re
from functools import cached_property

from leverframe import Context, Facts, FileInfo, GitState, Store
from leverframe.shell import UNKNOWN, LimitError, display

from . import names
from .paths import fixed_part, within

# These would resolve to the kernel's own files, not the agent's.
_PER_PROCESS = re.compile(r"/dev/(?:fd/|std)|/proc/(?:self|thread-self)/")
_MAX_REMEMBERED = 400
_MAX_REMEMBERED_BYTES = 64 << 10
_MAX_MOVED = 800


class Disk:
    def __init__(self, ctx: Context, cwd: str, call_id: str = "") -> None:
        self._ctx = ctx
        self._cwd = cwd
        self._call_id = call_id
        self.links: dict[str, str] = {}
        """The symlinks that the call makes, and where each leads."""
        self.has_applied_stash = False
        """Whether the newest stash is certain to be in the worktree again."""
        self.saved: dict[str, set[str]] = {}
        """By worktree, the kinds of work that the call has stashed or committed."""
        self.replaceable: set[str] = set()
        """Files that the call has backed up, or writes only if they are missing."""
        self.vacated: set[str] = set()
        """What the call has moved away."""
        self._changed = False

    @property
    def facts(self) -> Facts:
        return self._ctx.facts

    @property
    def store(self) -> Store:
        return self._ctx.store

    @property
    def run(self) -> str:
        return self._ctx.run

    @cached_property
    def home(self) -> str:
        return self.facts.resolve(self._ctx.home)

    @cached_property
    def project(self) -> str:
        return self.real(self._ctx.project or self._cwd)

    @cached_property
    def cwd(self) -> str:
        return self.real(self._cwd)

    @cached_property
    def own_paths(self) -> tuple[str, ...]:
        return self._ctx.own_paths

    def real(self, path: str, glob: bool = False, *, follow: bool = True) -> str:
        """With symlinks resolved; without `follow`, all but one that the path itself names."""
        if not path.startswith("/") or UNKNOWN in path or _PER_PROCESS.match(path):
            return path
        fixed = fixed_part(path) if glob else path
        if fixed == path and not follow:
            fixed = posixpath.dirname(path)
        real = self.facts.resolve(fixed)
        for link, destination in self.links.items():
            if within(real, link):
                real = destination + real[len(link) :]
        return posixpath.normpath(f"{real}/{path[len(fixed) :]}").replace("//", "/")

    def stat(self, path: str) -> FileInfo | None:
        return self.facts.stat(path) if path.startswith("/") else None

    def is_folder(self, path: str) -> bool:
        found = self.stat(path)
        return found is not None and found.kind == "folder"

    def matches(self, pattern: str) -> tuple[str, ...]:
        """Where there are too many to list, the folder that holds them."""
        try:
            return self.facts.glob(pattern)
        except OverflowError:
            return (fixed_part(pattern),)

    def git(self, path: str) -> GitState | None:
        """None also where git cannot tell, so that nothing counts as restorable."""
        try:
            return self.facts.git(path) if path.startswith("/") else None
        except OSError:
            return None

    def text(self, path: str) -> str | None:
        """A small script or query file. Credentials stay unread, since a verdict quotes code."""
        if not path.startswith("/"):
            return None
        real = self.real(path)
        if any(self.is_credential(each) for each in (path, real)):
            return None
        is_installed = not (self.in_project(real) or self.is_temporary(real)) and (
            names.SYSTEM.match(real) or "/bin/" in real
        )
        return None if is_installed or self.is_cache(real) else self.facts.read(real)

    def is_credential(self, path: str, glob: bool = False, deep: bool = False) -> bool:
        if names.CREDENTIAL_IN_HOME_ONLY.search(path):
            folder = posixpath.dirname(path)
            if folder == self.home or names.HOME.fullmatch(folder):
                return True
        return names.is_credential(path, glob, deep)

    def is_cache(self, path: str) -> bool:
        """The folders that hold the project and the home folder say nothing of what is in them."""
        root = next((each for each in (self.project, self.home) if within(path, each)), "")
        is_installed = not root and path.startswith(("/usr/", "/opt/"))
        return not is_installed and bool(names.CACHE.search(path[len(root.rstrip("/")) :]))

    def in_project(self, path: str) -> bool:
        """A session that was started in the home folder, or above it, has no folder of its own."""
        return within(path, self.project) and not within(self.home, self.project)

    def is_home_apart(self, real: str) -> bool:
        """Whether it is the home folder, in a session that was not started there."""
        project = self._ctx.project
        if within(real, project) and not within(self._ctx.home, project):
            return False  # Most searches end here, with nothing resolved.
        return real == self.home != self.project

    def is_temporary(self, path: str) -> bool:
        found = names.TEMPORARY.match(path)
        return bool(found and path != found[0]) and not (
            self.in_project(path) or (within(path, self.home) and self.home != "/")
        )

    def show(self, path: str) -> str:
        if self.in_project(path) and path != self.project:
            return display(path[len(self.project) + 1 :])[:200]
        return display(f"~{path[len(self.home) :]}" if within(path, self.home) else path)[:200]

    @cached_property
    def moved(self) -> dict[str, str]:
        """Where things that cannot be made again have been put, and where each was.

        Those in temporary space outlast the call, since nothing else would guard them there.
        """
        return self.store.get("moved", dict) or {}

    @cached_property
    def _made(self) -> dict[str, str]:
        """Paths, and the call that made each. A call that was refused made nothing."""
        made = self.store.get("made", dict) or {}
        refused = {past.id for past in self._ctx.history if past.refused} if made else ()
        self._changed |= any(call in refused for call in made.values())
        return {path: call for path, call in made.items() if call not in refused}

    def was_made(self, path: str) -> bool:
        if any(within(path, kept) or within(kept, path) for kept in self.moved):
            return False
        while len(path) > 1 and path not in self._made:
            path = path.rpartition("/")[0]
        return path in self._made

    def note_made(self, path: str) -> None:
        """Call this for a path that is about to be written; it counts only if it is new."""
        if UNKNOWN in path or self.stat(path) or self.was_made(path):
            return
        while not self.stat(parent := posixpath.dirname(path)):
            if within(self.project, parent) or within(self.home, parent) or len(parent) <= 1:
                break
            path = parent
        self._made[path] = self._call_id
        self._changed = True

    def note_moved(self, origin: str, destination: str) -> None:
        if len(self.moved) >= _MAX_MOVED:
            raise LimitError(f"it moves more than {_MAX_MOVED} paths")
        self.moved[destination] = origin
        self.vacated.add(origin)
        self._changed |= self.is_temporary(destination)
        for path in [path for path in self._made if within(destination, path)]:
            del self._made[path]
            self._changed = True

    def remember(self) -> None:
        if self._changed:
            parked = {path: old for path, old in self.moved.items() if self.is_temporary(path)}
            self.store.set("made", _newest(self._made))
            self.store.set("moved", _newest(parked))


def _newest(entries: dict[str, str]) -> dict[str, str]:
    """As many as fit in the store."""
    kept: list[tuple[str, str]] = []
    size = 0
    for path, value in reversed(entries.items()):
        size += len(ascii(path + value))
        if size > _MAX_REMEMBERED_BYTES or len(kept) >= _MAX_REMEMBERED:
            break
        kept.append((path, value))
    return dict(reversed(kept))
