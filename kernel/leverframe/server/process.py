"""The kernel process. Its parent hands it the listening sockets, and a pipe as standard error.

It writes a NUL to the pipe twice a second. Anything else there says why it could not start.
"""

import asyncio
import contextlib
import gc
import logging
import logging.handlers
import os
import signal
import socket
import sqlite3
import sys
from pathlib import Path

import uvloop

from leverframe.client.door import HookDoor
from leverframe.client.files import in_words
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.core.secrets import Detector
from leverframe.engine.kernel import Kernel
from leverframe.engine.pocket import Pocket
from leverframe.journal.recovery import way_out
from leverframe.server import chores, stalls
from leverframe.server.control_door import ControlHandler
from leverframe.server.export import Export
from leverframe.server.hook_door import HookHandler
from leverframe.server.http import serving
from leverframe.server.room import Room

_BEAT_EVERY_S = 0.5
_MEND_EVERY_S = 1


class OrphanedError(Exception):
    pass


class _MaskingFormatter(logging.Formatter):
    def __init__(self, detector: Detector) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._detector = detector

    def format(self, record: logging.LogRecord) -> str:
        return self._detector.mask(super().format(record))


async def serve(home: Home, sockets: list[socket.socket], pipe: int, restarted: str) -> None:
    """`sockets` are the port, the hook socket, the control socket and the two of a pocket.

    Raises `OrphanedError` if the parent goes without having asked the kernel to stop.
    """
    stopping = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
    stack = stalls.keep_last_stack(home.last_stack)
    async with Kernel.open(home) as kernel, contextlib.AsyncExitStack() as doors:
        kernel.installer.keep_variables_in(Pocket(*sockets[3:]))
        export = Export(kernel)
        hooks, room = HookHandler(kernel, HookDoor.of(home)), Room.within_file_limit()
        await doors.enter_async_context(serving(sockets[0], hooks, room, hooks.guard_port))
        await doors.enter_async_context(serving(sockets[1], hooks, room))
        # With room of its own, so that no crowd of agents keeps the operator out.
        operators = Room(connections=room.connections // 4)
        await doors.enter_async_context(serving(sockets[2], ControlHandler(kernel), operators))
        kernel.recorder.note("action", "The kernel started.", command="start", pid=os.getpid())
        if restarted:
            text = f"The kernel {restarted}, and was restarted."
            kernel.recorder.alert("restarted", text + stalls.blame(stack, kernel.roster))
        # A full collection walks every session's history, which stops all decisions for 20 ms.
        gc.freeze()
        gc.set_threshold(*gc.get_threshold()[:2], 100)
        work = [
            _beat(pipe),
            chores.checkpoint(kernel),
            chores.prune(kernel),
            chores.roll_up(kernel),
        ]
        work += [chores.watch_settings(kernel), _mend(kernel), export.run()]
        tasks = [asyncio.create_task(each) for each in (stopping.wait(), *work)]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        await doors.aclose()
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        kernel.recorder.note("action", "The kernel stopped.", command="stop")
        for task in () if stopping.is_set() else done:
            task.result()


async def _beat(pipe: int) -> None:
    alarm = stalls.Alarm()
    os.set_blocking(pipe, False)
    while True:
        try:
            # The pipe fills up if the parent is frozen.
            with contextlib.suppress(BlockingIOError):
                os.write(pipe, b"\0")
        except BrokenPipeError:
            raise OrphanedError from None
        alarm.put_off(_BEAT_EVERY_S)
        await asyncio.sleep(_BEAT_EVERY_S)


async def _mend(kernel: Kernel) -> None:
    while True:
        await asyncio.sleep(_MEND_EVERY_S)
        kernel.timekeeper.now()
        kernel.mend_journal()


def _become_parent(home: Home, descriptors: tuple[str, ...]) -> None:
    signal.setitimer(signal.ITIMER_REAL, 0)
    for descriptor in descriptors:
        os.set_inheritable(int(descriptor), True)
    parent = ["-P", "-m", "leverframe.server.parent", str(home.config), str(home.state)]
    with contextlib.suppress(OSError):  # The install is gone.
        os.execv(sys.executable, [sys.executable, *parent, *descriptors])


def _cause(error: Exception, home: Home) -> str:
    if isinstance(error, sqlite3.Error):
        return f"It cannot use {home.journal}: {error}. {way_out(str(error), home)}"
    if isinstance(error, LeverframeError | OSError):
        return in_words(error, home.state)
    return f"It failed with {type(error).__name__}; see {home.log}."


def _log_to_file(home: Home) -> None:
    log = logging.handlers.RotatingFileHandler(home.log, "a", 1 << 20, 1, "utf-8", True, "replace")
    log.setFormatter(_MaskingFormatter(Detector(home.secret("fingerprint-key").encode())))
    logging.basicConfig(handlers=[log], level=logging.WARNING)


def main(config: str, state: str, restarted: str, *descriptors: str) -> int:
    home = Home(Path(config), Path(state))
    pipe = os.dup(sys.stderr.fileno())
    # What a plugin prints could hold a secret.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    for descriptor in descriptors:
        os.set_inheritable(int(descriptor), False)
    # Copies, since the doors close theirs and a next parent would need these.
    sockets = [socket.socket(fileno=os.dup(int(descriptor))) for descriptor in descriptors[:5]]
    try:
        _log_to_file(home)
        uvloop.run(serve(home, sockets, pipe, restarted))
    except OrphanedError:
        _become_parent(home, descriptors)
    except Exception as error:
        logging.exception("The kernel failed")
        os.write(pipe, os.fsencode(_cause(error, home)))
        return 1
    return 0


if __name__ == "__main__":
    # Without waiting for threads or exit handlers, which plugins may have left behind.
    os._exit(main(*sys.argv[1:]))
