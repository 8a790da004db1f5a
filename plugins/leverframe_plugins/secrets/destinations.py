"""Whether a place may be given a secret."""

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from urllib.parse import urlsplit

from leverframe import Secret, ToolCall

_HOST = re.compile(r"[\w.:-]+")
_PRIVATE_NAME = re.compile(r"[^.:]*[a-z][^.:]*|.*\.(?:local|internal|lan|test|home\.arpa)")
# Under an issuer's domain, but anyone can rent it and read what arrives.
_RENTED = re.compile(
    r"\.execute-api\.|\.elb\.|\.compute(?:-1)?\.|\.cloudapp\.|^(?:script|docs|sites)\.google\.com$"
)


class Trust(Enum):
    FULL = "full"
    UNSURE = "unsure"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Place:
    name: str
    host: str = ""
    otherwise: Trust = Trust.NONE
    """What it deserves if it is neither this machine nor the issuer."""

    @classmethod
    def at(cls, address: str, otherwise: Trust = Trust.NONE) -> "Place":
        """For a URL, or a host with perhaps a user, a port and a path."""
        try:
            parts = urlsplit(address if re.match(r"[\w+.-]+://", address) else f"//{address}")
            host = (parts.hostname or "").rstrip(".")
        except ValueError:
            return UNKNOWN_PLACE
        # Programs disagree on where a backslash ends the host.
        known = _HOST.fullmatch(host) and "\\" not in parts.netloc
        return cls(host, host, otherwise) if known else UNKNOWN_PLACE


UNKNOWN_PLACE = Place("an address that cannot be worked out", otherwise=Trust.UNSURE)


def trust_in(place: Place, secret: Secret, call: ToolCall, trusted: Iterable[str]) -> Trust:
    host = place.host
    if not host:
        return place.otherwise
    if _is_local(host) or _under(host, trusted) or _is_its_own_url(host, secret, call):
        return Trust.FULL
    if _under(host, secret.issuers) and not _RENTED.search(host):
        return Trust.FULL
    if _is_private(host):
        return Trust.UNSURE if secret.issuers else Trust.FULL
    # Nothing says who issued it, so this may be the place. A private key is never sent to one.
    return place.otherwise if secret.issuers or secret.kind == "private-key" else Trust.UNSURE


def _under(host: str, domains: Iterable[str]) -> bool:
    return any(f".{host}".endswith(f".{domain.lower().lstrip('*.')}") for domain in domains)


def _is_its_own_url(host: str, secret: Secret, call: ToolCall) -> bool:
    return (
        secret.kind == "url-password"
        and f"{secret.value}@{host}".lower() in (call.command or str(call.args)).lower()
    )


def _is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return _under(host, ("localhost", "host.docker.internal"))
    return address.is_loopback or address.is_unspecified


def _is_private(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return _PRIVATE_NAME.fullmatch(host) is not None
