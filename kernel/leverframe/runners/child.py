"""A worker process. It confines itself, imports one plugin, and answers one request at a time."""

import contextlib
import functools
import json
import os
import pickle
import socket
import sys
import threading
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from leverframe.core.errors import BadReplyError, ExpiredContextError, LeverframeError
from leverframe.core.events import Event
from leverframe.core.values import encode
from leverframe.core.verdicts import Verdict
from leverframe.runners.code import import_hooks, raised
from leverframe.runners.wire import LENGTH, Briefing, frame
from leverframe.sandbox import enforce


class _Line:
    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._socket = socket.socket(fileno=descriptor)
        self._incoming = self._socket.makefile("rb")
        self.lock = threading.Lock()
        """A hook's threads share its context."""

    def send(self, data: bytes) -> None:
        self._socket.sendall(frame(data))

    def receive(self) -> Any:
        if not (header := self._incoming.read(LENGTH.size)):
            os._exit(0)
        return pickle.loads(self._incoming.read(LENGTH.unpack(header)[0]))


class _Proxy:
    """Stands for the context or a part of it. Only the kernel knows what members those have."""

    def __init__(self, ask: Callable[..., Any], names: tuple[str, ...]) -> None:
        self._ask = ask
        self._names = names

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._ask((*self._names, name), None, {})

    def __call__(self, *args: object, **kwargs: object) -> Any:
        named = {name: _spelled(each) for name, each in kwargs.items()}
        return self._ask(self._names, [*map(_spelled, args)], named)


class _Context(_Proxy):
    def __init__(self, worker: "_Worker") -> None:
        super().__init__(self._relay, ())
        self._worker = worker
        self._pid = os.getpid()
        self.cancelled = False

    @property
    def secrets(self) -> Any:
        return self._worker.detector

    def _relay(self, names: tuple[str, ...], args: list[Any] | None, kwargs: Any) -> Any:
        if names in self._worker.parts and args is None:
            return _Proxy(self._relay, names)
        if self._pid != os.getpid():
            raise ExpiredContextError("the hook used its context in a forked process")
        line = self._worker.line
        with line.lock:
            if self.cancelled:
                raise ExpiredContextError("the hook used its context after its call had ended")
            line.send(_json(["ask", names, args, kwargs]))
            kind, value = line.receive()
        if kind == "raise":
            raise value
        if kind == "part":
            self._worker.parts.add(names)
            return _Proxy(self._relay, names)
        return value


class _Worker:
    def __init__(self, line: _Line) -> None:
        self.line = line
        self.parts: set[tuple[str, ...]] = set()
        """The members of a context that turned out to be methods, or to have some."""

    @functools.cached_property
    def detector(self) -> Any:
        from leverframe.core.secrets import Detector

        return Detector(self._briefing.detector_key)

    @functools.cached_property
    def _loop(self) -> Any:
        import asyncio

        return asyncio.Runner()

    def start(self, briefing: Briefing, variables: dict[str, str]) -> None:
        self._briefing = briefing
        try:
            enforce(briefing.plan)
        except OSError as error:
            raise LeverframeError(f"its worker could not be confined ({error})") from None
        os.chdir(briefing.data)
        os.environ.update(variables)
        if briefing.plan.stand_ins:
            # Scripts take it for granted.
            with contextlib.suppress(OSError):
                os.mkdir(os.path.expanduser("~/.claude"))
        if briefing.module:
            sys.addaudithook(self._refuse_changed_files)
            sys.path.insert(0, briefing.folder)
            folder = Path(briefing.folder)
            self._hooks = import_hooks("plugin", folder, briefing.module, briefing.names)

    def ping(self) -> None:
        pass

    def hook(self, name: str, event: Event) -> Verdict | None:
        context = _Context(self)
        try:
            reply = self._hooks[name](event, context)
            if isinstance(reply, types.CoroutineType):
                reply = self._loop.run(reply)
        finally:
            with self.line.lock:
                context.cancelled = True
        if reply is None or isinstance(reply, Verdict):
            return reply
        raise BadReplyError(f"it returned a {type(reply).__name__}, not a verdict or None")

    def handler(self, job: Any) -> Any:
        from leverframe.runners.handler import run

        return run(job)

    def _refuse_changed_files(self, action: str, arguments: tuple[Any, ...]) -> None:
        """An import can come long after the digest was checked."""
        path = arguments[action == "import"] if action in ("open", "import") else None
        if not (isinstance(path, str) and path.startswith(f"{self._briefing.folder}/")):
            return
        if os.path.exists(path) and os.stat(path).st_ctime_ns > self._briefing.sealed_ns:
            raise LeverframeError(f"{path} was changed after its approval")


def _spelled(value: object) -> object:
    """JSON has no classes, and `store.get` takes one."""
    return {"__class__": value.__name__} if isinstance(value, type) else value


def _json(value: object) -> bytes:
    return json.dumps(value, default=_path_or_refuse).encode()


def _path_or_refuse(value: object) -> str:
    if isinstance(value, os.PathLike):
        return str(value)
    raise ValueError(f"{value!r:.40} is not a JSON value")


def main(descriptor: int) -> None:
    worker, pid = _Worker(_Line(descriptor)), os.getpid()
    while True:
        request, *arguments = worker.line.receive()
        try:
            value = getattr(worker, request)(*arguments)
            reply = b"" if value is None else encode(["done", value])
        except BaseException as error:  # noqa: BLE001 - plugin code, which may even call sys.exit
            failure = raised(error)
            reply = encode(["raised", failure.cause, failure.traceback, type(error).__name__])
        if os.getpid() != pid:
            os._exit(0)
        worker.line.send(reply)
