"""The address of the door that hosts post events to."""

import socket
import zlib
from dataclasses import dataclass

from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError

# Below the range that systems hand out to outgoing connections.
_PORTS = range(20_000, 32_000)


@dataclass(frozen=True)
class HookDoor:
    """Chosen once for a state folder, because hosts' settings hold it."""

    port: int
    token: str

    @classmethod
    def of(cls, home: Home) -> "HookDoor":
        chosen = home.state / "port"
        port = chosen.read_text() if chosen.exists() else home.kept("port", str(_free_port(home)))
        if not (port.strip().isdecimal() and 0 < int(port) < 1 << 16):
            raise LeverframeError(
                f"{chosen} holds no port number. Delete it and run `leverframe connect` again."
            )
        return cls(int(port), home.secret("token"))

    def url(self, host: str, event: str) -> str:
        return f"http://127.0.0.1:{self.port}/leverframe/{host}/{event}"


def _free_port(home: Home) -> int:
    first = zlib.crc32(bytes(home.state))
    for step in range(200):
        port = _PORTS[(first + step) % len(_PORTS)]
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port
    raise LeverframeError("No port is free on 127.0.0.1. Is the loopback interface up?")
