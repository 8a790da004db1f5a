"""What the kernel needs from a host's adapter."""

from collections.abc import Mapping
from typing import Any, Protocol

from leverframe.core.arrival import Arrival
from leverframe.core.ruling import Ruling


class Adapter(Protocol):
    @property
    def phases(self) -> frozenset[str]:
        """The phases that the host's events begin with."""

    def decode(self, payload: Mapping[str, Any], hints: Mapping[str, str]) -> Arrival:
        """Raises `BadRequestError` if the event cannot be judged. Unknown parts are kept."""

    def encode(self, arrival: Arrival, ruling: Ruling) -> bytes:
        """The reply, in the host's protocol."""

    def refusal(self, event: str, reason: str) -> bytes | None:
        """A reply that refuses an unreadable event of this name, if there is such a reply."""

    def read_usage(self, arrival: Arrival, cursor: Any) -> tuple[Mapping[str, int], Any]:
        """What the arrival's transcript adds to `Usage` past `cursor`, and the new cursor.

        It runs on a thread. The first cursor is `None`. `context_tokens` is a level, not a sum.
        """
