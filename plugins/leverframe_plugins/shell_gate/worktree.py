"""What in a git worktree could not be got back."""

from collections.abc import Iterator

from leverframe import GitState
from leverframe.shell import UNKNOWN

from . import names
from .disk import Disk
from .effects import Effect
from .paths import covers, fixed_part, relation, within
from .rules import Finding

_LISTED = 3


def unsaved(target: Effect, kinds: set[str], state: GitState, disk: Disk) -> list[str]:
    """The paths at the target that hold `staged`, `unstaged`, `untracked` or `ignored` work."""
    kinds = kinds - disk.saved.get(state.root, set())
    entries = {
        "staged": state.staged,
        "unstaged": state.unstaged,
        "untracked": state.untracked,
        "ignored": state.ignored,
    }
    return list(
        dict.fromkeys(
            path
            for kind, listed in entries.items()
            if kind in kinds
            for entry in listed
            for path in _reached(target, state.root, entry, kind, disk)
            if _matters(path, f"{state.root}/{entry}", kind, disk)
        )
    )


def _reached(target: Effect, root: str, entry: str, kind: str, disk: Disk) -> Iterator[str]:
    path, is_folder = f"{root}/{entry}".rstrip("/"), entry.endswith("/")
    how = relation(target.target, target.glob, path)
    if (how == "same" and not is_folder) or (how in ("same", "above") and target.deep):
        yield path
    elif how == "below" and is_folder and not target.glob:
        if disk.stat(target.target):
            yield target.target
    elif how == "below" and is_folder and not names.CACHE.search(path):
        if kind == "ignored" and not names.DATA.search(f"/{entry}"):
            return
        pattern = target.target
        if "/**/" in pattern and not within(fixed_part(pattern), path):
            pattern = f"{path}/**/{pattern.rpartition('/**/')[2]}"
        yield from (match for match in disk.matches(pattern) if within(match, path))


def _matters(path: str, entry: str, kind: str, disk: Disk) -> bool:
    if any(covers(origin, "*" in origin, path) for origin in disk.vacated):
        return False
    if kind in ("staged", "unstaged"):
        return disk.stat(path) is not None
    # The folders above git's entry hold tracked files, so they are source whatever their names.
    name = path[entry.rstrip("/").rfind("/") :]
    if disk.was_made(path) or any(
        each.search(name) for each in (names.CACHE, names.BUILT, names.TEST_DATA)
    ):
        return False
    if kind == "untracked":
        return True
    return bool(
        names.DATA.search(name) or names.is_credential(path, disk.home) or disk.stat(f"{path}/.git")
    )


def listed(paths: list[str], disk: Disk) -> str:
    more = f" and {len(paths) - _LISTED:,} more" if len(paths) > _LISTED else ""
    return ", ".join(map(disk.show, paths[:_LISTED])) + more


def judge_discard(effect: Effect, disk: Disk) -> Finding | None:
    folder = disk.real(effect.origin)
    if (disk.was_made(folder) or disk.is_temporary(folder)) and not disk.is_folder(folder):
        return None
    if effect.keeps_old and not disk.stat(effect.target) and effect.target != effect.origin:
        return None
    state = disk.git(folder) if UNKNOWN not in folder and disk.is_folder(folder) else None
    if state is None:
        return Finding("git-discard", f"discards any uncommitted work in {disk.show(folder)}")
    if disk.was_made(state.root) and disk.is_temporary(state.root):
        return None
    whole = not effect.target or UNKNOWN in effect.target
    path = state.root if whole else disk.real(effect.target, effect.glob, follow=False)
    target = Effect("discard", path, effect.glob and not whole, deep=True)
    kinds = set(effect.detail.split())
    lost = unsaved(target, kinds, state, disk)
    if "untracked" in kinds:
        lost += [each for each in disk.moved if covers(path, target.glob, each)]
    if not lost:
        return None
    return Finding("git-discard", f"discards work that is in no commit: {listed(lost, disk)}")


def judge_rewrite(effect: Effect, disk: Disk) -> Finding | None:
    """A push with a lease: routine on a branch of one's own, but not on one that is shared."""
    branch = effect.target
    if branch == "HEAD" and (state := disk.git(effect.origin)):
        branch = state.branch
    if names.SHARED_BRANCH.fullmatch(branch):
        return Finding("git-remote", f"overwrites the remote history of {branch}")
    return None


def note_saved(effect: Effect, disk: Disk) -> None:
    """Git is asked only if a later effect needs it, so the worktree is found by its `.git`."""
    folder = disk.real(effect.target)
    while len(folder) > 1 and not disk.stat(f"{folder}/.git"):
        folder = folder.rpartition("/")[0]
    kinds = set(effect.detail.split())
    before = disk.saved.get(folder, set())
    if "added" in before and "staged" in kinds:
        kinds |= {"unstaged", "untracked"}
    disk.saved[folder] = before | kinds if kinds else set()
