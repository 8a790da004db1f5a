"""What the command line needs in order to put a host under supervision."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError


@dataclass(frozen=True)
class Finding:
    result: Literal["ok", "warn", "fail"]
    subject: str
    text: str


class Connector(Protocol):
    @property
    def title(self) -> str: ...

    def is_installed(self) -> bool: ...

    def is_connected(self) -> bool: ...

    def files_with_the_token(self, home: Home) -> Iterable[str | Path]:
        """Files outside the state folder that hold the hook token. Plugins cannot read them."""

    def connect(self, home: Home) -> Iterator[Finding]:
        """Add the hooks to the user's settings, and say how that went."""

    def disconnect(self, home: Home) -> Finding:
        """Undo `connect`."""

    def check_links(self, home: Home) -> Iterator[Finding]:
        """Prove each link to a running kernel with a round trip."""

    def command_line(self, home: Home, arguments: list[str], scratch: Path) -> list[str]:
        """What starts one supervised session. `scratch` is a private folder that outlives it."""


def connection(host: Connector) -> bool | None:
    """Whether the host is connected; `None` if its settings cannot be read."""
    try:
        return host.is_connected()
    except (LeverframeError, OSError):
        return None
