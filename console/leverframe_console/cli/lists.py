"""The commands that print one list from the kernel's status."""

from argparse import Namespace
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from leverframe.client.control import Control
from leverframe.client.home import Home
from leverframe.core.ids import short_id
from leverframe_console import wording
from leverframe_console.cli.output import say, say_json, say_table


@dataclass(frozen=True)
class Listing:
    key: str
    when_empty: str
    columns: Callable[[Any, float], Mapping[str, object]]
    """From a row and the kernel's time."""

    def __call__(self, home: Home, arguments: Namespace) -> None:
        state = Control(home).call("status")
        if arguments.json:
            say_json(*state[self.key])
        elif rows := [self.columns(row, state["now"]) for row in state[self.key]]:
            say_table([list(rows[0]), *(list(row.values()) for row in rows)])
        else:
            say(self.when_empty)


sessions = Listing(
    "sessions",
    "No sessions yet. Start one with `leverframe run claude`.",
    lambda row, now: {
        "ID": row["id"],
        "HOST": row["host"],
        "STATE": row["state"],
        "TOOL": row["tool"] or "-",
        "CALLS": row["usage"]["tool_calls"],
        "DENIED": row["refused"],
        "TOKENS": wording.tokens(row["usage"]),
        "NOTES": " ".join(row["badges"].values()) or "-",
        "HEARD": wording.age(now - row["seen"]),
        "BRANCH": row["branch"] or "-",
        "PROJECT": row["project"],
    },
)
approvals = Listing(
    "approvals",
    "Nothing waits for you.",
    lambda row, now: {
        "ID": row["id"],
        "LEFT": wording.countdown(row["expires"] - now),
        "SESSION": short_id(row["session"]),
        "ASKED BY": ", ".join(ask["by"] for ask in row["asks"]),
        "REQUEST": wording.opening(row["subject"]),
    },
)
grants = Listing(
    "grants",
    "There are no grants.",
    lambda row, _: {
        "ID": row["id"],
        "SCOPE": row["scope"],
        "WHERE": row["project"] if row["scope"] == "always" else short_id(row["session"]),
        "LIFTS": ", ".join(row["rules"]),
        "CALL": wording.opening(row["subject"]),
    },
)
breakers = Listing(
    "breakers",
    "No plugin is loaded.",
    lambda row, _: {
        "HOOK": f"{row['plugin']}/{row['hook']}",
        "STATE": row["state"],
        "FAILS": f"{row['failures']}/{row['threshold']}",
        "TRIAL IN": "-" if row["retry_in_s"] is None else wording.age(row["retry_in_s"]),
        "WHILE OPEN": row["meanwhile"],
        "LAST ERROR": row["last_error"],
    },
)
switches = Listing(
    "switches",
    "No switch has been flipped.",
    lambda row, now: {
        "TARGET": wording.target(row),
        "MODE": row["mode"],
        "SESSION": short_id(row["session"]) or wording.everyone(row),
        "LEFT": wording.age(row["until"] - now) if row["until"] else "-",
    },
)
alerts = Listing(
    "alerts",
    "There are no alerts.",
    lambda row, now: {
        "KEY": row["key"],
        "AGE": wording.age(now - row["time"]),
        "TIMES": row["count"],
        "ALERT": row["text"],
    },
)
