"""Handing a kernel the environment variables that installed plugins were approved to read.

A kernel starts without the user's environment. It keeps these values in memory and nowhere else.
"""

import os
from collections.abc import Iterable

from leverframe.client.control import Control
from leverframe.client.home import Home


def values(names: Iterable[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def supply(home: Home) -> None:
    control = Control(home)
    if found := values(control.call("plugin_variables")):
        control.call("plugin_supply", values=found)
