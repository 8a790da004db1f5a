"""The effects of code that is given to Python, Node, Ruby, Perl or PHP."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from leverframe.shell import UNKNOWN, Command, LimitError, Shell, ShellError, Word, absolute

from .. import names
from ..effects import Action, Effect, destroys, on
from . import python, scripting, sql
from .calls import MENTION, Call, meaning_of

MAX_CODE = 256 << 10
_ENVIRONMENT = UNKNOWN + "${_ALL_}"
_VARIABLE = re.compile(UNKNOWN + r"\$\{(\w+)\}")
_SCRATCH_DATABASE = re.compile(r""":memory:|sqlite://['"]|['"/]/tmp/[\w-]++\.(?:db|sqlite)""")
_HOST = re.compile(r"https?://([^/:'\"\s]{1,200})")
_ACTIONS: dict[str, Action] = {
    "read": "read", "write": "write", "edit": "edit", "wipe": "wipe", "permit": "permit",
}  # fmt: skip


class Reader:
    """Reads the inline code of one call. A script is read once, since it may start itself."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._seen: set[tuple[str, str]] = set()
        self._length = 0

    def follow(self, command: Command) -> tuple[list[Effect], list[Command]]:
        """Its own effects, and the commands that it starts."""
        code = _code(command)
        if not (command.language == "powershell" or MENTION.search(code)):
            return [], []
        if command.script is not None and (code, command.cwd) in self._seen:
            return [], []
        self._seen.add((code, command.cwd))
        self._length += len(code)
        if self._length > MAX_CODE:
            raise LimitError(f"its inline code is longer than {MAX_CODE >> 10} kB")
        reading = _Reading(command, self._shell, code, _calls(command, code))
        return list(reading.effects()), reading.started


def _code(command: Command) -> str:
    code = command.code or ""
    is_printed = command.program == "node" and command.arguments[:1] in (("-p",), ("--print",))
    return f"console.log({code})" if is_printed else code


def _calls(command: Command, code: str) -> list[Call]:
    def variable(name: str) -> str:
        return command.env.get(name, f"{UNKNOWN}${{{name}}}") if name else _ENVIRONMENT

    if command.language == "powershell":
        return [Call("system", [code])]
    try:
        if command.language == "python":
            return python.calls(code, variable)
        return scripting.calls(code, command.language, variable)
    except RecursionError:
        raise LimitError("its inline code is nested too deeply") from None


class _Reading:
    def __init__(self, command: Command, shell: Shell, code: str, calls: list[Call]) -> None:
        self.started: list[Command] = []
        self._command = command
        self._shell = shell
        self._code = code
        self._calls = calls
        self._meanings = {meaning_of(call.name) for call in calls}
        found = _HOST.search(code)
        self._host = found[1] if found else "the network"

    def effects(self) -> Iterator[Effect]:
        is_scratch = _SCRATCH_DATABASE.search(self._code)
        if harm := not is_scratch and sql.harm_in_code(self._code):
            yield destroys("database", harm)
        if {"evaluate", "network"} <= self._meanings:
            yield destroys("download-run", f"runs code from {self._host} that nobody has read")
        elif "evaluate" in self._meanings:
            yield Effect("run", "", detail="stdin")
        for call in self._calls:
            if meaning_of(call.name) == "cloud":
                yield destroys("cloud", f"deletes cloud resources, with `{call.name[-60:]}`")
            for effect in self._of(call) if call.arguments else ():
                if not (is_scratch and effect.rule == "database"):
                    yield effect

    def _of(self, call: Call) -> Iterator[Effect]:
        command, meaning = self._command, meaning_of(call.name)
        words = [
            word for each in call.arguments for word in (each if isinstance(each, list) else [each])
        ]
        if not words or meaning is None:
            return
        path, second = _path(words[0]), "".join(words[1:2])
        if meaning == "open":
            if command.language == "perl":
                spec = "".join(words[1:])
                path = _path(spec.lstrip("<> "))
                second = "a" if ">>" in spec else "w" if ">" in spec else "r"
            mode = second if len(second) < 4 else ""
            meaning = "write" if "w" in mode else "edit" if {"a", "+"} & set(mode) else "read"
        match meaning:
            case "delete" | "delete-file":
                yield on("delete", path, command, deep=meaning == "delete")
            case "move" | "copy" if second:
                yield on(meaning, second, command, origin=absolute(path, command.cwd), deep=True)
            case "read" if "network" in self._meanings:
                yield on("send", path, command, origin=self._host)
            case "read" if "print" not in self._meanings and command.language == "python":
                return
            case "shell":
                is_text = len(words) == 1 or words[1].startswith(UNKNOWN)
                self._start(words[0] if is_text else shlex.join(words), call.folder)
            case "query":
                if harm := sql.harm(words[0]):
                    yield destroys("database", harm)
            case "chdir":
                self._command = replace(command, cwd=absolute(path, command.cwd))
            case "print" | "network":
                yield from self._variables(" ".join(words), sends=meaning == "network")
            case _ if meaning in _ACTIONS and len(path) < 1024:
                yield on(_ACTIONS[meaning], path, command)

    def _variables(self, text: str, sends: bool) -> Iterator[Effect]:
        for name in _VARIABLE.findall(text):
            if name == "_ALL_" and sends:
                yield destroys("secret-send", f"sends the whole environment to {self._host}")
            elif not sends and (name == "_ALL_" or names.is_secret_variable(name)):
                yield Effect("reveal", "" if name == "_ALL_" else f"${name}")

    def _start(self, text: str, folder: str) -> None:
        command = self._command
        try:
            self.started += self._shell.commands(
                text, absolute(folder, command.cwd), command.machine
            )
        except LimitError:
            raise
        except ShellError:
            # The function may only share its name with one that runs a shell.
            return


def _path(text: str) -> Word:
    word = Word(text)
    word.glob = "*" in text
    return word
