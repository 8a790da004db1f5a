"""OpenCode, as the kernel sees it."""

from leverframe.hosts.adapter import RelayedAdapter
from leverframe.hosts.opencode.decode import decode
from leverframe.hosts.opencode.encode import reply_to
from leverframe.hosts.opencode.events import PROFILE


class OpenCode(RelayedAdapter):
    profile = PROFILE
    decode = staticmethod(decode)
    encode = staticmethod(reply_to)
