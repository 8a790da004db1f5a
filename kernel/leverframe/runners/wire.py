"""What the kernel and a worker say to each other: frames, each behind its length.

The kernel sends pickles, so any value of ours arrives as itself. A worker is not trusted and sends
JSON: `["done", value]`, `["raised", cause, traceback, class]`, or a question about its context,
`["ask", names, args, kwargs]`, where `args` is null for reading an attribute. An empty frame
stands for the commonest reply, `["done", null]`.
"""

import struct
from dataclasses import dataclass

from leverframe.sandbox import Plan

LENGTH = struct.Struct("I")
MAX_REPLY_BYTES = 80 << 20


@dataclass(frozen=True, slots=True, kw_only=True)
class Briefing:
    """The first frame."""

    plan: Plan
    folder: str
    data: str
    module: str
    """Empty for a Claude Code plugin, whose handlers are programs."""
    names: tuple[str, ...]
    sealed_ns: int
    """The last change to the plugin's files when their digest was checked."""
    detector_key: bytes


def frame(data: bytes) -> bytes:
    return LENGTH.pack(len(data)) + data
