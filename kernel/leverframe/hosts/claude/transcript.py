"""Token counts from a Claude Code transcript, read as it grows. Hook payloads carry none."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

_FIELDS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read_input_tokens": "cache_read_tokens",
    "cache_creation_input_tokens": "cache_write_tokens",
}


def read_usage(path: Path, cursor: Any) -> tuple[dict[str, int], Any]:
    """The cursor is the offset reached, with the last message's id and what was counted for it."""
    offset, last_id, counted = cursor or (0, "", {})
    added: Counter[str] = Counter()
    if not path.is_file():
        return added, cursor
    with path.open("rb") as transcript:
        transcript.seek(offset)
        for line in transcript:
            if not line.endswith(b"\n"):
                break
            offset += len(line)
            id, tokens = _usage_in(line) if b'"usage"' in line else ("", {})
            if not any(tokens.values()):
                continue
            # A message has one row for each of its blocks, and each repeats the usage so far.
            added.update(tokens)
            added.subtract(counted if id == last_id else {})
            added["context_tokens"] = sum(tokens.values())
            last_id, counted = id, tokens
    return added, (offset, last_id, counted)


def _usage_in(line: bytes) -> tuple[str, dict[str, int]]:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return "", {}
    match row:
        case {"type": "assistant", "message": {"id": str(id), "usage": dict(usage)}}:
            return id, {
                ours: usage[theirs]
                for theirs, ours in _FIELDS.items()
                if type(usage.get(theirs)) is int
            }
    return "", {}
