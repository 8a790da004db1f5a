"""Following a transcript of JSON lines as its host writes it."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol


class Place(Protocol):
    offset: int


def new_rows(path: Path, place: Place, *wanted: bytes) -> Iterator[object]:
    """The whole rows past `place`, which moves on. Only those with a `wanted` text are parsed."""
    if not path.is_file():
        return
    with path.open("rb") as transcript:
        transcript.seek(place.offset)
        for line in transcript:
            if not line.endswith(b"\n"):
                break
            place.offset += len(line)
            if any(text in line for text in wanted):
                with contextlib.suppress(ValueError, RecursionError):
                    yield json.loads(line)
