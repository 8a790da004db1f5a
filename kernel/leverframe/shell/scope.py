"""What one shell process remembers as it goes, and the builtins that change it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from leverframe.shell.arguments import Arguments
from leverframe.shell.commands import Machine
from leverframe.shell.syntax import Script
from leverframe.shell.words import SOMETHING, UNKNOWN, Word, absolute, join

_MAX_PATH = 4096


@dataclass(slots=True)
class Scope:
    cwd: str
    variables: dict[str, Word]
    """Replaced, never changed in place, since commands keep it."""
    arrays: dict[str, list[Word]] = field(default_factory=dict)
    """Likewise. The positional parameters are the array `@`, and an alias is `alias NAME`."""
    functions: dict[str, Script] = field(default_factory=dict)
    folders: tuple[str, ...] = ()
    """The stack of `pushd`."""
    cwd_if_cd_failed: str = ""
    exits_on_error: bool = False
    via: tuple[str, ...] = ()
    machine: Machine | None = None
    saved_in: str = ""

    def fork(self) -> "Scope":
        return Scope(
            self.cwd, self.variables, self.arrays, self.functions, self.folders,
            self.cwd_if_cd_failed, self.exits_on_error, self.via, self.machine, self.saved_in,
        )  # fmt: skip

    def get(self, name: str) -> Word:
        if name in self.variables:
            return self.variables[name]
        if name == "PWD":
            return Word(self.cwd)
        if name.isdecimal() and len(name) < 4 and int(name) and "@" in self.arrays:
            return next(iter(self.arrays["@"][int(name) - 1 :]), Word())
        if self.arrays.get(name):
            return self.arrays[name][0]
        if not name.isidentifier():
            return Word(SOMETHING)
        word = Word(f"{UNKNOWN}${{{name}}}")
        word.variables = (name,)
        return word

    def set(self, name: str, value: Word) -> None:
        self.variables = {**self.variables, name: value}

    def set_array(self, name: str, values: Sequence[Word]) -> None:
        self.arrays = {**self.arrays, name: list(values)}

    def move(self, folder: str) -> None:
        path = absolute(folder, self.cwd)
        self.cwd = path if len(path) <= _MAX_PATH else SOMETHING

    def run_builtin(self, name: str, words: Sequence[Word], stdin: Word | None) -> None:
        if name in ("cd", "pushd", "popd"):
            self._change_folder(name, Arguments(words).operands)
        elif name == "alias":
            for alias, _, text in (word.partition("=") for word in words):
                self.set_array(f"alias {alias}", list(map(Word, text.split())))
        elif name == "unset":
            for variable in Arguments(words).operands:
                self.set(variable, Word())
        elif name == "read":
            self._read(Arguments(words, "-d -n -N -p -t -u").operands or [Word("REPLY")], stdin)
        elif name in ("mapfile", "readarray") and words and stdin:
            self.set_array(words[-1], [stdin.with_text(line) for line in stdin.splitlines()])
        elif name == "shift" and "@" in self.arrays:
            self.set_array("@", self.arrays["@"][1:])
        elif name == "set":
            given = Arguments(words, "-o")
            self.exits_on_error |= given.has("-e") or "errexit" in given.values("-o")
            if given.after_dashes is not None:
                self.set_array("@", given.after_dashes)

    def _change_folder(self, name: str, operands: list[Word]) -> None:
        before = self.cwd
        if name == "popd":
            self.move(self.folders[-1] if self.folders else before)
            self.folders = self.folders[:-1]
        else:
            target = operands[0] if operands else self.get("HOME")
            self.move(self.get("OLDPWD") if target == "-" else target)
            self.folders += (before,) if name == "pushd" else ()
        self.set("OLDPWD", Word(before))
        self.cwd_if_cd_failed = "" if self.exits_on_error else before

    def _read(self, names: list[Word], stdin: Word | None) -> None:
        if stdin is None:
            stdin = Word(SOMETHING)
        fields = stdin.partition("\n")[0].split(None, len(names) - 1)
        for index, name in enumerate(names):
            self.set(name, stdin.with_text(fields[index] if index < len(fields) else SOMETHING))

    def blur(self, before: dict[str, Word]) -> None:
        """After a branch that may not have run, a variable that it changed has either value."""
        for name, old in before.items():
            new = self.variables[name]
            if old and new != old:
                self.set(name, join([old, new]).with_text(SOMETHING))
