"""Sessions and the queue of approvals."""

from argparse import Namespace

from leverframe.client.control import Control
from leverframe.client.home import Home
from leverframe.core.status import Status
from leverframe_console.cli.output import say, say_json, say_table


def send(home: Home, arguments: Namespace) -> None:
    """For each command whose arguments are those of the control with its name."""
    given = {k: v for k, v in vars(arguments).items() if k not in ("handler", "command", "yes")}
    say(Control(home).call(arguments.command, **given))


def sessions(home: Home, arguments: Namespace) -> None:
    state: Status = Control(home).call("status")
    if arguments.json:
        say_json(*state["sessions"])
    elif not state["sessions"]:
        say("No sessions yet. Start one with `leverframe run claude`.")
    else:
        columns = ("id", "host", "state", "events", "refused", "project")
        rows = ([dict(session)[name] for name in columns] for session in state["sessions"])
        say_table([[name.upper() for name in columns], *rows])


def approvals(home: Home, arguments: Namespace) -> None:
    state: Status = Control(home).call("status")
    if arguments.json:
        say_json(*state["approvals"])
    elif not state["approvals"]:
        say("Nothing waits for you.")
    else:
        rows = (
            (
                each["id"],
                f"{each['expires'] - state['now']:.0f}s",
                each["session"][:8],
                ", ".join(ask["by"] for ask in each["asks"]),
                each["subject"],
            )
            for each in state["approvals"]
        )
        say_table([("ID", "LEFT", "SESSION", "ASKED BY", "REQUEST"), *rows])
