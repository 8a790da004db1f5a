"""Everything that the command line prints, with untrusted text made harmless."""

import contextlib
import json
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TextIO

from leverframe_console.escapes import visible


def say(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    safe = "\n".join(map(visible, text.split("\n")))
    print(safe.encode(stream.encoding, "backslashreplace").decode(stream.encoding), file=stream)


def complain(text: str) -> None:
    # Where both streams go to one pipe, it must follow what it is about.
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    say(f"leverframe: {text}", sys.stderr)


def say_json(*values: object) -> None:
    """One value a line, in ASCII, so that no terminal can take any of it for a command."""
    for value in values:
        print(json.dumps(value))


def say_table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    cells = [[visible(str(cell)) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)
        )
        say(indent + "  ".join(padded).rstrip())


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)
