"""The hosts' own tools for files. Those of a Python agent may also delete, move or send one."""

import glob
import itertools
import re
from collections.abc import Iterator

from leverframe import ToolCall
from leverframe.shell import PATCH_PROGRAMS, Command, patch_of

from ..effects import Effect

_LISTS_NAMES = {"glob", "ls", "list", "find", "list_directory"}
_FILE_FILTERS = ("glob", "include", "include_pattern")
_WHOLE = r"_?(?:files?|dir|directory|folder|path|tree)?(?:_?tool)?$"
_DELETES = re.compile(rf"(?:^|_)(?:delete|remove|rm|unlink){_WHOLE}", re.I)
_MOVES = re.compile(rf"(?:^|_)(?:move|mv|rename|(?P<copy>copy|cp)){_WHOLE}", re.I)


def effects(call: ToolCall) -> Iterator[Effect]:
    if patched := list(_patch(call)):
        yield from patched
        return
    if call.kind == "write" and len(call.paths) == 2 and (verb := _MOVES.search(call.name)):
        yield Effect(
            "copy" if verb["copy"] else "move", call.paths[1], origin=call.paths[0], deep=True
        )
        return
    for path in call.paths:
        if call.kind == "read":
            # A tool that reads several files takes patterns for them.
            yield Effect("read", path, glob="include" in call.args and glob.has_magic(path))
        elif call.kind == "edit":
            yield Effect("edit", path)
        elif call.kind == "write" and _DELETES.search(call.name):
            yield Effect("delete", path, deep=True)
        elif call.kind == "fetch" and "download" not in call.name.lower():
            yield Effect("send", path, deep=True)
        elif call.kind in ("write", "fetch"):
            yield Effect("write", path)
        elif call.name.lower() not in _LISTS_NAMES:
            yield Effect("read", path, deep=True)
            only = next(filter(None, map(call.args.get, _FILE_FILTERS)), None)
            if isinstance(only, str) and not only.startswith("!"):
                for pattern in _alternatives(only):
                    yield Effect("read", f"{path}/{pattern}", glob=True)


def _alternatives(pattern: str) -> Iterator[str]:
    """As ripgrep reads `*.{key,pem}`. Its braces do not nest."""
    parts = enumerate(re.split(r"\{([^{}]*)\}", pattern))
    choices = (part.split(",") if index % 2 else [part] for index, part in parts)
    return map("".join, itertools.product(*choices))


def _patch(source: ToolCall | Command) -> Iterator[Effect]:
    for change in patch_of(source):
        if change.action == "delete":
            yield Effect("delete", change.path)
        else:
            yield Effect("write" if change.action == "add" else "edit", change.path)
        if change.moved_to:
            yield Effect("move", change.moved_to, origin=change.path, detail="onto")


HANDLERS = {" ".join(PATCH_PROGRAMS): _patch}
