"""From what a plugin declares to the plan that confines its worker."""

import contextlib
import glob
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from leverframe.core.arrival import Arrival
from leverframe.plugins.manifest import Permissions
from leverframe.runners.usage import Limits
from leverframe.sandbox import Plan, within

_LEVERFRAME = str(Path(__file__).parents[1])
_PYTHON = (
    *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
    *(f"{prefix}/{name}" for prefix in {sys.prefix, sys.base_prefix} for name in ("lib", "bin")),
    *(each for each in sys.path if each.endswith("-packages")),
    f"{sys.prefix}/pyvenv.cfg",
    _LEVERFRAME,
)
# What any program needs in order to run. None of it is the user's.
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib*", "/nix/store", "/etc/ld.so.*", "/etc/localtime"),
    *("/etc/mime.types", "/etc/ssl/openssl.cnf", "/etc/crypto-policies"),
    *("/dev/zero", "/dev/random", "/dev/urandom"),
)
_FOR_NETWORK = (
    *("/etc/hosts", "/etc/host.conf", "/etc/resolv.conf", "/etc/nsswitch.conf", "/etc/gai.conf"),
    *("/etc/ssl/cert*", "/etc/ca-certificates", "/etc/pki/tls/cert*", "/etc/pki/ca-trust"),
)
_FOR_PROGRAMS = (
    *_FOR_NETWORK,  # npm gives up without its certificates, even when it has nothing to fetch.
    *("/etc/passwd", "/etc/group", "/etc/os-release", "/etc/gitconfig", "/etc/locale.alias"),
    *("/etc/python3*", "/etc/perl", "/etc/java*", "/etc/profile*"),
    *("/proc", "/sys/devices/system/cpu"),
)
# Where the programs in a `bin` or `shims` folder keep the rest of themselves.
_BESIDE_PROGRAMS = (
    *("lib", "lib64", "libexec", "version", "versions", "installs", "pyenv.d", "pyvenv.cfg"),
    *("share/uv/tools", "share/uv/python", "share/pipx/venvs", "pipx/venvs", "install/global"),
    *("../.rustup/toolchains", "../.rustup/settings.toml"),
)
# Root could read the journal off a disk's device, and change the system through the other two.
_NEVER_READ, _NEVER_WRITTEN = ("/dev",), ("/dev", "/proc", "/sys")


@dataclass(frozen=True, slots=True, kw_only=True)
class Preserve:
    """What is Leverframe's own, and no permission covers."""

    hidden: tuple[str, ...]
    frozen: tuple[str, ...]
    port: int


def transcript_of(arrival: Arrival) -> str:
    path = str(arrival.native.get("transcript_path"))
    return path if path.startswith("/") and path.endswith(".jsonl") else ""


def expand(paths: Iterable[str], project: str, transcript: str) -> tuple[str, ...]:
    """Declared paths for one session. Those that need what it lacks are left out."""
    roots = {"": "", "~": os.path.expanduser("~"), "$PROJECT": project, "$TRANSCRIPT": transcript}
    return tuple(
        roots[root] + slash + rest
        for root, slash, rest in (path.partition("/") for path in paths)
        if roots[root] or not root
    )


