"""The hosts' own tools for reading, searching, writing and editing files."""

from collections.abc import Iterator

from leverframe import ToolCall

from ..effects import Effect

_LISTS_NAMES = {"glob", "ls", "list", "find", "list_directory"}


def effects(call: ToolCall) -> Iterator[Effect]:
    for path in call.paths:
        if call.kind == "read":
            yield Effect("read", path)
        elif call.kind == "edit":
            yield Effect("edit", path)
        elif call.kind == "write":
            yield Effect("write", path)
        elif call.name.lower() not in _LISTS_NAMES:
            yield Effect("read", path, deep=True)
            only = call.args.get("glob") or call.args.get("include")
            if isinstance(only, str) and not only.startswith("!"):
                yield Effect("read", f"{path}/{only}", glob=True)
