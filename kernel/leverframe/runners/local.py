"""Runs a plugin's hooks inside the kernel.

A plain, pure hook runs on the event loop, which is twenty times cheaper than a thread; if it
overruns, it fails on return. Coroutines run as tasks, and everything else on a thread.
"""

import asyncio
import inspect
import itertools
import sys
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import Any

from leverframe.core.chain import Call
from leverframe.runners.code import Raised, import_hooks, raised
from leverframe.runners.pool import Pool
from leverframe.runners.runner import LOAD_TIMEOUT_S, Lease, WouldBlock

_library_folders: list[str] = []
_serial = itertools.count()
DECIDER_THREADS, OBSERVER_THREADS = 32, 8


class LocalRunner:
    def __init__(self, own_libraries: bool = True) -> None:
        self._own_libraries = own_libraries
        self._package = f"_leverframe_plugin_{next(_serial)}"
        self._functions: dict[str, Callable[..., Any]] = {}
        self._coroutines: set[str] = set()
        self._open_pools()

    async def load(self, folder: Path, module: str, names: Iterable[str]) -> Raised | None:
        """Import the folder as a package of its own, and return what went wrong."""
        loading = self._deciders.run(lambda: _guarded(self._import, folder, module, names))
        try:
            failure: Raised | None = await _within(loading, LOAD_TIMEOUT_S)
        except TimeoutError:
            return Raised(f"importing {module} took more than {LOAD_TIMEOUT_S} s")
        return failure

    def adopt(self, name: str, function: Callable[..., Any]) -> None:
        """Take a hook that is already imported."""
        self._functions[name] = function
        if inspect.iscoroutinefunction(function):
            self._coroutines.add(name)

    def plain(self, name: str) -> Callable[..., Any] | None:
        """The hook's function, unless that is a coroutine."""
        return None if name in self._coroutines else self._functions[name]

    async def call(self, call: Call, lease: Lease) -> object:
        function, event = self._functions[call.hook.name], call.event
        if call.hook.name in self._coroutines:
            lease.leave_loop()
            task = asyncio.create_task(_guarded_async(lambda: function(event, lease)))
            return await _within(task, call.timeout_ms / 1000)
        if lease.inline:
            reply = _guarded(function, event, lease)
            if not lease.blocked:
                return reply
            lease.leave_loop()
        pool = self._observers if call.hook.effect == "observe" else self._deciders
        job = pool.run(lambda: _guarded(function, event, lease))
        return await _within(job, call.timeout_ms / 1000)

    def close(self) -> None:
        self._deciders.close()
        self._observers.close()
        self._open_pools()  # For a dispatch that began before; they start no thread until then.
        for name in [name for name in sys.modules if name.partition(".")[0] == self._package]:
            del sys.modules[name]

    def _open_pools(self) -> None:
        """A plugin's own, so that hooks that hang starve no other plugin, nor observers a gate."""
        self._deciders, self._observers = Pool(DECIDER_THREADS), Pool(OBSERVER_THREADS)

    def _import(self, folder: Path, module: str, names: Iterable[str]) -> None:
        if self._own_libraries:
            _prefer_libraries_in(str(folder))
        self._functions = import_hooks(self._package, folder, module, names)
        self._coroutines = {
            name for name, each in self._functions.items() if inspect.iscoroutinefunction(each)
        }


def _prefer_libraries_in(folder: str) -> None:
    """Each plugin imports its own libraries afresh, but cannot shadow the kernel's."""
    _library_folders[:] = dict.fromkeys([folder, *_library_folders])
    sys.path[:] = [each for each in sys.path if each not in _library_folders] + _library_folders
    for name, module in list(sys.modules.items()):
        file, top = getattr(module, "__dict__", {}).get("__file__") or "", name.partition(".")[0]
        if file.startswith(
            tuple(f"{each}/{top}{end}" for each in _library_folders for end in "./")
        ):
            del sys.modules[name]


async def _within(work: "asyncio.Future[Any]", timeout_s: float) -> Any:
    """Unlike `wait_for`, this does not wait for work that ignores its cancellation."""
    try:
        await asyncio.wait([work], timeout=timeout_s)
        if not work.done():
            raise TimeoutError
        return work.result()
    finally:
        work.cancel()


def _guarded(function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except WouldBlock:
        return None
    except BaseException as error:  # noqa: BLE001 - plugin code, which may even call sys.exit
        return raised(error)


async def _guarded_async(start: Callable[[], Awaitable[object]]) -> object:
    try:
        return await start()
    except BaseException as error:  # noqa: BLE001 - as above
        return raised(error)
