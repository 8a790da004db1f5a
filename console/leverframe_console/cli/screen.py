"""The commands that open the console."""

import sys
from argparse import Namespace
from typing import Any

from leverframe.client import launch
from leverframe.client.control import Control
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe_console.demo import home_in, open_stage

_KERNEL_PATIENCE_S = 10


def console(home: Home, arguments: Namespace) -> int:
    _require_terminal()
    if not arguments.read_only:
        launch.start(home)
    status, wants_demo = _show(home, home, arguments)
    return demo(home, arguments) if wants_demo else status


def demo(home: Home, arguments: Namespace) -> int:
    _require_terminal()
    with open_stage() as stage:
        # Loading Textual overlaps with the start of the demo's kernel.
        import leverframe_console.app  # noqa: F401

        user_home = stage.wait()
        return _show(home_in(user_home), home, arguments, demo=True, user_home=str(user_home))[0]


def _show(kernel: Home, own: Home, arguments: Namespace, **settings: Any) -> tuple[int, bool]:
    """The exit status, and whether the demo was asked for. Theme and keys come from `own`."""
    from leverframe_console.actions.hosts import DEMO
    from leverframe_console.app import Console
    from leverframe_console.source import KernelSource
    from leverframe_console.view import View

    control = Control(kernel, _KERNEL_PATIENCE_S)
    view = View(control.call("status"), read_only=arguments.read_only, **settings)
    app = Console(KernelSource(control, attends=not view.read_only), view, kernel, own.config)
    result = app.run(mouse=not arguments.no_mouse)
    return app.return_code or 0, result == DEMO


def _require_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise LeverframeError(
            "The console needs a terminal. Otherwise, try `leverframe status` or `leverframe log`."
        )
