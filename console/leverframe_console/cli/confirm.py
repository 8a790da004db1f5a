"""Running a control that may need the operator's consent."""

import sys
from typing import Any

from leverframe.client.control import Control
from leverframe.core.errors import LeverframeError, UnconfirmedError
from leverframe_console.cli.output import say


def call_confirmed(control: Control, command: str, yes: bool, **arguments: object) -> Any:
    try:
        return control.call(command, confirmed=yes, **arguments)
    except UnconfirmedError as warning:
        if not sys.stdin.isatty():
            raise LeverframeError(
                f"{warning}\nNothing was changed. Add --yes to go ahead."
            ) from None
        say(f"{warning}\nGo ahead? [y/N]", sys.stderr)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise LeverframeError("Nothing was changed.")
    return control.call(command, confirmed=True, **arguments)
