"""The client of the control socket, shared by the console and the command line."""

import contextlib
import json
import socket
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from typing import Any

from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError, UnconfirmedError
from leverframe.core.records import Record

_MAX_SOCKET_PATH = 100
_STOPPED = "The kernel stopped before it answered. Try again."


class UnreachableError(LeverframeError):
    """No kernel answers."""


class SilentError(UnreachableError):
    """A kernel has the socket, but says nothing."""


class Control:
    """Each call makes its own connection, so threads can share one `Control`."""

    def __init__(self, home: Home, timeout_s: float = 30) -> None:
        self.home = home
        self._timeout_s = timeout_s

    def call(self, command: str, /, **arguments: object) -> Any:
        """Run a method of `leverframe.engine.controls.Controls` in the kernel."""
        with self._request(f"/commands/{command}", arguments) as (_, reply):
            try:
                return json.load(reply)
            except (OSError, ValueError):
                raise UnreachableError(_STOPPED) from None

    @contextlib.contextmanager
    def follow(self, after: int, *, console: bool = False) -> Iterator["Subscription"]:
        """Subscribe to the records after an id. While a `console` follows, asks are held for it."""
        with self._request("/records", {"after": after, "console": console}) as (link, reply):
            link.settimeout(None)
            yield Subscription(link, reply)

    @contextlib.contextmanager
    def _request(self, path: str, body: object) -> Iterator[tuple[socket.socket, BufferedReader]]:
        data = json.dumps(body).encode()
        with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as reply:
            link.settimeout(self._timeout_s)
            try:
                connect(link, self.home.control_socket)
                # HTTP/1.0, so that the body is simply all that follows the headers.
                head = f"POST {path} HTTP/1.0\r\nContent-Length: {len(data)}\r\n\r\n"
                link.sendall(head.encode() + data)
                status = reply.readline()[9:12]
                while reply.readline().strip():
                    pass
            except (FileNotFoundError, ConnectionRefusedError):
                raise UnreachableError(
                    "The kernel is not running. Start it with `leverframe start`."
                ) from None
            except (TimeoutError, BlockingIOError):
                raise SilentError(
                    "The kernel does not answer. `leverframe start` replaces one that is frozen."
                ) from None
            except OSError as error:
                raise UnreachableError(f"The kernel did not answer: {error}.") from None
            if not status:
                raise UnreachableError(_STOPPED)
            if status != b"200":
                refusal = UnconfirmedError if status == b"428" else LeverframeError
                raise refusal(reply.read().decode())
            yield link, reply


class Subscription:
    """Records, oldest first. Iteration ends when the kernel goes away or `close` is called."""

    def __init__(self, link: socket.socket, lines: BufferedReader) -> None:
        self._link = link
        self._lines = lines

    def __iter__(self) -> Iterator[Record]:
        with contextlib.suppress(ConnectionError):
            for line in self._lines:
                if line.endswith(b"\n"):
                    yield json.loads(line)

    def close(self) -> None:
        """Safe to call from another thread."""
        with contextlib.suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)


def connect(link: socket.socket, path: Path) -> None:
    if len(bytes(path)) <= _MAX_SOCKET_PATH:
        link.connect(str(path))
        return
    import tempfile

    # A socket's address is short, so reach a deep folder through a link.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder, "state").symlink_to(path.parent)
        link.connect(f"{folder}/state/{path.name}")
