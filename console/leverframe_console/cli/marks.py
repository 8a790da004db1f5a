"""`mark`, `unmark` and `marks`."""

from argparse import Namespace
from dataclasses import asdict

from leverframe.client import launch
from leverframe.client.control import Control
from leverframe.client.home import Home
from leverframe.journal.marks import saved_cases, saved_marks
from leverframe.journal.reader import Reader
from leverframe_console import scores, wording
from leverframe_console.cli.output import complain, say, say_json, say_table


def mark(home: Home, arguments: Namespace) -> None:
    launch.start(home)
    given = {name: getattr(arguments, name) for name in ("decision", "mark", "plugin", "note")}
    say(Control(home).call("mark", **given))


def unmark(home: Home, arguments: Namespace) -> None:
    launch.start(home)
    say(Control(home).call("unmark", decision=arguments.decision))


def marks(home: Home, arguments: Namespace) -> None:
    with Reader.opened(home) as reader:
        found = saved_marks(reader)
        if arguments.export:
            say_json(*map(asdict, saved_cases(reader)))
            for each in (each for each in found if each["no_case"]):
                complain(f"Decision {each['decision']} is left out. {each['no_case']}")
            return
    if arguments.json:
        say_json(*found)
    elif found:
        head = ("ID", "DECIDED", "MARK", "OF", "SUBJECT", "NOTE")
        rows = (
            (
                each["decision"],
                wording.date(each["decided"]),
                scores.MARK_WORDS[each["mark"]],
                scores.blamed(each),
                wording.opening(each["subject"]),
                each["note"],
            )
            for each in found
        )
        say_table([head, *rows])
    else:
        say("No decision is marked. `leverframe mark ID false-alarm` or `miss` marks one.")
