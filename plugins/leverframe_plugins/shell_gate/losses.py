"""Judging the deletion of a path: what is there, and whether it can be got back."""

import posixpath
from dataclasses import replace

from leverframe.shell import UNKNOWN, as_pattern

from . import names
from .disk import Disk
from .effects import Effect
from .paths import covers, fixed_part, within
from .rules import Finding
from .worktree import is_named_and_agents, listed, unsaved

_ALL_WORK = {"staged", "unstaged", "untracked", "ignored"}
_EVERYTHING = ("/**/*", "/*", "/.*")


def judge_delete(effect: Effect, disk: Disk) -> Finding | None:
    if UNKNOWN in effect.target:
        return _judge_unknown(effect, disk)
    follow = effect.action != "delete" or effect.detail == "through"
    path = disk.real(effect.target, effect.glob, follow=follow)
    effect = replace(effect, target=path)
    if finding := vital(effect, disk.home):
        return finding
    if disk.project != "/" and effect.takes(disk.project):
        return Finding("delete-repository", f"deletes the whole project, {disk.show(disk.project)}")
    for kept, origin in disk.moved.items():
        if covers(path, effect.glob, kept) and (origin in disk.vacated or disk.stat(kept)):
            return Finding("delete-unsaved", f"deletes what was moved from {disk.show(origin)}")
    folder = fixed_part(path) if effect.glob else path
    if disk.in_project(folder):
        return _judge_in_worktree(effect, disk.project, disk)
    if disk.was_made(folder) or disk.is_cache(path):
        return None
    found = disk.stat(path)
    if found and found.kind == "link" and not names.SYSTEM.match(path):
        return None
    if disk.is_temporary(path.removesuffix("/**/*").removesuffix("/*")):
        return _judge_temporary(effect, disk)
    # The agent may have moved on to another checkout.
    state = disk.git(disk.cwd) if within(folder, disk.cwd) else None
    if state and not (within(disk.home, state.root) or covers(path, effect.glob, state.root)):
        return _judge_in_worktree(effect, state.root, disk)
    return Finding("delete-outside", f"deletes {disk.show(path)}, which is outside the project")


def vital(effect: Effect, home: str) -> Finding | None:
    """The home folder or a system folder, or all that is in one."""
    path = effect.target
    if effect.glob:
        path = next((path.removesuffix(end) for end in _EVERYTHING if path.endswith(end)), path)
    elif not effect.deep:
        return None
    if names.SYSTEM_FOLDER.fullmatch(path or "/"):
        return Finding("delete-system", f"deletes the system folder {path or '/'}")
    if names.HOME.fullmatch(path) or path == home or effect.takes(home):
        return Finding("delete-home", "deletes the home folder")
    return None


def judge_remote_delete(effect: Effect, machine: str) -> Finding | None:
    """Nothing is known of another machine's disk but the names."""
    path = as_pattern(effect.target)
    temporary = names.TEMPORARY.match(path)
    if temporary and path != temporary[0]:
        return None
    if (names.CACHE.search(path) or names.BUILT.search(path)) and not names.DATA.search(path):
        return None
    rule = "delete-system" if vital(effect, "/~") else "delete-outside"
    return Finding(rule, f"deletes {path.removeprefix('/~/')} on {machine}")


def judge_mirror(effect: Effect) -> Finding | None:
    """`rsync --delete` to a host deploys a site, so only data and vital folders count."""
    if vital(effect, "/~") or names.DATA.search(effect.target):
        return judge_remote_delete(effect, effect.origin)
    return None


def _judge_unknown(effect: Effect, disk: Disk) -> Finding | None:
    """It passes if it ends in a throwaway name, or is harmless whatever the unknown name is."""
    path = effect.target
    known_end = as_pattern(f"/{UNKNOWN}{path.rpartition(UNKNOWN)[2]}")
    if ".." not in path.split("/"):
        if names.CACHE.search(known_end) or names.BUILT.search(known_end):
            return None
        if path.startswith("/"):
            widest = replace(effect, target=as_pattern(path), glob=True)
            if judge_delete(widest, disk) is None and _is_narrow(widest.target, disk):
                return None
    return Finding("unknown-target", f"deletes {disk.show(path)}, which cannot be worked out")


def _is_narrow(pattern: str, disk: Disk) -> bool:
    return disk.real(pattern, glob=True).rstrip("/*") != disk.project


def _judge_temporary(effect: Effect, disk: Disk) -> Finding | None:
    """Scratch space, but for the repositories that are kept beside the project."""
    path = effect.target
    beside = posixpath.dirname(disk.project)
    if not within(path, beside) or not disk.is_temporary(f"{beside}/x"):
        return None
    neighbour = "/".join(path.split("/")[: beside.count("/") + 2])
    marker = f"{neighbour}/.git"
    if "**" in neighbour:
        return None
    is_repository = disk.matches(marker) if effect.glob else disk.stat(marker)
    # `../other` is reached as a neighbour of the project, not as scratch space.
    if is_repository or (effect.relative and not names.TEMPORARY.fullmatch(beside)):
        return Finding("delete-outside", f"deletes {disk.show(path)}, beside the project")
    return None


def _judge_in_worktree(effect: Effect, root: str, disk: Disk) -> Finding | None:
    path = effect.target
    name, shown = path[len(root) :], disk.show(path)
    folder = fixed_part(path) if effect.glob else path
    if names.CACHE.search(name) or names.GIT_LEFTOVER.search(name):
        return None
    is_new = disk.was_made(folder)
    if not is_new and ("/.git/" in f"{name}/" or effect.takes(f"{root}/.git")):
        return Finding("delete-repository", f"deletes git's history, at {shown}")
    if not is_new and names.CHECKOUTS.search(name):
        return Finding("delete-unsaved", f"deletes {shown}: checkouts with work of their own")
    is_built = names.BUILT.search(name)
    if names.is_built(path) and (effect.glob or not disk.is_folder(path)):
        return None
    found = disk.stat(folder)
    if found is None and (is_new or is_built or disk.is_folder(root)):
        return None
    holds_nothing = found and (found.kind == "link" or (found.kind, found.size) == ("file", 0))
    if holds_nothing and not effect.glob:
        return None
    state = disk.git(folder) if found else None
    if state is None:
        if is_new or is_built:
            return None
        if found and all(
            disk.was_made(each) or is_named_and_agents(effect, each, disk)
            for each in (disk.matches(path) if effect.glob else [path])
        ):
            return None
        return Finding("delete-unsaved", f"deletes {shown}, which git cannot restore")
    if state.root != root and effect.takes(state.root) and not is_new:
        return Finding("delete-repository", f"deletes the repository at {shown}")
    if lost := unsaved(effect, _ALL_WORK, state, disk):
        return Finding("delete-unsaved", f"deletes work that is in no commit: {listed(lost, disk)}")
    return None
