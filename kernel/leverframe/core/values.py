"""JSON values: frozen for hooks to read, and encoded for the wire and the journal."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NoReturn

MAX_DEPTH = 100


class FrozenDict(dict[str, Any]):
    """A dict that refuses change. Being a dict, it still works with `json.dumps` and `|`."""

    __slots__ = ()

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("events are read-only; return modify(...) to change one")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return FrozenDict, (dict(self),)


_READ_ONLY = (str, int, FrozenDict, type(None))


def freeze(value: object, depth: int = 0) -> Any:
    """Return a deeply read-only copy. Raises `ValueError` for what JSON cannot hold."""
    if isinstance(value, _READ_ONLY):
        return value
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, (dict, Mapping)):
        return FrozenDict(
            {
                str(key): item if type(item) is str else freeze(item, depth + 1)
                for key, item in value.items()
            }
        )
    if isinstance(value, (list, tuple)):
        return tuple(freeze(item, depth + 1) for item in value)
    if isinstance(value, float) and math.isfinite(value):
        return value
    raise ValueError(f"{value!r:.40} is not a JSON value")


def strings(value: object) -> Iterator[str]:
    """Every string in a JSON value, keys aside."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def map_strings(value: object, change: Callable[[str], str], *, keys: bool = False) -> Any:
    """Copy a JSON value with `change` applied to every string."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {
            change(key) if keys else key: map_strings(item, change, keys=keys)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [map_strings(item, change, keys=keys) for item in value]
    return value


def fields_of(value: Any) -> dict[str, Any]:
    """A dataclass's fields as they are. `asdict` copies them, at ten times the cost."""
    return {name: getattr(value, name) for name in value.__dataclass_fields__}


_ENCODER = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":"), default=fields_of
)


def encode(value: object) -> bytes:
    """JSON values and dataclasses as UTF-8 JSON."""
    # JavaScript hosts cut strings between surrogates. The error handler writes a lone one as
    # \ud83d, which is also how JSON spells it.
    return _ENCODER.encode(value).encode("utf-8", "backslashreplace")
