"""Pi, as the kernel sees it."""

from leverframe.hosts.adapter import RelayedAdapter
from leverframe.hosts.pi.decode import decode
from leverframe.hosts.pi.encode import reply_to
from leverframe.hosts.pi.events import PROFILE


class Pi(RelayedAdapter):
    profile = PROFILE
    decode = staticmethod(decode)
    encode = staticmethod(reply_to)
