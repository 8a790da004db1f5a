"""`enable`, `disable`, `undo` and `breaker`."""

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
    scope = {"session": arguments.session, "for_s": arguments.for_s, "share": arguments.share}
    say(
        call_confirmed(
            Control(home), "switch", arguments.yes, mode=arguments.mode, **target, **scope
        )
    )


def undo(home: Home, arguments: Namespace) -> None:
    say(call_confirmed(Control(home), "undo", arguments.yes))


def breaker(home: Home, arguments: Namespace) -> None:
    plugin, _, hook = arguments.hook.partition("/")
    which = {"action": arguments.action, "plugin": plugin, "hook": hook}
    say(call_confirmed(Control(home), "breaker", arguments.yes, **which))
