"""Steering sessions, and answering requests."""

from argparse import Namespace

from leverframe.client.control import Control
from leverframe.client.home import Home
from leverframe_console.cli.confirm import call_confirmed
from leverframe_console.cli.output import say

_OWN = ("handler", "command", "yes", "read_only", "no_mouse")


def send(home: Home, arguments: Namespace) -> None:
    """For each command whose arguments are those of the control with its name."""
    given = {name: value for name, value in vars(arguments).items() if name not in _OWN}
    say(Control(home).call(arguments.command, **given))


def abort(home: Home, arguments: Namespace) -> None:
    if arguments.all:
        say(call_confirmed(Control(home), "abort_all", arguments.yes))
    else:
        say(Control(home).call("abort", session=arguments.session))


def retry(home: Home, arguments: Namespace) -> None:
    say(Control(home).call("allow_retry", decision=arguments.id))
