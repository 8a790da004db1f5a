"""The commands that open the console."""

import gc
import importlib
import io
import os
import signal
import sys
from argparse import Namespace
from typing import TYPE_CHECKING, Any, cast

from leverframe.client import launch
from leverframe.client.control import Control
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe_console.demo import OFFERED_PLUGIN, home_in, open_stage

if TYPE_CHECKING:
    from leverframe_console.app import Console

_KERNEL_PATIENCE_S = 10


def console(home: Home, arguments: Namespace) -> int:
    require_terminal()
    if not arguments.read_only:
        launch.start(home)
    load_app()
    status, wants_demo = _show(home, home, arguments)
    return demo(home, arguments) if wants_demo else status


def demo(home: Home, arguments: Namespace) -> int:
    require_terminal()
    with open_stage() as stage:
        # Loading Textual overlaps with the start of the demo's kernel.
        load_app()
        user_home = stage.wait()
        staged = {"user_home": str(user_home), "offered_plugin": str(OFFERED_PLUGIN)}
        return _show(home_in(user_home), home, arguments, demo=True, **staged)[0]


def load_app() -> None:
    # Loading makes little garbage. The console collects again once it has painted.
    gc.disable()
    # A key's answer waits for the next frame. No frame is drawn unless something has changed.
    os.environ.setdefault("TEXTUAL_FPS", "120")
    # In milliseconds: how long an escape waits to see whether it starts another key's code.
    os.environ.setdefault("ESCDELAY", "20")
    importlib.import_module("leverframe_console.app")


def _show(kernel: Home, own: Home, arguments: Namespace, **settings: Any) -> tuple[int, bool]:
    """The exit status, and whether the demo was asked for. Theme and keys come from `own`."""
    from leverframe_console.app import Console
    from leverframe_console.source import KernelSource
    from leverframe_console.view import View

    control = Control(kernel, _KERNEL_PATIENCE_S)
    view = View(control.call("status"), read_only=arguments.read_only, **settings)
    app = Console(KernelSource(control, attends=not view.read_only), view, kernel, own.config)
    return run(app, arguments)


def run(app: "Console", arguments: Namespace) -> tuple[int, bool]:
    # Textual draws on this stream and reads keys as UTF-8, whatever the locale says.
    cast("io.TextIOWrapper", sys.__stderr__).reconfigure(encoding="utf-8", errors="replace")
    # By default this would leave the terminal in the console's modes.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    result = app.run(mouse=not arguments.no_mouse)
    return app.return_code or 0, bool(result)


def require_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise LeverframeError(
            "The console needs a terminal. Otherwise, try `leverframe status` or `leverframe log`."
        )
