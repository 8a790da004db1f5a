import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from leverframe import Context, ToolCall, Verdict, ask, modify
from leverframe.shell import may_use_network

from .commands import fates, replaced
from .detect import Found, find

_WRITES = re.compile(r"write|edit|create|append|replace|insert|update|patch|save|move|push", re.I)
_POSTS = re.compile(r"comment|review|issue|message|mail|draft|post", re.I)
_NAMES_A_FILE = re.compile(r"(?:^|_)(?:path|files?|file_?name|file_?path|destination)$", re.I)


def mask(call: ToolCall, ctx: Context) -> Verdict | None:
    if not _may_leave(call, ctx):
        return None
    if call.kind == "shell":
        found = fates(call, _find(call.command, ctx), ctx).maskable
        patches: dict[str, Any] = {"command": _masked(call.command, found)}
    else:
        found = []
        args = {key: _mask_value(value, key, found, ctx) for key, value in call.args.items()}
        patches = {"args": {key: value for key, value in args.items() if value != call.args[key]}}
    if not found:
        return None
    return modify(f"Masked before it left the machine: {_kinds(found)}.", rule="mask", **patches)


def hold(call: ToolCall, ctx: Context) -> Verdict | None:
    """Asks about what would leave and could not be masked."""
    if not _may_leave(call, ctx):
        return None
    if call.kind == "shell":
        found = fates(call, _find(call.command, ctx), ctx).stuck
    else:
        found = [each for key, number in _numbers(call.args) for each in _find(number, ctx, key)]
    if not found:
        return None
    reason = f"This may send personal data ({_kinds(found)}) that cannot be masked without harm."
    return ask(reason, rule="unmaskable", risk="high")


def _may_leave(call: ToolCall, ctx: Context) -> bool:
    if any(fnmatchcase(call.name, name) for name in ctx.settings["skip_tools"]):
        return False
    if call.kind == "shell":
        return may_use_network(call.command)
    tool = call.name.rpartition("__")[2]
    writes = _WRITES.search(tool) and not _POSTS.search(tool)
    return not (writes and any(map(_NAMES_A_FILE.search, call.args)))


def _find(text: str, ctx: Context, label: str = "") -> list[Found]:
    settings = ctx.settings
    allowed = [pattern.lower() for pattern in settings["allow"]]
    return [
        each
        for each in find(text, label)
        if each.kind in settings["kinds"]
        and not any(fnmatchcase(text[each.start : each.end].lower(), rule) for rule in allowed)
    ]


def _mask_value(value: Any, key: str, found: list[Found], ctx: Context) -> Any:
    if isinstance(value, dict):
        return {name: _mask_value(item, name, found, ctx) for name, item in value.items()}
    if isinstance(value, tuple):
        return tuple(_mask_value(item, key, found, ctx) for item in value)
    if not isinstance(value, str):
        return value
    found += (here := _find(value, ctx, key))
    return _masked(value, here)


def _numbers(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """A mask in place of a number would break the tool's schema."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _numbers(item, name)
    elif isinstance(value, tuple):
        for item in value:
            yield from _numbers(item, key)
    elif isinstance(value, int):
        yield key, str(value)


def _masked(text: str, found: list[Found]) -> str:
    """The marks mean nothing special in a shell, a URL or JSON."""
    return replaced(text, found, (f"REDACTED_{each.kind.upper()}" for each in found))


def _kinds(found: list[Found]) -> str:
    return ", ".join(dict.fromkeys(each.kind for each in found))
