"""Which parts of a shell command leave the machine, and which stay on it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from leverframe import Context, ToolCall
from leverframe.shell import NETWORK_PROGRAMS, Arguments, Command, Shell, ShellError, files_changed

from .detect import Found

_TRACER = re.compile(r"PIITRACER(\d+)X")
_URL = re.compile(r"[a-z]+://(?:[^/@\s]*@)?(\[[^]]*\]|[^/:?#\s]*)", re.IGNORECASE)
_THIS_MACHINE = re.compile(r"(?:.*\.)?localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\]")
_VALUED = "-d --data --data-raw --data-binary --data-urlencode --json -F -H --header -X -o -w"
# The user's own login, without which the request would fail.
_LOGIN = "-u --user --auth"
_FILTERS = ("echo", "printf", "cat", "jq", "base64", "tr", "gzip", "tee")
_PASS_IT_ON = {*_FILTERS, "export"} - {"tee"}


class Fates(NamedTuple):
    maskable: list[Found]
    stuck: list[Found]
    """They may leave, but masking them could also change a file."""


def fates(call: ToolCall, found: list[Found], ctx: Context) -> Fates:
    """A tracer stands in for each value, and the shell reader shows where it ends up."""
    if not found:
        return Fates([], [])
    tracers = (f"PIITRACER{index}X" for index in range(len(found)))
    try:
        commands = Shell(home=ctx.home).commands(replaced(call.command, found, tracers), call.cwd)
    except ShellError:
        return Fates([], found)
    sent, kept = set[int](), set[int]()
    for command in commands:
        if command.program in NETWORK_PROGRAMS and _is_remote(command):
            login = Arguments(command.arguments, _LOGIN).values(_LOGIN)
            files = (word for word in command.arguments if word.startswith("@"))
            kept |= (local := _traced(*files_changed(command), *files, *login))
            sent |= _carried(command, set()) - local
        elif command.program not in _PASS_IT_ON and not command.wraps:
            kept |= _carried(command, set())
    return Fates(
        [each for index, each in enumerate(found) if index in sent and index not in kept],
        [each for index, each in enumerate(found) if index in sent and index in kept],
    )


def replaced(text: str, found: list[Found], replacements: Iterator[str]) -> str:
    parts, position = [], 0
    for each in found:
        parts += [text[position : each.start], next(replacements)]
        position = each.end
    return "".join([*parts, text[position:]])


def _carried(command: Command, seen: set[Command]) -> set[int]:
    """What it is given, and what was given to the filters whose output it takes."""
    seen.add(command)
    words = [*command.arguments, *([command.stdin] if command.stdin else [])]
    carried = _traced(*words)
    for source in (source for word in words for source in word.sources):
        if source not in seen and source.program in _FILTERS:
            carried |= _carried(source, seen)
    return carried


def _traced(*texts: str) -> set[int]:
    return {int(index) for text in texts for index in _TRACER.findall(text)}


def _is_remote(command: Command) -> bool:
    """Unless every address that it names is this machine's."""
    if command.machine or command.program not in ("curl", "wget"):
        return True
    operands = Arguments(command.arguments, f"{_VALUED} {_LOGIN}").operands
    urls = (_URL.match(word if "://" in word else f"http://{word}") for word in operands)
    return not operands or not all(url and _THIS_MACHINE.fullmatch(url[1]) for url in urls)
