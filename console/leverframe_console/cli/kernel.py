"""`start`, `stop`, `status` and `plugin list`."""

import shlex
import time
from argparse import Namespace
from collections.abc import Iterator

from leverframe.client import launch
from leverframe.client.control import Control, UnreachableError
from leverframe.client.home import Home
from leverframe.core.ids import short_id
from leverframe.core.status import SET_UP_ALERTS, Status
from leverframe_console import wording
from leverframe_console.cli.output import complain, say, say_json, say_table


def start(home: Home, _: Namespace) -> None:
    say(f"The kernel is running as process {launch.start(home)}.")
    for problem in problems(Control(home).call("status")):
        complain(problem)


def stop(home: Home, _: Namespace) -> None:
    if launch.stop(home):
        say("The kernel has stopped. Connected agents run no tools until a prompt starts it again.")
    else:
        say("The kernel was not running.")


def status(home: Home, arguments: Namespace) -> None:
    try:
        state: Status = Control(home).call("status")
    except UnreachableError:
        if arguments.json:
            say_json({"pid": None, "breakers": []})
        raise
    if arguments.json:
        say_json(state)
        return
    live = [session for session in state["sessions"] if session["state"] not in wording.OVER]
    plugins = (f"{plugin['name']} ({plugin['mode']})" for plugin in state["plugins"])
    unhealthy = [breaker for breaker in state["breakers"] if breaker["state"] != "closed"]
    breakers = (f"{each['plugin']}/{each['hook']} is {each['state']}" for each in unhealthy)
    waiting = wording.counted(len(state["approvals"]), "call")
    say_table(
        [
            ("Kernel", f"process {state['pid']}, since {_time(state['started'])}"),
            ("Settings", home.config),
            ("State", home.state),
            ("Sessions", f"{len(live)} live, {waiting} waiting for you"),
            ("Plugins", ", ".join(plugins) or "none"),
            ("Breakers", ", ".join(breakers) or "all closed"),
            *(("Switch", line) for line in _switches(state)),
        ]
    )
    for problem in problems(state):
        say(f"! {problem}")


def plugins(home: Home, arguments: Namespace) -> None:
    launch.start(home)
    state: Status = Control(home).call("status")
    for alert in state["alerts"]:
        if alert["key"].startswith(("load:", "review:")):
            complain(alert["text"])
    if arguments.json:
        say_json(*state["plugins"])
        return
    rows = (
        (
            each["name"],
            each["version"],
            each["mode"],
            each["risk"],
            each["problem"] or each["description"],
        )
        for each in state["plugins"]
    )
    say_table([("PLUGIN", "VERSION", "MODE", "RISK", "DESCRIPTION"), *rows])


def problems(state: Status) -> Iterator[str]:
    if state["journal_error"]:
        yield f"The journal cannot be written, so calls are refused: {state['journal_error']}."
    yield from missing_guards(state)
    for alert in state["alerts"]:
        if not alert["key"].startswith(SET_UP_ALERTS):
            key = shlex.quote(alert["key"])
            yield f"{alert['text']}\n  To dismiss: leverframe acknowledge {key}"


def missing_guards(state: Status) -> Iterator[str]:
    yield from (f"Unprotected: {line}." for line in state["unprotected"])
    yield from (each["text"] for each in state["alerts"] if each["key"].startswith(SET_UP_ALERTS))


def _switches(state: Status) -> Iterator[str]:
    for switch in state["switches"]:
        line = f"{wording.target(switch)}: {switch['mode']}"
        line += f" for session {short_id(switch['session'])}" if switch["session"] else ""
        line += f" for {wording.everyone(switch)} sessions" * (switch["share"] < 1)
        yield line + (f" until {_time(switch['until'])}" if switch["until"] else "")


def _time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
