"""What workers use of the machine, and the limits on it."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Places in /proc/PID/stat, counted from the end of the program's name.
_USER_TICKS, _SYSTEM_TICKS, _THREADS, _RESIDENT_PAGES = 11, 12, 17, 21
_BLOCK_BYTES, _LEAST_FILE_BYTES = 512, 4096


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    memory_mb: int
    threads: int
    data_mb: int


@dataclass(slots=True)
class Usage:
    """Of some processes together. It is nothing where there is no /proc."""

    threads: int = 0
    resident_bytes: int = 0
    busy_s: float = 0

    @classmethod
    def of(cls, pids: list[int]) -> "Usage":
        total = cls()
        for pid in pids:
            with contextlib.suppress(OSError, IndexError):
                fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
                ticks = int(fields[_USER_TICKS]) + int(fields[_SYSTEM_TICKS])
                total.busy_s += ticks / os.sysconf("SC_CLK_TCK")
                total.threads += int(fields[_THREADS])
                total.resident_bytes += int(fields[_RESIDENT_PAGES]) * os.sysconf("SC_PAGE_SIZE")
        return total

    def excess(self, limits: Limits) -> str:
        if self.threads > limits.threads:
            return f"it ran more than {limits.threads} processes or threads (see `workers.threads`)"
        if self.resident_bytes > limits.memory_mb << 20:
            return f"it held more than {limits.memory_mb} MB of memory (see `[workers]`)"
        return ""


def session(leader: int) -> Iterator[int]:
    """A worker and all that it started, since none of them can leave its session."""
    for pid in map(
        int, filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ())
    ):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if os.getsid(pid) == leader:
                yield pid


class Quota:
    """A cap on a folder's size.

    Adding up its files is slow, so it waits until the disk has lost the room that was left.
    """

    def __init__(self, folder: Path, limit_mb: int) -> None:
        self._folder = folder
        self._limit_mb = limit_mb
        self._room = -1
        self._free = 0

    def excess(self) -> str:
        with contextlib.suppress(OSError):
            earlier, self._free = self._free, shutil.disk_usage(self._folder).free
            self._room -= max(0, earlier - self._free)
        if self._room < 0:
            self._room = (self._limit_mb << 20) - sum(_sizes(self._folder))
        if self._room >= 0:
            return ""
        return (
            f"its data folder holds more than {self._limit_mb} MB; delete files in {self._folder} "
            "or raise `workers.data_mb`"
        )


def _sizes(folder: Path) -> Iterator[int]:
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            with contextlib.suppress(OSError):
                info = os.lstat(os.path.join(parent, name))
                yield max(info.st_blocks * _BLOCK_BYTES, _LEAST_FILE_BYTES) // (info.st_nlink or 1)
