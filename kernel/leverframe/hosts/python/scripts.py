"""The shell text that a call amounts to, which is how gates come to judge code and queries too."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from leverframe.core.values import strings
from leverframe.hosts.python.names import RUNNERS, SCRIPT_KEYS, is_command, set_of, words_of

_SQL = "psql -c"
_INTERPRETERS = {
    **dict.fromkeys(("python", "python3", "py", "ipython"), "python -c"),
    **dict.fromkeys(("javascript", "js", "node", "nodejs"), "node -e"),
    **dict.fromkeys(("sql", "sqlite", "postgres", "postgresql", "mysql", "database", "db"), _SQL),
    **dict.fromkeys(("bash", "sh", "zsh", "shell"), ""),
    "ruby": "ruby -e",
    "perl": "perl -e",
}
_EVALUATORS = RUNNERS | set_of("eval evaluate repl interpreter executor execution sandbox query")
_CODE_KEYS = (
    "sql",
    "code",
    "script",
    "statement",
    "query",
    "source",
    "command",
    "input",
    "tool_input",
    "__arg1",
)
_WRAPPER = re.compile(
    "(?:(?:run|call|exec|execute) )?"
    "(git|gh|kubectl|helm|docker|podman|terraform|aws|gcloud|az|npm|pip|uv|cargo|make|curl|rsync)"
    "(?: (?:command|cmd|cli|tool))?"
)
_ARGUMENTS_KEYS = ("args", "arguments")
_PROGRAM_KEYS = ("program", "executable", "binary")


@dataclass(frozen=True, slots=True)
class Script:
    keys: tuple[str, ...] = ()
    """The arguments that hold a line each."""
    interpreter: str = ""
    """The command that is given the lines as one word."""
    program: str = ""
    """The first word, which a call may leave out."""
    arguments: str = ""
    """The argument that holds the rest of the first line."""

    @property
    def holder(self) -> str:
        """The argument that a patch of the text belongs in, if any does."""
        worked_out = self.interpreter or self.program or self.arguments
        return "" if worked_out else next(iter(self.keys), "")

    def text(self, args: Mapping[str, Any]) -> str:
        if self.interpreter:
            code = "\n".join(text for key in self.keys for text in strings(args.get(key)))
            return f"{self.interpreter} {shlex.quote(code)}"
        lines = [_line(key, args.get(key)) for key in self.keys]
        if self.arguments and (rest := args.get(self.arguments)):
            lines[0] += f" {rest if isinstance(rest, str) else shlex.join(strings(rest))}"
        if self.program and lines[0].split(maxsplit=1)[:1] != [self.program]:
            lines[0] = f"{self.program} {lines[0]}"
        return "\n".join(filter(None, lines))


def _line(key: str, value: object) -> str:
    if isinstance(value, str):
        return value
    words = list(strings(value))
    # `commands` lists scripts. So does any list whose first word could not be a program.
    scripts = key.lower().endswith(("commands", "cmds")) or (words and " " in words[0])
    return "\n".join(words) if scripts else shlex.join(words)


def implied_script(name: str, keys: tuple[str, ...], language: str) -> Script | None:
    """For a tool that runs code, a query or one program, and so is a shell in all but name."""
    commands = tuple(filter(is_command, keys))
    if wrapper := _WRAPPER.fullmatch(" ".join(words_of(name.rpartition("__")[2]))):
        given = commands or _among(keys, ("subcommand", *_ARGUMENTS_KEYS))[:1]
        return Script(given, program=wrapper[1], arguments=_rest(keys, given)) if given else None
    if not commands and (program := _among(keys, _PROGRAM_KEYS)) and _rest(keys, program):
        return Script(program, arguments=_rest(keys, program))
    words, code = words_of(name), _among(keys, _CODE_KEYS)[:1]
    # Beside a language's name, a `command` is as likely to be the one that starts it.
    if not code or (commands and not (language or "repl" in words)):
        return None
    interpreter = _INTERPRETERS.get(_language(set(words), code[0], language))
    return None if interpreter is None else Script(code, interpreter)


def _language(words: set[str], key: str, given: str) -> str:
    if key == "sql":
        return "sql"
    if words.isdisjoint(_EVALUATORS) and not words <= {*_INTERPRETERS, "tool"}:
        return ""
    if given:
        return given
    if named := [each for each, start in _INTERPRETERS.items() if start and each in words]:
        return named[0]
    if key == "query" and key in words:
        return "" if words - {"query", "read", "write", *RUNNERS} else "sql"
    return "python" if key == "code" and words <= {"code", "tool", *_EVALUATORS} else ""


def shell_script(keys: tuple[str, ...], folder: str, declared: str) -> Script:
    others = tuple(key for key in keys if key != folder)
    lines = (
        _among(keys, (declared,))
        or tuple(filter(is_command, keys))
        or tuple(key for key in keys if key.lower() in SCRIPT_KEYS)
        or (others if len(others) == 1 else ())
    )
    return Script(lines, arguments=_rest(keys, lines) if lines else "")


def _rest(keys: tuple[str, ...], taken: tuple[str, ...]) -> str:
    return next((key for key in _among(keys, _ARGUMENTS_KEYS) if key not in taken), "")


def _among(keys: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(key for key in wanted if key in keys)
