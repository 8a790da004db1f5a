"""What in a git worktree could not be got back."""

import re
from collections.abc import Iterator
from dataclasses import replace

from leverframe import GitState
from leverframe.shell import UNKNOWN

from . import authorship, names
from .disk import Disk
from .effects import Effect
from .paths import covers, fixed_part, relation, within
from .rules import Finding

_LISTED = 3
_SUBMODULE = re.compile(r'^[ \t]*path *= *"?([^"\r\n]+)', re.M)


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
            and not is_named_and_agents(target, path, disk)
        )
    )


def is_named_and_agents(target: Effect, path: str, disk: Disk) -> bool:
    """A sweep, such as `git clean` or `rm *`, may also take what another agent made meanwhile."""
    is_sweep = target.glob and target.target.endswith(("/*", "/**", "/.*"))
    is_named = not is_sweep and relation(target.target, target.glob, path) == "same"
    return is_named and authorship.is_agents(path, disk)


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
    return bool(names.DATA.search(name) or disk.is_credential(path) or disk.stat(f"{path}/.git"))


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
    if "submodules" in effect.detail:
        return _judge_in_submodules(effect, state.root, disk)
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


def _judge_in_submodules(effect: Effect, root: str, disk: Disk) -> Finding | None:
    declared = _SUBMODULE.findall(disk.facts.read(f"{root}/.gitmodules") or "")
    if not declared:
        return Finding("git-discard", "discards any uncommitted work in the submodules")
    kinds = effect.detail.removesuffix(" submodules")
    folders = [f"{root}/{name}" for name in declared if disk.stat(f"{root}/{name}/.git")]
    findings = (judge_discard(replace(effect, origin=each, detail=kinds), disk) for each in folders)
    return next(filter(None, findings), None)


def root_of(folder: str, disk: Disk) -> str:
    """Git is asked only if a later effect needs it, so the worktree is found by its `.git`."""
    folder = disk.real(folder)
    while len(folder) > 1 and not disk.stat(f"{folder}/.git"):
        folder = folder.rpartition("/")[0]
    return folder


def note_saved(effect: Effect, disk: Disk) -> None:
    saved = disk.saved.setdefault(root_of(effect.target, disk), set())
    kinds = set(effect.detail.split())
    if "added" in saved and "staged" in kinds:
        kinds |= {"unstaged", "untracked"}
    saved |= kinds
    disk.has_applied_stash = False
