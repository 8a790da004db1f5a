"""seccomp: which sockets a process can make, and whether it can start or steer other processes."""

import ctypes
import errno
import os
import struct
from collections.abc import Iterator, Mapping, Sequence

from leverframe.sandbox import landlock
from leverframe.sandbox.libc import call
from leverframe.sandbox.plan import Plan

Instruction = tuple[int, int, int, int]
Rule = tuple[str, list[Instruction]]

ARCHITECTURES: Mapping[str, int] = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
# A call's number on each architecture, or None where it lacks the call.
_NUMBERS: Mapping[str, tuple[int, int | None]] = {
    "add_key": (248, 217),
    "bpf": (321, 280),
    "chmod": (90, None),
    "clone": (56, 220),
    "clone3": (435, 435),
    "execve": (59, 221),
    "execveat": (322, 281),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "fcntl": (72, 25),
    "fork": (57, None),
    "fsetxattr": (190, 7),
    "io_uring_setup": (425, 425),
    "ioctl": (16, 29),
    "ioprio_set": (251, 30),
    "keyctl": (250, 219),
    "kill": (62, 129),
    "lsetxattr": (189, 6),
    "msgget": (68, 186),
    "perf_event_open": (298, 241),
    "pidfd_send_signal": (424, 424),
    "prlimit64": (302, 261),
    "request_key": (249, 218),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "sched_setaffinity": (203, 122),
    "sched_setattr": (314, 274),
    "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119),
    "semget": (64, 190),
    "setns": (308, 268),
    "setpriority": (141, 140),
    "setsid": (112, 157),
    "setxattr": (188, 5),
    "setxattrat": (463, 463),
    "shmat": (30, 196),
    "shmget": (29, 194),
    "socket": (41, 198),
    "socketpair": (53, 199),
    "tgkill": (234, 131),
    "tkill": (200, 130),
    "truncate": (76, 45),
    "unshare": (272, 97),
    "userfaultfd": (323, 282),
    "vfork": (58, None),
}
_NEVER = (
    *("add_key", "keyctl", "request_key", "msgget", "semget", "shmat", "shmget"),
    *("bpf", "io_uring_setup", "perf_event_open", "userfaultfd"),
    *("setns", "unshare", "ioprio_set", "setpriority"),
)
_ONLY_ON_ITSELF = (
    *("prlimit64", "sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler"),
)
_MODES = (
    *("chmod", "fchmod", "fchmodat", "fchmodat2"),
    *("setxattr", "fsetxattr", "lsetxattr", "setxattrat"),
)
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW: Instruction = (_RETURN, 0, 0, 0x7FFF0000)
_ALL_BITS, _X32_CALLS = 0xFFFFFFFF, 0x40000000
_INTERNET, _TCP_OR_UDP, _CONNECTED_PAIRS = (2, 10), (0, 6, 17), (1, 5)
_THREAD, _NEW_USERS = 0x10000, 0x10000000
_SET_OWNER, _SET_SOCKET_OWNER = (8, 15), (0x8901, 0x8902)
_SET_SECCOMP, _FILTER_MODE = 22, 2


def restrict(plan: Plan, abi: int, masked: bool) -> None:
    machine = os.uname().machine
    column = list(ARCHITECTURES).index(machine)
    program = [
        *((_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, ARCHITECTURES[machine]), _fail(errno.ENOSYS)),
        *((_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, _X32_CALLS), _fail(errno.ENOSYS)),
    ]
    for name, body in _rules(plan, abi, masked):
        if (number := _NUMBERS[name][column]) is not None:
            program += [(_IF_EQUAL, 0, len(body) + 1, number), *body, _ALLOW]
    program.append(_ALLOW)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    call("prctl", _SET_SECCOMP, _FILTER_MODE, header, 0, 0)


def _rules(plan: Plan, abi: int, masked: bool) -> Iterator[Rule]:
    denied = list(_NEVER)
    yield from ((name, _only(0, [0])) for name in _ONLY_ON_ITSELF)
    # It seems to work but does nothing, so that ending the session ends every descendant.
    yield "setsid", [_fail(0)]
    # Its flags are out of a filter's sight. Told that it is missing, libc uses `clone`.
    yield "clone3", [_fail(errno.ENOSYS)]
    # Never a Unix socket: the kernel's doors are such, as are the desktop's and Docker's.
    yield "socket", _only(0, _INTERNET if plan.network else ()) + _only(2, _TCP_OR_UDP)
    yield "socketpair", _only(1, _CONNECTED_PAIRS, mask=0xF)
    if plan.subprocess:
        yield "clone", _only(0, [0], mask=_NEW_USERS)
    else:
        yield "clone", _only(0, [_THREAD], mask=_THREAD)
        denied += ["execve", "execveat", "fork", "vfork"]
    if not masked:
        denied += _MODES
    if abi < landlock.TRUNCATE_SINCE:
        denied.append("truncate")
    if abi < landlock.SIGNALS_SINCE:
        denied += ["tkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "pidfd_send_signal"]
        yield from ((name, _only(0, [0, os.getpid()])) for name in ("kill", "tgkill"))
        yield "fcntl", _never(1, _SET_OWNER)
        yield "ioctl", _never(1, _SET_SOCKET_OWNER)
    yield from ((name, [_fail(errno.EPERM)]) for name in denied)


def _only(argument: int, values: Sequence[int], mask: int = _ALL_BITS) -> list[Instruction]:
    tests = [(_IF_EQUAL, len(values) - index, 0, value) for index, value in enumerate(values)]
    return [_load(argument), (_AND, 0, 0, mask), *tests, _fail(errno.EPERM)]


def _never(argument: int, values: Sequence[int]) -> list[Instruction]:
    tests = [((_IF_EQUAL, 0, 1, value), _fail(errno.EPERM)) for value in values]
    return [_load(argument), *(step for test in tests for step in test)]


def _load(argument: int) -> Instruction:
    return _LOAD, 0, 0, 16 + 8 * argument


def _fail(code: int) -> Instruction:
    return _RETURN, 0, 0, 0x50000 | code
