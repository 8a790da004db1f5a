"""Whether a rule applies to an event. The cheap conditions are tried first."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any

import re2

from leverframe import Context, Event, ToolResult, strings
from leverframe.shell import Arguments, Command, Shell, ShellError, absolute, files_changed

from .patterns import may_name, may_run, selects_command, selects_name, selects_path

Rule = Mapping[str, Any]
_COUNTERS = {
    "min_turns": "turns",
    "min_tool_calls": "tool_calls",
    "min_prompts": "prompts",
    "min_context_tokens": "context_tokens",
}


class Subject:
    """One event, as the rules see it. Its command is parsed when the first rule needs that."""

    def __init__(self, event: Event, ctx: Context) -> None:
        self._event = event
        self._call = event.tool
        self._ctx = ctx
        self.problem = ""
        """Why the command could not be read, if a rule needed it."""

    def fits(self, rule: Rule) -> bool:
        call, ctx = self._call, self._ctx
        shell_text = call.command if call else ""
        if rule["tool"] and not (call and selects_name(rule["tool"], call.name, call.kind)):
            return False
        if rule["command"] and not (shell_text and may_run(rule["command"], shell_text)):
            return False
        if rule["host"] and not selects_name(rule["host"], ctx.host):
            return False
        for key, counter in _COUNTERS.items():
            if rule[key] and getattr(ctx.usage, counter) < rule[key]:
                return False
        if rule["matches"] and not _found(rule["matches"], self._texts(rule["argument"])):
            return False
        result = self._event.text if isinstance(self._event, ToolResult) else ""
        if rule["result"] and not _found(rule["result"], [result]):
            return False
        if rule["branch"] and not selects_name(rule["branch"], self._branch):
            return False
        if call and shell_text and (rule["command"] or rule["path"]):
            worth_parsing = not rule["path"] or may_name(
                rule["path"], shell_text, call.cwd, ctx.home
            )
            return worth_parsing and bool(self.commands_for(rule))
        return not rule["path"] or self._any_path(rule, self._files)

    def commands_for(self, rule: Rule) -> list[Command]:
        return [
            command
            for command in self._commands
            if selects_command(rule["command"], command)
            and (not rule["path"] or self._any_path(rule, _paths_in(command)))
        ]

    def _any_path(self, rule: Rule, paths: list[str]) -> bool:
        return any(selects_path(rule["path"], path, self._ctx) for path in paths)

    def _texts(self, argument: str | None) -> Iterator[str]:
        if self._call is None:
            return strings(getattr(self._event, "text", ""))
        return strings(self._call.args.get(argument) if argument else self._call.args)

    @cached_property
    def _commands(self) -> list[Command]:
        assert self._call is not None
        try:
            return _parse(self._call.command, self._call.cwd, self._ctx.home, self._ctx.project)
        except ShellError as error:
            self.problem = str(error)
            return []

    @cached_property
    def _files(self) -> list[str]:
        paths = self._call.paths if self._call else ()
        return list({*paths, *map(self._ctx.facts.resolve, paths)})

    @cached_property
    def _branch(self) -> str:
        return self._ctx.facts.branch(self._call.cwd if self._call else self._ctx.project)


def _paths_in(command: Command) -> list[str]:
    if command.machine or command.program in ("echo", "printf"):
        return []
    operands = Arguments(command.arguments).operands
    return [*(absolute(word, command.cwd) for word in operands), *files_changed(command)]


@lru_cache(maxsize=1)
def _parse(text: str, cwd: str, home: str, project: str) -> list[Command]:
    """Remembered, because each of the three hooks may ask."""
    return Shell(home=home, project=project).commands(text, cwd)


def _found(pattern: str, texts: Iterable[str]) -> bool:
    regex = _compile(pattern)
    return any(regex.search(text.encode(errors="replace")) for text in texts)


@lru_cache(maxsize=1024)
def _compile(pattern: str) -> Any:
    """RE2, so that no pattern can be made to hang on an agent's text."""
    return re2.compile(pattern.encode())
