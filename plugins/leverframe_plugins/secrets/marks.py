"""Calls that would put a mark where the real value belongs."""

from collections.abc import Iterator, Mapping

from leverframe import Context, ToolCall
from leverframe.shell import Command, ShellError, files_changed, patch_of

from .flow import Flow

ADVICE = (
    "Each [secret:KIND:ID] hides a real value that is still in its file. Never write a mark to a "
    "file or a command. To change such a file, edit the text before or after the mark and leave "
    "the mark out of both the old and the new text, or use a command such as sed that matches the "
    "name only. To use the value, load it from its file or variable inside the command."
)
_NOT_WRITTEN = ("old_string", "oldString", "oldText", "old_str", "instruction")
_ONLY_SHOW = ("echo", "printf", "grep", "egrep", "fgrep", "rg", "ag", "head", "tail", "wc", "sort")


def marks_used(call: ToolCall, ctx: Context) -> list[str]:
    """Looking for a mark, talking about one, or editing one away does no harm."""
    if call.kind != "shell":
        written = [change.added for change in patch_of(call)] or _new_texts(call.args)
        return [mark for text in written for mark in ctx.secrets.marks_in(text)]
    # sed and its kin are given the brackets escaped.
    marks = ctx.secrets.marks_in(call.command.replace("\\", ""))
    if not marks:
        return []
    try:
        flow = Flow(call, ctx)
    except ShellError:
        return marks
    acting = (command for command in flow.commands if not _only_shows(command))
    texts = (flow.reaching(command, with_env=True).replace("\\", "") for command in acting)
    return [mark for text in texts for mark in ctx.secrets.marks_in(text)]


def _only_shows(command: Command) -> bool:
    if command.program == "git":
        return command.arguments[:1] in (("grep",), ("log",), ("commit",))
    return command.program in _ONLY_SHOW and not files_changed(command)


def _new_texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for name, item in value.items():
            yield from () if name in _NOT_WRITTEN else _new_texts(item)
    elif isinstance(value, tuple):
        for item in value:
            yield from _new_texts(item)
