"""System calls that Python does not wrap."""

import ctypes
import functools
import os
from collections.abc import Callable

_LIBC = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | bytes | None) -> int:
    """Call into the C library. Raises `OSError` where that sets `errno`."""
    wide = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    return _checked(function, getattr(_LIBC, function)(*wide))


def repeater(function: str, *arguments: int) -> Callable[[], int]:
    """The same call, made ready for a loop."""
    ready = functools.partial(getattr(_LIBC, function), *map(ctypes.c_long, arguments))
    return lambda: _checked(function, ready())


def _checked(function: str, result: int) -> int:
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{function}: {os.strerror(code)}")
    return result
