"""What the kernel needs from a host's adapter."""

from collections.abc import Mapping
from typing import Any, Protocol

from leverframe.core.arrival import Arrival
from leverframe.core.ruling import Ruling
from leverframe.core.usage import Reading
from leverframe.hosts.profile import Profile


class Adapter(Protocol):
    @property
    def profile(self) -> Profile: ...

    def decode(self, payload: Mapping[str, Any], hints: Mapping[str, str]) -> Arrival:
        """Raises `BadRequestError` if the event cannot be judged. Unknown parts are kept."""

    def encode(self, arrival: Arrival, ruling: Ruling) -> bytes:
        """The reply, in the host's protocol."""

    def refusal(self, event: str, reason: str) -> bytes | None:
        """A reply that refuses an unreadable event of this name, if there is such a reply."""

    def read_usage(self, arrival: Arrival, cursor: Any) -> Reading:
        """What the arrival's transcript holds past `cursor`, which is `None` at first."""


class RelayedAdapter:
    """For a host whose events, usage included, come through the command client or link.mjs."""

    def refusal(self, event: str, reason: str) -> bytes | None:
        """The relay makes a refusal of any error, and adds the way out."""
        return None

    def read_usage(self, arrival: Arrival, cursor: Any) -> Reading:
        return Reading((), None, cursor, current=True)
