"""The values that plugins keep for one session."""

import json
import threading
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from leverframe.core.values import encode, freeze

T = TypeVar("T")
MAX_KEYS = 10_000
MAX_VALUE_BYTES = 256 << 10


class SessionValues:
    """Hooks on any thread work in memory, and the kernel saves the changes with each record."""

    def __init__(self, saved: Iterable[tuple[str, str, Any]]) -> None:
        self.lock = threading.RLock()
        self._values: dict[str, dict[str, Any]] = {}
        self._changed: dict[tuple[str, str], Any] = {}
        for plugin, key, value in saved:
            self._values.setdefault(plugin, {})[key] = value

    def read(self, plugin: str, key: str) -> Any:
        return self._values.get(plugin, {}).get(key)

    def write(self, plugin: str, key: str, value: Any) -> None:
        with self.lock:
            values = self._values.setdefault(plugin, {})
            if value is None:
                values.pop(key, None)
            elif key in values or len(values) < MAX_KEYS:
                values[key] = value
            else:
                raise OverflowError(f"a plugin can store {MAX_KEYS:,} keys in a session")
            self._changed[plugin, key] = value

    def take_changes(self) -> dict[tuple[str, str], Any]:
        with self.lock:
            changed, self._changed = self._changed, {}
        return changed


class PluginStore:
    """`ctx.store` for one call of a hook."""

    def __init__(self, values: SessionValues, plugin: str, check: Callable[[], None]) -> None:
        self._values = values
        self._plugin = plugin
        self._check = check
        self._before: dict[str, Any] = {}

    def get(self, key: str, kind: type[T]) -> T | None:
        self._check()
        value = self._values.read(self._plugin, key)
        if value is None:
            return None
        if isinstance(value, dict | list | tuple):
            value = json.loads(encode(value))
        elif kind is float and type(value) is int:
            value = float(value)
        if type(value) is not kind and kind is not object:
            raise TypeError(f"`{key}` holds a {type(value).__name__}, not a {kind.__name__}")
        found: T = value
        return found

    def set(self, key: str, value: object) -> None:
        self._check()
        if not isinstance(key, str) or len(key.encode()) > 4096:
            raise ValueError("a key is a string of at most 4,096 bytes")
        value = freeze(value)
        if len(encode(value)) > MAX_VALUE_BYTES:
            raise OverflowError("a stored value is at most 256 kB; use ctx.artifact()")
        self._before.setdefault(key, self._values.read(self._plugin, key))
        self._values.write(self._plugin, key, value)

    def count(self, key: str) -> int:
        return self.get(key, int) or 0

    def add(self, key: str, amount: int = 1) -> int:
        with self._values.lock:
            self.set(key, total := self.count(key) + amount)
        return total

    def undo(self) -> None:
        for key, value in self._before.items():
            self._values.write(self._plugin, key, value)
        self._before.clear()
