"""Telling the agent's own changes from the user's, whatever program made them.

When a prompt arrives, all that is uncommitted is the user's. A path is then the agent's only if it
is none of that, and was last changed while one of the session's calls ran. Where any of this is
unknown, the path is the user's.
"""

import glob
from typing import TypedDict, cast

from leverframe import Context, GitState

from . import names
from .disk import Disk
from .paths import within

_REPORTING_DELAY_MS = 250
_MAX_CALLS = 200
_MAX_BYTES = 64 << 10


class _Turn(TypedDict):
    run: str
    began: float
    stashes: int
    users: list[str]
    """The files and folders that hold the user's work."""


def begin_turn(ctx: Context) -> None:
    disk = Disk(ctx, ctx.project)
    if not disk.in_project(disk.project):
        return
    state, last = disk.git(disk.project), ctx.store.get("turn", dict)
    paths = [path for path in _uncommitted(state, disk) if not disk.is_cache(path)]
    if last and state:
        # What a program generated is often cleaned up only after the next prompt.
        new = {f"{state.root}/{entry}" for entry in state.untracked}
        paths = [
            path
            for path in paths
            if path not in new or not _is_agents(path, cast(_Turn, last), state, disk)
        ]
    turn = _Turn(
        run=ctx.run, began=ctx.now.timestamp(), stashes=state.stashes if state else 0, users=paths
    )
    _keep(turn, disk)


def note_call(duration_ms: float, ctx: Context) -> None:
    """Keep the span of a call that has just ended. As one string, it is cheap to store."""
    end = ctx.now.timestamp() * 1000
    spans = (ctx.store.get("spans", str) or "").split()[-_MAX_CALLS:]
    spans.append(f"{end - duration_ms - _REPORTING_DELAY_MS:.0f}:{end:.0f}")
    ctx.store.set("spans", " ".join(spans))


def note_edit(path: str, disk: Disk) -> None:
    """The user may have changed the file during the turn, and this edit would hide that."""
    if (turn := _turn(disk)) and (found := disk.stat(path)):
        is_users = found.modified > turn["began"] and not _during_a_call(found.modified, disk)
        if is_users:
            note_users(path, disk)


def note_users(path: str, disk: Disk) -> None:
    if (turn := _turn(disk)) and path not in turn["users"]:
        turn["users"].append(path)
        _keep(turn, disk)


def note_unstash(disk: Disk) -> None:
    """A stash from before the turn may hold the user's changes to any file."""
    if (turn := _turn(disk)) and turn["stashes"]:
        note_users(disk.project, disk)


def is_agents(path: str, disk: Disk) -> bool:
    turn = _turn(disk)
    if turn is None or not disk.in_project(path):
        return False
    state = disk.git(path)
    return (state is None or state.root == disk.project) and _is_agents(path, turn, state, disk)


def _is_agents(path: str, turn: _Turn, state: GitState | None, disk: Disk) -> bool:
    if any(within(path, users) or within(users, path) for users in turn["users"]):
        return False
    found = disk.stat(path)
    if found is None or not _during_a_call(found.modified, disk):
        return False
    # Work of the user's that is gone, and not into a stash, may have been renamed to this.
    is_stashed = state is not None and state.stashes > turn["stashes"]
    return is_stashed or all(disk.stat(each) or names.is_built(each) for each in turn["users"])


def _during_a_call(moment: float, disk: Disk) -> bool:
    spans = (span.partition(":") for span in (disk.store.get("spans", str) or "").split())
    return any(float(start) <= moment * 1000 <= float(end) for start, _, end in spans)


def _uncommitted(state: GitState | None, disk: Disk) -> list[str]:
    if state is None:
        if disk.stat(f"{disk.project}/.git"):  # Git has failed.
            return [disk.project]
        folder = glob.escape(disk.project)
        return [*disk.matches(f"{folder}/*"), *disk.matches(f"{folder}/.*")]
    entries = dict.fromkeys((*state.staged, *state.unstaged, *state.untracked, *state.ignored))
    return [f"{state.root}/{entry}".rstrip("/") for entry in entries]


def _turn(disk: Disk) -> _Turn | None:
    turn = cast(_Turn | None, disk.store.get("turn", dict))
    return turn if turn and turn["run"] == disk.run else None


def _keep(turn: _Turn, disk: Disk) -> None:
    disk.store.set("turn", turn if len(ascii(turn)) <= _MAX_BYTES else None)
