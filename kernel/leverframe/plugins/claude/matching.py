"""Which events a handler is for: its `matcher`, and the permission rule in its `if`."""

import functools
import os
import re
import urllib.parse
from collections.abc import Mapping

import re2

from leverframe.core import events
from leverframe.core.events import Event, ToolCall, ToolKind
from leverframe.shell import Shell, ShellError, display

_NAMES_ONLY = re.compile(r"[\w\- ,|]*", re.ASCII)
_RULE = re.compile(r"\s*([^\s()]+)(?:\((.*)\))?\s*", re.DOTALL)
# For each kind of tool, Claude Code's names. Other hosts' tools go by the first.
_TOOLS: Mapping[ToolKind, tuple[str, ...]] = {
    "shell": ("Bash", "PowerShell", "Monitor"),
    "read": ("Read",),
    "write": ("Write",),
    "edit": ("Edit", "MultiEdit", "NotebookEdit"),
    "search": ("Grep", "Glob"),
    "fetch": ("WebFetch", "WebSearch"),
    "agent": ("Agent", "Task"),
}


def tool_name(call: ToolCall) -> str:
    """What Claude Code calls the tool, whichever host has it."""
    names = _TOOLS.get(call.kind, (call.name,))
    spelled = call.name.replace("_", "").lower()
    return next((name for name in names if name.lower() == spelled), names[0])


def subject(event: Event, field: str) -> str:
    """What a matcher is tried on."""
    if event.tool and field == "tool_name":
        return tool_name(event.tool)
    if isinstance(event, events.Compaction):
        return "compact" if field == "source" else event.trigger
    if isinstance(event, events.Start):
        return event.source or "startup" * (field == "source")
    value = str(event.extra.get(field) or "")
    return os.path.basename(value) if field == "file_path" else value


def matches(matcher: str, text: str) -> bool:
    """True also for a pattern that only a worker can try; see `unbounded`."""
    if matcher in ("", "*"):
        return True
    if _NAMES_ONLY.fullmatch(matcher):
        return _alias(text) in (_alias(name.strip()) for name in re.split("[|,]", matcher))
    if pattern := _bounded(matcher):
        return pattern.search(text.encode(errors="replace")) is not None
    return bool(unbounded(matcher))


@functools.lru_cache(1024)
def unbounded(matcher: str) -> str:
    """The matcher in Python's syntax, if it is valid but could take the kernel too long."""
    if matcher == "*" or _bounded(matcher):
        return ""
    try:
        return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", matcher)).pattern
    except (re.error, OverflowError, RecursionError):
        return ""


def is_valid(matcher: str) -> bool:
    return matcher == "*" or bool(_bounded(matcher) or unbounded(matcher))


def holds(rule: str, call: ToolCall | None, project: str) -> bool:
    """Whether a call comes under a permission rule such as `Bash(git *)` or `Write(*.py)`."""
    parsed = _RULE.fullmatch(rule)
    if call is None or parsed is None:
        return False
    tool, pattern, name = parsed[1], parsed[2], tool_name(call)
    whole_server = tool.startswith("mcp__") and name.startswith(f"{tool}__")
    if not (whole_server or _like(_alias(name), _alias(tool))):
        return False
    if pattern in (None, "", "*"):
        return True
    if call.kind == "shell":
        return _runs(pattern, call)
    if call.paths:
        return any(_is_at(path, pattern, call.cwd, project) for path in call.paths)
    if pattern.startswith("domain:"):
        return _like(_domain(str(call.args.get("url"))), pattern.removeprefix("domain:"))
    return any(_like(str(call.args.get(key)), pattern) for key in ("subagent_type", "skill"))


def _runs(pattern: str, call: ToolCall) -> bool:
    try:
        commands = Shell(home=os.path.expanduser("~")).commands(call.command, call.cwd)
    except ShellError:
        return True  # As in Claude Code, the handler gets to see what cannot be parsed.
    lines = [call.command.strip(), *(" ".join(map(display, each.argv)) for each in commands)]
    pattern = re.sub(r":\*$", " *", pattern)
    return any(_like(line, pattern) or line == pattern.removesuffix(" *") for line in lines)


def _is_at(path: str, pattern: str, cwd: str, project: str) -> bool:
    """Patterns are those of `.gitignore`, with `//` for the root and `/` for the project."""
    anchors = {"//": "/", "~/": os.path.expanduser("~"), "/": project, "./": cwd}
    prefix = next((each for each in anchors if pattern.startswith(each)), "")
    rest = pattern.removeprefix(prefix).rstrip("/")
    anywhere = not prefix and ("/" not in rest or rest.startswith("**/"))
    base = "(.*)" if anywhere else re2.escape(anchors.get(prefix, cwd).rstrip("/"))
    wildcards = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = re.split(r"(\*\*/?|\*|\?|\[[\w^-]+\])", rest)
    body = "".join(
        wildcards.get(part, part) if index % 2 else re2.escape(part)
        for index, part in enumerate(parts)
    )
    return _is(path, f"{base}/{body}(/.*)?")


def _like(text: str, pattern: str) -> bool:
    return _is(text, ".*".join(map(re2.escape, pattern.split("*"))))


def _is(text: str, expression: str) -> bool:
    pattern = _bounded(f"(?s){expression}")
    return pattern is not None and pattern.fullmatch(text.encode(errors="replace")) is not None


def _domain(url: str) -> str:
    try:
        return urllib.parse.urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _alias(name: str) -> str:
    return "Agent" if name == "Task" else name


@functools.lru_cache(1024)
def _bounded(expression: str) -> "re.Pattern[bytes] | None":
    options = re2.Options()
    options.log_errors = False
    try:
        pattern: re.Pattern[bytes] = re2.compile(expression.encode(errors="replace"), options)
    except re2.error:
        return None
    return pattern
