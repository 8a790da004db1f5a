"""Runs a plugin's hooks inside the kernel.

A plain, pure hook runs on the event loop, which is twenty times cheaper than a thread; if it
overruns, it fails on return. Coroutines run as tasks, and everything else on a thread.
"""

import asyncio
import importlib.machinery
import importlib.util
import inspect
import itertools
import sys
import traceback
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import Any

from leverframe.core.chain import Call
from leverframe.core.errors import LeverframeError
from leverframe.runners.pool import Pool
from leverframe.runners.runner import Lease, Raised, WouldBlock

LOAD_TIMEOUT_S = 10
_KERNEL_FOLDER = str(Path(__file__).parents[1]) + "/"
_serial = itertools.count()
# Apart, so that observers that hang cannot starve the hooks that a reply waits for.
_DECIDERS, _OBSERVERS = Pool(64), Pool(16)


class LocalRunner:
    def __init__(self) -> None:
        self._package = f"_leverframe_plugin_{next(_serial)}"
        self._functions: dict[str, Callable[..., Any]] = {}
        self._coroutines: set[str] = set()

    async def load(self, folder: Path, module: str, names: Iterable[str]) -> Raised | None:
        """Import the folder as a package of its own, and return what went wrong."""
        loading = _DECIDERS.run(lambda: _guarded(self._import, folder, module, names))
        try:
            failure: Raised | None = await _within(loading, LOAD_TIMEOUT_S)
        except TimeoutError:
            return Raised(f"importing {module} took more than {LOAD_TIMEOUT_S} s")
        return failure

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
        pool = _OBSERVERS if call.hook.effect == "observe" else _DECIDERS
        job = pool.run(lambda: _guarded(function, event, lease))
        return await _within(job, call.timeout_ms / 1000)

    def close(self) -> None:
        for name in [name for name in sys.modules if name.partition(".")[0] == self._package]:
            del sys.modules[name]

    def _import(self, folder: Path, module: str, names: Iterable[str]) -> None:
        if not (folder / module).is_file():
            raise LeverframeError(f"{folder / module} does not exist")
        spec = importlib.machinery.ModuleSpec(self._package, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[self._package] = importlib.util.module_from_spec(spec)
        importlib.invalidate_caches()
        code = importlib.import_module(
            ".".join((self._package, *Path(module).with_suffix("").parts))
        )
        for name in names:
            if not callable(function := getattr(code, name, None)):
                raise LeverframeError(f"{module} has no function `{name}`")
            self._functions[name] = function
            if inspect.iscoroutinefunction(function):
                self._coroutines.add(name)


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
        return _raised(error)


async def _guarded_async(start: Callable[[], Awaitable[object]]) -> object:
    try:
        return await start()
    except BaseException as error:  # noqa: BLE001 - as above
        return _raised(error)


def _raised(error: BaseException) -> Raised:
    """The traceback shows the plugin's frames, not the kernel's."""
    report = traceback.TracebackException.from_exception(error, limit=-20)
    report.stack[:] = [
        frame
        for frame in report.stack
        if not frame.filename.startswith((_KERNEL_FOLDER, "<frozen"))
    ]
    if isinstance(error, LeverframeError):
        return Raised(str(error), "".join(report.format()))
    return Raised(f"{type(error).__name__}: {report}".removesuffix(": "), "".join(report.format()))
