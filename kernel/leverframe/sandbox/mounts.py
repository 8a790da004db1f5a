"""A private view of the disk: read-only but for what is granted, with hidden paths covered."""

import os
import stat
import struct
from pathlib import Path

from leverframe.sandbox.libc import call
from leverframe.sandbox.plan import Plan, within

_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442
_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_HERE, _CLONE, _RECURSIVE, _EMPTY_PATH, _FROM_DESCRIPTOR = -100, 1, 0x8000, 0x1000, 4
_NO_FOLLOW, _PRIVATE_THROUGHOUT = 0x100, 0x4000 | 0x40000
_READ_ONLY = struct.pack("QQQQ", 1, 0, 0, 0)


def possible() -> bool:
    """Some systems allow no namespaces. A child finds out, since a failed try cannot be undone."""
    child = os.fork()
    if child == 0:
        try:
            unshare()
            _freeze(_clone("/"))
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def mask(plan: Plan) -> None:
    hidden = [path for path in plan.hidden if os.path.exists(path)]
    frozen = [path for path in plan.frozen if within(path, plan.write)]
    # A mount point cannot be renamed, which would move what is under it out from its cover.
    pinned = [
        str(folder)
        for path in (*plan.hidden, *frozen)
        for folder in Path(path).parents
        if within(str(folder), plan.write) and not within(str(folder), (*hidden, *frozen))
    ]
    uncovered = [path for path in plan.read if within(path, hidden)]
    writable = dict.fromkeys([*plan.write, *pinned], True)
    writable |= dict.fromkeys([*frozen, *uncovered], False)
    trees = {
        path: _clone(path)
        for path in writable
        if os.path.exists(path) and not path.startswith("/dev/")
    }
    _freeze(os.open("/", os.O_PATH))
    covers = []
    # Outer paths first, so that each inner one is laid over them.
    for path in sorted({*trees, *hidden}, key=len):
        if path in hidden and os.path.isdir(path):
            call("mount", b"tmpfs", os.fsencode(path), b"tmpfs", 0, b"mode=700")
            covers.append(os.open(path, os.O_PATH))
            for inner in (each for each in trees if within(each, [path])):
                os.makedirs(inner, exist_ok=True)
        elif path in hidden:
            if os.path.exists(path):
                _attach(_clone(os.devnull), path)
        else:
            if not writable[path]:
                _freeze(os.dup(trees[path]))
            _attach(trees[path], path)
    for cover in covers:
        _freeze(cover, recursive=False)


def substitute(plan: Plan) -> None:
    """Lay the stand-ins over their folders, and carry into them what `mask` has left to be seen.

    The plugin can put links in a stand-in. They only change where it finds what it already has.
    """
    stand_ins = [(path, _clone(stand_in, _NO_FOLLOW)) for path, stand_in in plan.stand_ins]
    carried = {name: _clone(real) for name, real in plan.carried_over if os.path.exists(real)}
    for path, tree in sorted(stand_ins):
        os.makedirs(path, exist_ok=True)
        _attach(tree, path)
    for name, tree in carried.items():
        if stat.S_ISDIR(os.fstat(tree).st_mode):
            os.makedirs(name, exist_ok=True)
        elif not os.path.exists(name):
            os.makedirs(os.path.dirname(name), exist_ok=True)
            Path(name).touch()
        _attach(tree, name)


def unshare() -> bool:
    """Enter a mount namespace. Returns whether that took a user namespace too."""
    user, group, own_users = os.geteuid(), os.getegid(), False
    try:
        call("unshare", _NEW_MOUNTS)
    except PermissionError:
        call("unshare", _NEW_MOUNTS | _NEW_USERS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
        own_users = True
    call("mount", None, b"/", None, _PRIVATE_THROUGHOUT, None)
    return own_users


def _clone(path: str, flags: int = 0) -> int:
    flags |= _CLONE | _RECURSIVE | os.O_CLOEXEC
    return call("syscall", _OPEN_TREE, _HERE, os.fsencode(path), flags)


def _freeze(tree: int, recursive: bool = True) -> None:
    """Closes the descriptor, as `_attach` does."""
    flags = _EMPTY_PATH | (_RECURSIVE if recursive else 0)
    call("syscall", _MOUNT_SETATTR, tree, b"", flags, _READ_ONLY, len(_READ_ONLY))
    os.close(tree)


def _attach(tree: int, path: str) -> None:
    call("syscall", _MOVE_MOUNT, tree, b"", _HERE, os.fsencode(path), _FROM_DESCRIPTOR)
    os.close(tree)
