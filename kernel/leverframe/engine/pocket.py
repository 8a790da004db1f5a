"""Values that outlast a kernel's crash without touching the disk.

They wait, unread, in a pair of sockets that the kernel's parent keeps open.
"""

import contextlib
import json
import socket
from collections.abc import Mapping

_MAX_BYTES = 1 << 20


class Pocket:
    def __init__(self, inlet: socket.socket, outlet: socket.socket) -> None:
        self._inlet = inlet
        self._outlet = outlet

    def peek(self) -> dict[str, str]:
        """Empty if nothing was put in, or more than fits."""
        try:
            return dict(json.loads(self._read(socket.MSG_PEEK)))
        except ValueError:
            return {}

    def put(self, values: Mapping[str, str]) -> None:
        self._read()
        self._inlet.send(json.dumps(values).encode(), socket.MSG_DONTWAIT)

    def _read(self, flags: int = 0) -> bytes:
        with contextlib.suppress(BlockingIOError):
            return self._outlet.recv(_MAX_BYTES, flags | socket.MSG_DONTWAIT)
        return b""
