"""Hooks that hold the event loop, and with it every session.

A pure or `async` hook runs on the loop, where no timer can end it. So each heartbeat puts off an
alarm signal, which costs a decision nothing. If the signal ever comes, it raises in the hook that
is past its time. What no signal can stop ends with the process, and leaves its stack in a file.
"""

import faulthandler
import inspect
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

from leverframe.engine.context import HookContext
from leverframe.engine.roster import Roster

# Well short of the silence after which the parent replaces the kernel.
LONGEST_S = 5
_LOOK_EVERY_S = 0.1
_PLUGIN_PACKAGES = "_leverframe_plugin_"


class Overrun(BaseException):
    """Not an `Exception`, so that a hook's own retry loop does not swallow it."""


class Alarm:
    def __init__(self) -> None:
        self._suspect: HookContext | None = None
        self._since = 0.0
        signal.signal(signal.SIGALRM, self._ring)

    def put_off(self, seconds: float) -> None:
        self._suspect = None
        signal.setitimer(signal.ITIMER_REAL, seconds + _LOOK_EVERY_S, _LOOK_EVERY_S)

    def _ring(self, _: int, frame: FrameType | None) -> None:
        context, now = _running_hook(frame), time.monotonic()
        if context is not self._suspect:
            self._suspect, self._since = context, now
        elif context and now - self._since > (limit_s := min(context.timeout_s, LONGEST_S)):
            raise Overrun(f"it held up the kernel for more than {limit_s:g} s")


def _running_hook(frame: FrameType | None) -> HookContext | None:
    """The context that the outermost of a plugin's functions on the stack was given."""
    found = None
    while frame:
        if frame.f_globals.get("__name__", "").startswith(_PLUGIN_PACKAGES):
            found = next((each for each in _arguments(frame) if type(each) is HookContext), found)
        frame = frame.f_back
    return found


def _arguments(frame: FrameType) -> Iterator[object]:
    names, rest, _, values = inspect.getargvalues(frame)
    yield from map(values.get, names)
    if rest and isinstance(values.get(rest), tuple):
        yield from values[rest]


def keep_last_stack(path: Path) -> str:
    """Have a crash, or the parent's SIGUSR1, write the stack there. Returns the one before."""
    file = path.open("a+", encoding="ascii", errors="replace")
    file.seek(0)
    before = file.read()
    file.truncate(0)
    faulthandler.enable(file)
    faulthandler.register(signal.SIGUSR1, file)
    return before


def blame(stack: str, roster: Roster) -> str:
    """A sentence for each plugin whose code is in a stack."""
    return "".join(
        f" It was running {name}; to go on without that: `leverframe disable --plugin {name}`."
        for name, plugin in roster.plugins.items()
        if f'File "{plugin.folder}/'.encode("ascii", "backslashreplace").decode() in stack
    )