def make_plan(
    permissions: Permissions,
    read: tuple[str, ...],
    write: tuple[str, ...],
    *,
    project: str,
    folder: str,
    data: str,
    preserve: Preserve,
    limits: Limits,
    own_folders: bool = False,
) -> Plan:
    """`read` and `write` are expanded. What is to be written and is missing gets made.

    With `own_folders`, folders in `data` stand in for the home folder, /tmp and shared memory.
    """
    hidden = _real(preserve.hidden)

    def granted(paths: tuple[str, ...], never: tuple[str, ...]) -> list[str]:
        honest = (path for path in paths if _stays_put(path, filter(None, (project, *write))))
        return [path for path in _unrooted(_real(honest)) if not within(path, hidden + never)]

    writable = granted(write, _NEVER_WRITTEN)
    for path in writable:
        _make(Path(path))
    needed, readable = list(_needed(permissions)), granted(read, _NEVER_READ)
    sees_project = project and within(os.path.realpath(project), readable + writable)
    if sees_project and permissions.subprocess:
        needed += _repository_of(Path(project), [*writable, os.path.realpath(data)])
    system = [path for path in _real(needed) if not within(path, hidden)]
    plan = Plan(
        read=(*system, *readable, os.path.realpath(folder)),
        write=(*writable, os.path.realpath(data), os.devnull),
        hidden=hidden,
        frozen=_real((*preserve.frozen, *_PYTHON)),
        network=permissions.network,
        closed_port=preserve.port,
        subprocess=permissions.subprocess,
        memory_mb=limits.memory_mb,
        threads=limits.threads,
        file_mb=limits.data_mb,
    )
    names = (*needed, *read, *write, folder, data)
    return _with_stand_ins(plan, os.path.realpath(data), names) if own_folders else plan


def _with_stand_ins(plan: Plan, data: str, names: Iterable[str]) -> Plan:
    """Scripts keep state and caches in these folders, and expect them under their names."""
    permitted = plan.read + plan.write
    folders = {"home": os.path.expanduser("~"), "tmp": "/tmp", "shm": "/dev/shm"}
    wanted = {
        path: f"{data}/{name}"
        for name, path in folders.items()
        if os.path.isdir(path) and path != "/" and not within(os.path.realpath(path), permitted)
    }
    replaced = (*wanted, *_real(wanted))
    real_paths = {os.path.normpath(name): os.path.realpath(name) for name in names}
    real_paths |= {path: path for path in permitted}
    carried: dict[str, str] = {}
    for name, real in sorted(real_paths.items()):
        if real in permitted and within(name, replaced) and not within(name, carried):
            carried[name] = real
    for stand_in in wanted.values():
        os.makedirs(stand_in, exist_ok=True)
    stand_ins = tuple((os.path.realpath(path), stand_in) for path, stand_in in wanted.items())
    return replace(plan, stand_ins=stand_ins, carried_over=tuple(carried.items()))


def _needed(permissions: Permissions) -> Iterator[str]:
    patterns = _SYSTEM + _FOR_NETWORK * permissions.network + _FOR_PROGRAMS * permissions.subprocess
    yield from _PYTHON
    yield from (path for pattern in patterns for path in glob.glob(pattern))
    for folder in map(Path, os.get_exec_path() if permissions.subprocess else ()):
        if folder.is_absolute() and folder.name in ("bin", "sbin", "shims"):
            yield str(folder)
            yield from (str(folder.parent / name) for name in _BESIDE_PROGRAMS)


def _repository_of(worktree: Path, writable: list[str]) -> Iterator[str]:
    """A linked worktree's `.git` only points to its repository, without which git cannot run.

    A plugin may have written that pointer, so the repository has to point back.
    """
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        if not (pointer := worktree / ".git").is_file():
            return
        entry = (worktree / pointer.read_text().removeprefix("gitdir:").strip()).resolve()
        repository = entry.parent.parent
        if within(str(entry), writable) or not (repository / "HEAD").is_file():
            return
        if (entry / (entry / "gitdir").read_text().strip()).parent.samefile(worktree):
            yield str(repository)


def _real(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(os.path.realpath, paths)))


def _stays_put(path: str, changeable: Iterable[str]) -> bool:
    """A symlink in a project, or where the plugin can write, must not widen a permission."""
    real = os.path.realpath(path)
    return all(within(real, _real([root])) for root in changeable if within(path, [root]))


def _unrooted(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        yield from _real(f"/{name}" for name in os.listdir("/")) if path == "/" else [path]


def _make(path: Path) -> None:
    """A rule needs something to hold on to."""
    with contextlib.suppress(OSError):
        if not path.exists():
            (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
            path.touch()
