"""What a plugin's workers print, kept in a small file with secrets masked."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path

MAX_LOG_BYTES = 512 << 10
_MAX_PENDING_BYTES = 64 << 10
_FLUSH_AFTER_S = 0.1


class Output:
    """Text is gathered for a moment, so that a secret printed in pieces is still masked."""

    def __init__(self, path: Path, mask: Callable[[str], str]) -> None:
        self._path = path
        self._mask = mask
        self._pending = bytearray()

    def add(self, data: bytes) -> None:
        if not self._pending:
            asyncio.get_running_loop().call_later(_FLUSH_AFTER_S, self.flush)
        if len(self._pending) <= _MAX_PENDING_BYTES:
            self._pending += data

    def note(self, text: str) -> None:
        self.add(f"[leverframe] {text}\n".encode(errors="replace"))

    def flush(self) -> None:
        data, self._pending = self._pending, bytearray()
        if len(data) > _MAX_PENDING_BYTES:
            data = data[: data.rfind(b"\n") + 1] + b"[leverframe] The rest was too much to keep."
        stamp = time.strftime("%Y-%m-%d %H:%M:%S")
        lines = self._mask(data.decode(errors="replace")).splitlines()
        if not lines:
            return
        # A log that cannot be written must not fail the hook that printed.
        with contextlib.suppress(OSError):
            with open(self._path, "a", encoding="utf-8", opener=_private) as log:
                log.writelines(f"{stamp} {line}\n" for line in lines)
            if self._path.stat().st_size > MAX_LOG_BYTES:
                newer = self._path.read_bytes()[-MAX_LOG_BYTES // 2 :]
                self._path.write_bytes(newer.partition(b"\n")[2])


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
