"""Pi, as the kernel sees it."""

from leverframe.hosts.carrier.wire import CarriedAdapter
from leverframe.hosts.pi.decode import decode
from leverframe.hosts.pi.encode import reply_to
from leverframe.hosts.pi.events import PROFILE


class Pi(CarriedAdapter):
    profile = PROFILE
    decode = staticmethod(decode)
    encode = staticmethod(reply_to)
