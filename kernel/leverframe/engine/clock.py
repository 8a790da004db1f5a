"""The kernel's two clocks, so that tests can replace them."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Clock:
    wall: Callable[[], float] = time.time
    """For records, and for switches, which outlive the process."""
    steady: Callable[[], float] = time.monotonic
    """For breakers' waits."""
