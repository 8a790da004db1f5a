"""The command line's grammar. Each command names its handler as `module.function`."""

import argparse
import contextlib
import datetime
import math
import re
import time
from collections.abc import Sequence
from typing import Any

from leverframe_console.cli import plugin_parser

HOSTS = ("claude", "codex", "gemini", "pi", "opencode")
LOG_FIELDS = {
    "host": "only this host's",
    "phase": "those that raised a phase that starts like this",
    "plugin": "those in which this plugin had something to say",
    "rule": "those that name a rule that starts like this",
    "verdict": "asked or applied, such as deny or ask,deny",
}
_MOMENTS = "a time such as 2h (ago), yesterday, 14:05, 2027-01-31 or 2027-01-31T14:05Z"
_NO_MOUSE = "leave the mouse to the terminal, for selecting text"
_SESSION = "a session's id, or the start of it"
_REQUEST = "as `approvals` lists it"
_DECISION = "as `log` lists it"
_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"leverframe {version('leverframe')}")
        parser.exit()


def parse(argv: Sequence[str]) -> argparse.Namespace:
    return build().parse_args(argv)


def build() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="leverframe",
        description="Supervise live AI agents. With no command, open the console.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--version",
        action=_Version,
        nargs=0,
        default=argparse.SUPPRESS,
        help="show the version and exit",
    )
    parser.set_defaults(handler="screen.console")
    _console_options(parser, False)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(
        name: str, handler: str, summary: str, *, lists: bool = False, changes: bool = False
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(handler=handler, command=name)
        if lists:
            sub.add_argument("--json", action="store_true", help="print JSON")
        if changes:
            sub.add_argument("-y", "--yes", action="store_true", help="do not ask to confirm")
        return sub

    sub = command("demo", "screen.demo", "Watch scripted agents on a real kernel; they run nothing")
    _console_options(sub, argparse.SUPPRESS)

    sub = command("run", "hosts.run", "Start one supervised agent, leaving its settings alone")
    sub.add_argument("host", choices=HOSTS)
    sub.add_argument("arguments", nargs=argparse.REMAINDER, metavar="-- ARGS", help="for the agent")
    sub = command("connect", "hosts.connect", "Add the hooks to a host's settings", changes=True)
    sub.add_argument("host", choices=HOSTS)
    sub = command("disconnect", "hosts.disconnect", "Take the hooks out again", changes=True)
    which = sub.add_mutually_exclusive_group(required=True)
    which.add_argument("host", choices=HOSTS, nargs="?")
    which.add_argument("--all", action="store_true", help="every host")
    sub = command("doctor", "doctor.doctor", "Prove each link with a round trip", lists=True)
    sub.add_argument("host", choices=HOSTS, nargs="?")
    sub = command("hook", "hosts.hook", "Answer one hook event from standard input")
    sub.add_argument("host", choices=HOSTS)

    command("start", "kernel.start", "Start the kernel without a console", changes=True)
    command("stop", "kernel.stop", "Stop the kernel", changes=True)
    command("status", "kernel.status", "Show the kernel's state", lists=True)

    sub = command("check", "check.check", "Show what the hooks would decide, and why", lists=True)
    what = sub.add_mutually_exclusive_group(required=True)
    what.add_argument("shell", nargs="?", metavar="COMMAND", help="shell text; it is never run")
    what.add_argument("--event", metavar="FILE", help="a hook payload, or - for standard input")
    what.add_argument("--cases", metavar="FILE", help="run the test cases from `marks --export`")
    sub.add_argument("--host", choices=HOSTS, default=HOSTS[0], help="whose payload it is")

    for name, summary in (("enable", "Switch hooks on"), ("disable", "Switch hooks off")):
        sub = command(name, "switches.switch", summary, changes=True)
        sub.add_argument("--plugin", default="", metavar="P", help="this plugin's hooks")
        sub.add_argument("--phase", default="", metavar="PHASE", help="the hooks in this phase")
        sub.add_argument("--hook", default="", metavar="H", help="a hook's name, or PLUGIN/HOOK")
        sub.add_argument("--all", action="store_true", help="every hook")
        sub.add_argument("--session", default="", metavar="S", help="only for this session")
        sub.add_argument("--for", dest="for_s", type=duration, metavar="TIME", help="such as 30m")
        sub.set_defaults(mode="on" if name == "enable" else "off", share=1, usage_error=sub.error)
        if name == "enable":
            shadow = "decide and record, but apply nothing"
            sub.add_argument(
                "--shadow", dest="mode", action="store_const", const="shadow", help=shadow
            )
            split = "for an A/B test: only in this share of sessions, such as 50%%; off in the rest"
            sub.add_argument("--share", type=share, default=1, metavar="N%", help=split)

    command("undo", "switches.undo", "Take back the last switch", changes=True)
    command("switches", "lists.switches", "List the switches that have been flipped", lists=True)
    command("breakers", "lists.breakers", "List the circuit breakers", lists=True)
    sub = command("breaker", "switches.breaker", "Try, reset or force open a breaker", changes=True)
    sub.add_argument("action", choices=("try", "reset", "open"))
    sub.add_argument("hook", metavar="HOOK", help="PLUGIN/HOOK, or PLUGIN for all of its hooks")
    command("alerts", "lists.alerts", "List the alerts", lists=True)
    sub = command("acknowledge", "steering.send", "Take an alert down", changes=True)
    sub.add_argument("key", metavar="KEY", help="as `alerts` lists it")

    command("approvals", "lists.approvals", "List the calls that wait for you", lists=True)
    sub = command("approve", "steering.send", "Allow a waiting call", changes=True)
    sub.add_argument("id", metavar="ID", help=_REQUEST)
    sub.add_argument(
        "--scope",
        choices=("once", "session", "always"),
        default="once",
        help="also allow this rule and target for the session, or always in its repository",
    )
    sub = command("deny", "steering.send", "Refuse a waiting call", changes=True)
    sub.add_argument("id", metavar="ID", help=_REQUEST)
    sub.add_argument("-m", "--message", default="", metavar="TEXT", help="what to tell the agent")
    sub = command(
        "retry", "steering.retry", "Allow a refused call once, on its retry", changes=True
    )
    sub.add_argument("id", type=count, metavar="ID", help="the decision that refused it")
    command("grants", "lists.grants", "List the standing permissions", lists=True)
    sub = command("revoke", "steering.send", "Take a grant back", changes=True)
    sub.add_argument("id", metavar="ID", help="as `grants` lists it")

    command("sessions", "lists.sessions", "List the sessions", lists=True)
    for name, summary in (
        ("pause", "Hold a session's next tool call"),
        ("resume", "End a pause, or release an abort"),
        ("say", "Send a session's agent a message"),
    ):
        sub = command(name, "steering.send", summary, changes=True)
        sub.add_argument("session", metavar="S", help=_SESSION)
        if name == "say":
            sub.add_argument("text", metavar="TEXT", help="the agent gets it at its next step")
    sub = command("abort", "steering.abort", "End a session's run", changes=True)
    which = sub.add_mutually_exclusive_group(required=True)
    which.add_argument("session", nargs="?", metavar="S", help=_SESSION)
    which.add_argument("--all", action="store_true", help="every live session")

    plugin_parser.add_commands(commands.add_parser("plugin", help="Work with plugins"))

    _log_options(command("log", "journal.log", "Print the decisions, oldest first", lists=True))
    sub = command("why", "journal.why", "Explain a decision, or show a whole request", lists=True)
    sub.add_argument("id", type=count, metavar="ID", help="as `log` or `approvals` lists it")
    sub = command("replay", "replay.replay", "Open a past session in the console; it runs nothing")
    sub.add_argument("session", nargs="?", metavar="S", help=f"{_SESSION}; with none, choose one")
    sub.add_argument(
        "--at", default="start", metavar="WHEN", help="14:05, 50%%, a record's id, or end"
    )
    sub.add_argument("--no-mouse", action="store_true", default=argparse.SUPPRESS, help=_NO_MOUSE)
    command("verify", "journal.verify", "Check the journal's hash chain")

    sub = command("stats", "stats.stats", "Show whether each hook and rule is helping", lists=True)
    sub.add_argument("--plugin", default="", metavar="P", help="only this plugin's hooks")
    sub.add_argument("--hook", default="", metavar="H", help="a hook's name, or PLUGIN/HOOK")
    sub.add_argument("--host", default="", help="only this host's sessions")
    sub.add_argument("--session", default="", metavar="S", help="only this session")
    sub.add_argument("--since", type=moment, default=-math.inf, metavar="WHEN", help=_MOMENTS)
    sub.add_argument("--imported", action="store_true", help="imported sessions, not live ones")
    sub = command("mark", "marks.mark", "Mark a decision as a false alarm or a miss", changes=True)
    sub.add_argument("decision", type=count, metavar="ID", help=_DECISION)
    sub.add_argument("mark", choices=("false-alarm", "miss"))
    blamed = "who was wrong, or should have caught it; also PLUGIN/HOOK"
    sub.add_argument("--plugin", default="", metavar="P", help=blamed)
    sub.add_argument("-m", "--note", default="", metavar="TEXT", help="why")
    sub = command("unmark", "marks.unmark", "Take a decision's mark off", changes=True)
    sub.add_argument("decision", type=count, metavar="ID", help=_DECISION)
    sub = command("marks", "marks.marks", "List the marked decisions", lists=True)
    sub.add_argument("--export", action="store_true", help="print them as test cases")

    sub = command("whatif", "whatif.whatif", "Rerun past events on another set-up", lists=True)
    for flag, dest, name, summary in (
        ("--with", "added", "SOURCE", "switch on a plugin by name, or try a folder, confined"),
        ("--without", "removed", "P", "leave this plugin out"),
    ):
        sub.add_argument(flag, dest=dest, action="append", default=[], metavar=name, help=summary)
    sub.add_argument("--config", metavar="FILE", help="use these settings")
    sub.add_argument("--session", default="", metavar="S", help="only this session's events")
    sub.add_argument("--since", type=moment, default=-math.inf, metavar="WHEN", help=_MOMENTS)
    sub.add_argument("-n", "--last", type=count, metavar="N", help="only the newest N decisions")
    sub.add_argument("--fail-on-change", action="store_true", help="exit with 1 if any differs")
    summary = "Read past sessions, and show what would have been caught"
    sub = command("import", "importing.import_sessions", summary, lists=True, changes=True)
    sub.add_argument("host", choices=("claude",))
    sub.add_argument(
        "path", nargs="?", metavar="PATH", help="a transcript or a folder; by default, all projects"
    )

    sub = command("completion", "completion.script", "Print a shell's completion script")
    sub.add_argument("shell", choices=("bash", "zsh", "fish"))
    return parser


def _log_options(sub: argparse.ArgumentParser) -> None:
    repeated: dict[str, Any] = {"action": "append", "default": []}
    sub.add_argument("--session", default="", metavar="S", help="only this session's")
    for field, summary in LOG_FIELDS.items():
        sub.add_argument(f"--{field}", metavar=field.upper(), help=summary, **repeated)
    sub.add_argument(
        "--text", metavar="T", help="in the subject, reason, rule or plugin", **repeated
    )
    sub.add_argument("--filter", metavar="F", help="as in the console: verdict:deny", **repeated)
    sub.add_argument("--since", type=moment, default=-math.inf, metavar="WHEN", help=_MOMENTS)
    sub.add_argument("--until", type=moment, default=math.inf, metavar="WHEN", help="likewise")
    sub.add_argument("-n", "--last", type=count, metavar="N", help="only the newest N")
    sub.add_argument("-f", "--follow", action="store_true", help="go on printing what is new")
    sub.add_argument("--all", action="store_true", help="switches, breakers and alerts too")


def _console_options(parser: argparse.ArgumentParser, default: object) -> None:
    for flag, summary in (
        ("--read-only", "watch, but change nothing and hold no call"),
        ("--no-mouse", _NO_MOUSE),
    ):
        parser.add_argument(flag, action="store_true", default=default, help=summary)


def duration(text: str) -> float:
    parts = re.findall(r"(\d+(?:\.\d+)?)([smhd])", text)
    seconds = sum(float(amount) * _UNITS_S[unit] for amount, unit in parts)
    if "".join(map("".join, parts)) != text or not 0 < seconds <= 1e9:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 90s, 30m, 1h30m or 2d")
    return seconds


def share(text: str) -> float:
    if not (re.fullmatch(r"\d+(\.\d+)?%", text) and 0 < float(text[:-1]) <= 100):
        raise argparse.ArgumentTypeError(f"{text!r} is not a share such as 50%")
    return float(text[:-1]) / 100


def moment(text: str) -> float:
    """A time ago, a date, a time of today, or both; local unless it gives a zone."""
    with contextlib.suppress(argparse.ArgumentTypeError):
        return time.time() - duration(text.removesuffix(" ago"))
    today = datetime.date.today()
    days = {"today": today, "yesterday": today - datetime.timedelta(days=1)}
    written = re.sub(r"^(?=\d?\d:)", f"{today} ", str(days.get(text, text)))
    with contextlib.suppress(ValueError, OverflowError):
        return datetime.datetime.fromisoformat(re.sub(r" (?=\d:)", " 0", written)).timestamp()
    raise argparse.ArgumentTypeError(f"{text!r} is not {_MOMENTS}")


def count(text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise argparse.ArgumentTypeError(f"{text!r} is not a count such as 20")
    return int(text)
