"""What git says about a worktree."""

import os
import subprocess

from leverframe.core.context import GitState

TIMEOUT_S = 10


def worktree_root(path: str) -> str | None:
    """The nearest folder at or above `path` that has a `.git`."""
    while not os.path.lexists(os.path.join(path, ".git")):
        path, name = os.path.split(path)
        if not name:
            return None
    return path


def read_state(root: str) -> GitState:
    """Raises `OSError` if git is missing, slow, or refuses the folder."""
    argv = [
        *("git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", root, "status", "-z"),
        *("--porcelain=v2", "--branch", "--show-stash", "--no-ahead-behind", "--no-renames"),
        *("--untracked-files=normal", "--ignored=matching"),
    ]
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_S,
            env=env,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise OSError(f"git status took more than {TIMEOUT_S} s in {root}") from None
    if done.returncode:
        raise OSError(f"git status failed in {root}: {os.fsdecode(done.stderr).strip()}")

    branch, stashes = "", 0
    staged, unstaged, untracked, ignored = [], [], [], []
    for entry in os.fsdecode(done.stdout).split("\0"):
        tag, _, rest = entry.partition(" ")
        if rest.startswith("branch.head ") and tag == "#":
            branch = rest.removeprefix("branch.head ").replace("(detached)", "")
        elif rest.startswith("stash ") and tag == "#":
            stashes = int(rest.removeprefix("stash "))
        elif tag in ("1", "u"):
            path = rest.split(" ", 7 if tag == "1" else 9)[-1]
            staged += [path] if rest[0] != "." else []
            unstaged += [path] if rest[1] != "." else []
        elif tag == "?":
            untracked.append(rest)
        elif tag == "!":
            ignored.append(rest)
    return GitState(
        root, branch, tuple(staged), tuple(unstaged), tuple(untracked), tuple(ignored), stashes
    )
