"""Between Python's values and the JSON and text that hooks are shown."""

import dataclasses
import enum
import json
import math
from collections.abc import Mapping, Set
from typing import Any

from leverframe.core.values import MAX_DEPTH, FrozenDict

Media = tuple[Mapping[str, Any], ...]

# Room for the events and records that a value is wrapped in.
_DEEPEST = MAX_DEPTH - 10


def plain(value: Any, depth: int = 0) -> Any:
    """Any value as read-only JSON. Raises `ValueError` if it has no bottom."""
    if type(value) in (str, int, bool) or value is None:
        return value
    if depth > _DEEPEST:
        raise ValueError(f"it is nested more than {_DEEPEST} levels deep")
    if isinstance(value, dict | Mapping):
        return FrozenDict(
            {
                str(key): item if type(item) is str else plain(item, depth + 1)
                for key, item in value.items()
            }
        )
    if isinstance(value, list | tuple | Set):
        return tuple(plain(item, depth + 1) for item in value)
    if isinstance(value, float) and math.isfinite(value):
        return value
    return plain(_simpler(value), depth + 1)


def _simpler(value: Any) -> object:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, bytes | bytearray):
        return f"[{len(value):,} bytes of binary data]" if 0 in value else _decoded(value)
    if not isinstance(value, type):
        if hasattr(value, "model_dump"):
            return _dumped(value)
        if dataclasses.is_dataclass(value):
            return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
        if hasattr(value, "__fspath__"):
            return value.__fspath__()
    return "".join(str(value))  # A subclass of `str` comes out as a plain one.


def _dumped(model: Any) -> object:
    """As JSON where it can be, since a field may be left out or masked in any other form."""
    try:
        return model.model_dump(mode="json")
    except (ValueError, TypeError):
        return model.model_dump()


def _decoded(data: bytes | bytearray) -> str:
    return data.decode(errors="replace")


def thaw(value: Any) -> Any:
    """Read-only JSON as the lists and dicts that a tool expects."""
    if isinstance(value, dict):
        return {key: thaw(item) for key, item in value.items()}
    return [thaw(item) for item in value] if isinstance(value, tuple) else value


def patched(given: Mapping[str, Any], shown: Mapping[str, Any], now: Mapping[str, Any]) -> Any:
    """`given` with the changes from `shown` to `now`. Untouched values keep their Python types."""
    kept = {key for key, item in now.items() if key in shown and _same(item, shown[key])}
    return {key: given[key] if key in kept else thaw(item) for key, item in now.items()}


def _same(one: object, other: object) -> bool:
    return one == other and type(one) is type(other)


def text_of(value: object) -> str:
    """What the model reads of a tool's output."""
    if isinstance(value, BaseException):
        return f"{type(value).__name__}: {value}".removesuffix(": ")
    try:
        shown = plain(value)
    except ValueError:
        return repr(value)
    if shown is None:
        return ""
    return shown if isinstance(shown, str) else json.dumps(shown, ensure_ascii=False)


def media_of(value: object) -> Media:
    if isinstance(value, bytes | bytearray) and 0 in value:
        return (FrozenDict(type="application/octet-stream", bytes=len(value)),)
    return ()
