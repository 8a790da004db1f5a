"""An event, in the form that a person can judge it in."""

from collections.abc import Callable, Mapping
from typing import Any

from leverframe.core.values import strings
from leverframe_console import wording
from leverframe_console.escapes import visible
from leverframe_console.pages.layout import Rows, as_text, diff, quoted
from leverframe_console.text import plain, wrapped

# The names that hosts give to the two sides of an edit, and to the text of a new file.
_EDITS = (("old_string", "new_string"), ("oldString", "newString"), ("oldText", "newText"))
_CONTENTS = ("content", "new_source")


def call_of(event: Mapping[str, Any]) -> Mapping[str, Any] | None:
    return event if "args" in event else event.get("call")


def whole_event(width: int, event: Mapping[str, Any], shorten: Callable[[str], str] = str) -> Rows:
    """All of a call's arguments, with nothing cut: a command as it is, an edit as a diff."""
    if (call := call_of(event)) is None:
        for name, value in event.items():
            if value and name != "extra":
                yield from _argument(width, name, value)
        return
    args = dict(call["args"])
    for text in filter(None, (call["command"], *call["paths"])):
        yield from quoted(width, shorten(text) if text in call["paths"] else text, "bold")
        # The argument that it came from. Any other with the same text stays.
        args.pop(next((n for n, value in args.items() if value == text and _locates(n)), ""), None)
    yield from _arguments(width, args, changes=call["kind"] in ("write", "edit"))


def extent(event: Mapping[str, Any]) -> str:
    """How long a command or a new file is, so that one that goes on out of sight is noticed."""
    call = call_of(event) or {}
    texts = (call.get("command"), *map(call.get("args", {}).get, _CONTENTS))
    text = next((each for each in texts if each and isinstance(each, str)), None)
    if text is None:
        return ""
    lines = wording.counted(text.removesuffix("\n").count("\n") + 1, "line")
    return f"{lines}, {wording.counted(len(text), 'character')}"


def warnings(width: int, event: Mapping[str, Any]) -> Rows:
    call = call_of(event) or {}
    characters = set().union(*strings(call.get("args", event))) - {"\n", "\t"}
    if any(visible(char) != char for char in characters):
        warning = "It holds hidden characters, shown here as escapes."
        yield from wrapped(width, (warning, "bold red"), lead=("! ", "bold red"))
    target = "".join((call.get("command", ""), *call.get("paths", ())))
    if foreign := [char for char in dict.fromkeys(target) if not char.isascii()]:
        points = " ".join(f"U+{ord(char):04X}" for char in foreign[:5])
        warning = f"Not plain ASCII, so it may not be what it looks like: {points}"
        more = " …" if foreign[5:] else ""
        yield from wrapped(width, (warning + more, "yellow"), lead=("! ", "yellow"))


def _locates(name: str) -> bool:
    return name == "command" or name.lower().endswith("path")


def _arguments(width: int, args: dict[str, Any], *, changes: bool) -> Rows:
    for old, new in _EDITS if changes else ():
        if isinstance(args.get(old), str) and isinstance(args.get(new), str):
            yield from diff(width, args.pop(old), args.pop(new))
    for name, value in args.items():
        if changes and name in _CONTENTS and isinstance(value, str) and value:
            yield from diff(width, "", value.removesuffix("\n"))
        elif changes and isinstance(value, list) and all(isinstance(each, dict) for each in value):
            for number, edit in enumerate(value, 1):
                yield plain((f"{name} {number} of {len(value)}", "dim"))
                yield from _arguments(width, dict(edit), changes=True)
        else:
            yield from _argument(width, name, value)


def _argument(width: int, name: str, value: object) -> Rows:
    text = as_text(value)
    if "\n" in text or len(name) + len(text) + 2 > width:
        yield from wrapped(width, (f"{name}:", "dim"))
        yield from quoted(width, text)
    else:
        yield from wrapped(width, (f"{name}: ", "dim"), text)
