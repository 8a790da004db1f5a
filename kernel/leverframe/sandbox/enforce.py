"""Putting a plan into force."""

import ctypes
import functools
import os
import resource
import signal
import struct
import sys

from leverframe.sandbox import landlock, mounts, seccomp
from leverframe.sandbox.libc import call
from leverframe.sandbox.plan import Plan

_SIGNAL_ON_PARENT_DEATH, _GET_SECCOMP, _NO_NEW_PRIVILEGES = 1, 21, 38
_CAPABILITIES_V3, _OVERRIDE_FILE_MODES = 0x20080522, 1 << 1
# Processes are counted by user namespace since Linux 5.14. This Landlock version came after that.
_OWN_COUNT_SINCE = 2


@functools.cache
def why_unenforced() -> str:
    """Why this machine cannot hold a process to a plan; empty if it can."""
    if sys.platform != "linux":
        return "only Linux can confine plugins"
    if os.uname().machine not in seccomp.ARCHITECTURES or sys.maxsize < 1 << 32:
        return f"confinement needs a 64-bit Python on {' or '.join(seccomp.ARCHITECTURES)}"
    if not landlock.version():
        return "this Linux kernel lacks Landlock, which came with 5.13, or has it switched off"
    try:
        call("prctl", _GET_SECCOMP, 0, 0, 0, 0)
    except OSError:
        return "this Linux kernel lacks seccomp"
    return ""


@functools.cache
def has_stand_ins() -> bool:
    """Whether this machine can put one folder in the place of another."""
    return not why_unenforced() and mounts.possible()


def enforce(plan: Plan) -> None:
    """Confine this process and all that it starts, for good. It must have only one thread."""
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_FSIZE, plan.file_mb << 20)
    if sys.platform != "linux":
        return
    _limit(resource.RLIMIT_DATA, plan.memory_mb << 20)
    if not why_unenforced():
        _confine(plan, landlock.version(), masked=mounts.possible())
    call("prctl", _SIGNAL_ON_PARENT_DEATH, signal.SIGKILL, 0, 0, 0)


def _confine(plan: Plan, abi: int, masked: bool) -> None:
    if masked:
        own_users = mounts.unshare()
        mounts.mask(plan)
        # It stops a flood until the kernel ends it. Elsewhere it would count all of the user's.
        if own_users and abi >= _OWN_COUNT_SINCE:
            _limit(resource.RLIMIT_NPROC, 2 * plan.threads)
    # Rules first: in a stand-in, the plugin decides where a path leads.
    ruleset = landlock.ruleset(plan, abi, masked)
    if masked:
        mounts.substitute(plan)
    call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    landlock.restrict(ruleset)
    _drop_capabilities()
    seccomp.restrict(plan, abi, masked)


def _limit(kind: int, most: int) -> None:
    """A lower limit that is already in force stays."""
    hard = resource.getrlimit(kind)[1]
    resource.setrlimit(kind, (most if hard == resource.RLIM_INFINITY else min(most, hard),) * 2)


def _drop_capabilities() -> None:
    """Root keeps one, if it has it, since the project that it works on may be another user's."""
    header, held = struct.pack("Ii", _CAPABILITIES_V3, 0), ctypes.create_string_buffer(24)
    call("capget", header, ctypes.addressof(held))
    kept = struct.unpack_from("I", held)[0] & _OVERRIDE_FILE_MODES if os.geteuid() == 0 else 0
    call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))
