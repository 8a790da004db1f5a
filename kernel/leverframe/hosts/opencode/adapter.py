"""OpenCode, as the kernel sees it."""

from leverframe.hosts.carrier.wire import CarriedAdapter
from leverframe.hosts.opencode.decode import decode
from leverframe.hosts.opencode.encode import reply_to
from leverframe.hosts.opencode.events import PROFILE


class OpenCode(CarriedAdapter):
    profile = PROFILE
    decode = staticmethod(decode)
    encode = staticmethod(reply_to)
