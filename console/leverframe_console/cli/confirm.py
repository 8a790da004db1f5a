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
        require_consent(str(warning))
    return control.call(command, confirmed=True, **arguments)


def require_consent(warning: str, word: str = "") -> None:
    """Raises unless the operator says yes, or types the `word` if there is one."""
    if not sys.stdin.isatty():
        raise LeverframeError(f"{warning}\nNothing was changed. Add --yes to go ahead.")
    say(f"{warning}\n{f'To go ahead, type {word}' if word else 'Go ahead? [y/N]'}", sys.stderr)
    if sys.stdin.readline().strip().lower() not in ((word,) if word else ("y", "yes")):
        raise LeverframeError("Nothing was changed.")
