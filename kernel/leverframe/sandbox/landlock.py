"""Landlock: which files a process can open, and which processes it can signal or inspect."""

import contextlib
import ctypes
import os
import stat
import struct
from collections.abc import Iterable, Iterator

from leverframe.sandbox.libc import call, repeater
from leverframe.sandbox.plan import Plan, within

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_RULE, _PORT_RULE = 1, 2
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES, _TRUNCATE = 1 << 6 | 1 << 11, 1 << 14
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_CONNECT_TCP = 2
_SCOPE_SOCKETS_AND_SIGNALS = 3

TRUNCATE_SINCE, PORTS_SINCE, SIGNALS_SINCE = 3, 4, 6


def version() -> int:
    """The interface's version; 0 where there is none."""
    try:
        return call("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def ruleset(plan: Plan, abi: int, masked: bool) -> int:
    """`masked`: mounts already cover what is hidden and frozen."""
    # The rights of this version, up to truncation. Later ones guard what seccomp denies anyway.
    known = (1 << 12 + min(abi, TRUNCATE_SINCE)) - 1
    ports = _CONNECT_TCP if plan.network and abi >= PORTS_SINCE else 0
    scopes = _SCOPE_SOCKETS_AND_SIGNALS if abi >= SIGNALS_SINCE else 0
    rules = call("syscall", _CREATE_RULESET, struct.pack("QQQ", known, ports, scopes), 24, 0)
    hidden, frozen = ((), ()) if masked else (plan.hidden, plan.frozen)
    write = (*plan.write, *(stand_in for _, stand_in in plan.stand_ins))
    for path in _around(plan.read + write, hidden):
        _allow(rules, path, _READ)
    for path in _around(write, hidden + frozen):
        _allow(rules, path, known & ~_MAKE_DEVICES & ~_READ)
    if ports:
        _allow_ports_but(rules, plan.closed_port)
    return rules


def restrict(rules: int) -> None:
    call("syscall", _RESTRICT_SELF, rules, 0)
    os.close(rules)


def _allow_ports_but(rules: int, closed: int) -> None:
    rule = (ctypes.c_uint64 * 2)(_CONNECT_TCP)
    add = repeater("syscall", _ADD_RULE, rules, _PORT_RULE, ctypes.addressof(rule), 0)
    for port in range(1, 1 << 16):
        if port != closed:
            rule[1] = port
            add()


def _around(paths: Iterable[str], excluded: tuple[str, ...]) -> Iterator[str]:
    """A rule has no exceptions, so a folder that holds one is replaced by its other entries."""
    for path in paths:
        if not any(within(each, [path]) for each in excluded):
            yield path
        elif path not in excluded:
            with contextlib.suppress(OSError):
                yield from _around([entry.path for entry in os.scandir(path)], excluded)


def _allow(rules: int, path: str, rights: int) -> None:
    try:
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return
    if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
        rights &= _FOR_FILES
    call("syscall", _ADD_RULE, rules, _PATH_RULE, struct.pack("=Qi", rights, descriptor), 0)
    os.close(descriptor)
