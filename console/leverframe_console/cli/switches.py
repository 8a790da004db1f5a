"""`enable` and `disable`."""

from argparse import Namespace

from leverframe.client import launch
from leverframe.client.control import Control
from leverframe.client.home import Home
from leverframe_console.cli.confirm import call_confirmed
from leverframe_console.cli.output import say


def switch(home: Home, arguments: Namespace) -> None:
    target = {name: getattr(arguments, name) for name in ("plugin", "phase", "hook")}
    if any(target.values()) == arguments.all:
        arguments.usage_error("say what to switch: --plugin, --phase or --hook, or else --all")
    launch.start(home)
    scope = {"session": arguments.session, "for_s": arguments.for_s}
    say(
        call_confirmed(
            Control(home), "switch", arguments.yes, mode=arguments.mode, **target, **scope
        )
    )
