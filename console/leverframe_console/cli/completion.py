"""`completion`: a script made from the grammar, so that pressing tab starts no Python."""

from argparse import Namespace

import shtab

from leverframe.client.home import Home
from leverframe_console.cli.parser import build


def script(_: Home, arguments: Namespace) -> None:
    print(shtab.complete(build(), arguments.shell))
