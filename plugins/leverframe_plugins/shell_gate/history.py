"""Judging what would take commits out of reach: dropped branches and stashes, and forced pushes."""

from leverframe.shell import UNKNOWN

from . import authorship, names, worktree
from .disk import Disk
from .effects import Effect
from .rules import Finding

_MAX_BRANCHES = 100


def note_branch(effect: Effect, disk: Disk) -> None:
    name = effect.target
    if UNKNOWN in name or len(name) > 255 or names.SHARED_BRANCH.fullmatch(name):
        return
    # Git refuses to make a branch that is there already.
    refs = f"{disk.project}/.git/refs/heads"
    if not disk.stat(f"{refs}/{name}"):
        disk.store.set("branches", [*_own_branches(disk)[-_MAX_BRANCHES:], name])


def judge_dropped_branch(effect: Effect, disk: Disk) -> Finding | None:
    if effect.target in _own_branches(disk):
        return None
    return Finding("git-history", f"deletes the branch {effect.target}, even if it is unmerged")


def _own_branches(disk: Disk) -> list[str]:
    return disk.store.get("branches", list) or []


def note_unstash(effect: Effect, disk: Disk) -> None:
    disk.saved.pop(worktree.root_of(effect.target, disk), None)
    disk.has_applied_stash = effect.detail == "kept"
    authorship.note_unstash(disk)


def judge_dropped_stash(disk: Disk) -> Finding | None:
    """`git stash apply && git stash drop` is what `git stash pop` does."""
    is_applied, disk.has_applied_stash = disk.has_applied_stash, False
    return None if is_applied else Finding("git-history", "drops stashed work")


def judge_rewrite(effect: Effect, disk: Disk) -> Finding | None:
    """A push with a lease: routine on a branch of one's own, but not on one that is shared."""
    branch = effect.target
    if branch == "HEAD" and (state := disk.git(effect.origin)):
        branch = state.branch
    if names.SHARED_BRANCH.fullmatch(branch):
        return Finding("git-remote", f"overwrites the remote history of {branch}")
    return None
