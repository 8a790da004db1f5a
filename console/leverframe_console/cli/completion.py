"""`completion`: a script made from the grammar, so that pressing tab starts no Python."""

from argparse import ArgumentParser, Namespace

import shtab

from leverframe.client.home import Home
from leverframe.core.phases import PHASES
from leverframe_console.cli.parser import build

_PATHS = {"FILE": shtab.FILE, "PATH": shtab.FILE, "SOURCE": shtab.FILE, "FOLDER": shtab.DIRECTORY}


def script(_: Home, arguments: Namespace) -> None:
    parser = build()
    _offer_values(parser)
    print(shtab.complete(parser, arguments.shell))


def _offer_values(parser: ArgumentParser) -> None:
    """An argument's placeholder says what it takes."""
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for command in action.choices.values():
                _offer_values(command)
        elif action.metavar == "PHASE":
            action.choices = list(PHASES)
        elif action.metavar in _PATHS:
            vars(action)["complete"] = _PATHS[action.metavar]
