"""Listing one command, and following it into whatever it runs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from leverframe.shell import finding, launches
from leverframe.shell.arguments import Arguments
from leverframe.shell.commands import Command
from leverframe.shell.launches import Launch, program_name
from leverframe.shell.output import printed
from leverframe.shell.scope import Scope
from leverframe.shell.syntax import MAX_COMMANDS, Budget, LimitError, ShellError
from leverframe.shell.words import SOMETHING, UNKNOWN, Word, absolute, join
from leverframe.shell.wrappers import INTERPRETERS

_SEARCHES = {"find": finding.find, "fd": finding.fd, "fdfind": finding.fd}
_SILENT = {"cd", ":", "true", "export", "set", "test", "[", "read"}
_IN_THIS_SHELL = ("source", ".", "eval", "command", "builtin")


class Streams(NamedTuple):
    stdin: Word | None
    shown: bool


class Programs:
    def __init__(
        self,
        budget: Budget,
        follow: Callable[[str, Scope, Streams], Word],
        read: Callable[[str], str | None],
        project: str,
    ) -> None:
        self.found: list[Command] = []
        self._budget = budget
        self._follow = follow
        self._read = read
        self._project = project
        self._written: dict[str, Word] = {}
        self._running: set[str] = set()

    def content(self, path: str, from_disk: bool) -> Word:
        if path == "/dev/null":
            return Word()
        if path in self._written:
            self._budget.spend(characters=len(self._written[path]))
            return self._written[path]
        text = self._read(path) if from_disk and UNKNOWN not in path else None
        return Word(SOMETHING if text is None else text)

    def wrote(self, path: str) -> bool:
        return path in self._written

    def as_file(self, text: Word) -> Word:
        """The name of a process substitution."""
        path = f"/dev/fd/{100 + len(self._written)}"
        self._written[path] = text
        return text.with_text(path)

    def run(self, argv: Sequence[Word], scope: Scope, streams: Streams) -> Word:
        """Returns its output."""
        if len(self.found) >= MAX_COMMANDS:
            raise LimitError(f"it runs more than {MAX_COMMANDS:,} commands")
        command = Command(
            program_name(argv[0]), tuple(argv), scope.cwd, scope.variables, *streams,
            scope.via, scope.machine, scope.cwd_if_cd_failed, scope.saved_in, scope.exits_on_error,
        )  # fmt: skip
        self.found.append(command)
        output = self._inside(command, scope, streams)
        if output is not None:
            command.wraps = True
            return output
        scope.run_builtin(command.program, command.arguments, streams.stdin)
        self._note_writes(command)
        if command.program in _SILENT and not (command.program == "set" and len(argv) == 1):
            output = Word()
        elif command.argv == ("git", "rev-parse", "--show-toplevel") and self._project:
            output = Word(self._project)
        else:
            output = printed(
                command,
                lambda name: self.content(absolute(name, scope.cwd), from_disk=False),
                len(self.found),
            )
        self._budget.spend(characters=len(output))
        own = command.output = Word(output)
        own.glob, own.sources = output.glob, (command,)
        return own

    def _inside(self, command: Command, scope: Scope, streams: Streams) -> Word | None:
        """The output of what it runs, or None if it runs nothing that can be followed."""
        program, words = command.program, command.arguments
        if program in _SEARCHES:
            return self._search(command, scope, streams)
        if program in ("xargs", "parallel"):
            each = launches.xargs(command, self._budget)
            inner = streams._replace(stdin=None)
            return join([self._launch(command, launch, scope, inner) for launch in each])
        if program in ("eval", "trap") and words:
            command.language = "shell"
            command.code = join(words, " ") if program == "eval" else words[0]
            return self._launch(command, Launch(text=command.code), scope, streams)
        if program in ("awk", "gawk", "mawk"):
            for call in launches.awk(command):
                self._launch(command, call, scope, streams)
            return None
        if launch := launches.unwrap(command):
            return self._launch(command, launch, scope, streams)
        if program in INTERPRETERS:
            return self._interpreter(command, scope, streams)
        if program.startswith(UNKNOWN) and words and not words[0].startswith("-"):
            # As in `$SUDO rm`: the variable may be empty, or a wrapper.
            return self._launch(command, Launch(words), scope, streams)
        if "/" in command.argv[0]:
            command.script = command.argv[0]
            return self._code(command, command.argv, scope, streams)
        return None

    def _search(self, command: Command, scope: Scope, streams: Streams) -> Word:
        paths, actions = _SEARCHES[command.program](command.arguments)
        outputs = [
            self._launch(
                command, Launch(launches.filled(action, "{}", path, self._budget)), scope, streams
            )
            for action in actions
            for path in paths
        ]
        return join(outputs) if actions else join(paths, "\n")

    def _interpreter(self, command: Command, scope: Scope, streams: Streams) -> Word | None:
        launch = launches.interpret(command)
        if launch is None:
            return None
        if not command.language:
            return self._launch(command, launch, scope, streams)
        if command.script is not None and command.language != "shell":
            # As in `python manage.py flush`: the script is also a program, known by its name.
            self._code(command, launch.argv, scope, streams)
            name = command.script.with_text(command.script.rpartition("/")[2])
            if len(launch.argv) > 1 and name.known:
                self._launch(command, Launch([name, *launch.argv[1:]]), scope, streams)
            return None
        return self._code(command, launch.argv, scope, streams)

    def _code(
        self, command: Command, parameters: Sequence[Word], scope: Scope, streams: Streams
    ) -> Word | None:
        path = absolute(command.script, scope.cwd) if command.script is not None else ""
        if path:
            # What is sourced is mostly settings, which may be secret.
            from_disk = scope.machine is None and command.program not in _IN_THIS_SHELL
            command.code = self.content(path, from_disk)
            command.language = command.language or _language(command.code)
        if command.language != "shell" or command.code is None or path in self._running:
            return None
        if command.code == SOMETHING:
            return None
        if command.code is streams.stdin:
            streams = streams._replace(stdin=None)
        inner = scope if command.program in _IN_THIS_SHELL else scope.fork()
        if inner is not scope:
            inner.set("0", parameters[0] if parameters else command.argv[0])
            inner.set("BASH_SOURCE", inner.get("0"))
            inner.set_array("@", parameters[1:])
        launch = Launch(text=command.code)
        if not path or path in self._written:
            return self._launch(command, launch, inner, streams)
        outer, inner.saved_in = inner.saved_in, path
        self._running.add(path)
        try:
            return self._launch(command, launch, inner, streams)
        except LimitError:
            raise
        except ShellError:
            # A file may be in another shell's dialect; it is then a program like any other.
            return None
        finally:
            self._running.remove(path)
            inner.saved_in = outer

    def _launch(self, command: Command, launch: Launch, scope: Scope, streams: Streams) -> Word:
        inner = scope if command.program in _IN_THIS_SHELL else scope.fork()
        if launch.machine:
            inner = Scope("/~", {"HOME": Word("/~")}, machine=launch.machine)
            inner.saved_in = scope.saved_in
        if launch.folder:
            inner.move(launch.folder)
        for setting in launch.settings:
            name, _, value = setting.partition("=")
            inner.set(name, setting.with_text(value))
        outer, inner.via = scope.via, (*scope.via, command.program)
        try:
            with self._budget:
                if launch.text is not None:
                    return self._follow(launch.text, inner, streams)
                return self.run(launch.argv, inner, streams) if launch.argv else Word()
        finally:
            inner.via = outer

    def _note_writes(self, command: Command) -> None:
        if command.program not in (">", ">>", "tee") or command.stdin is None:
            return
        given = Arguments(command.arguments)
        for name in given.operands:
            path, text = absolute(name, command.cwd), command.stdin
            if command.program == ">>" or given.has("-a --append"):
                text = join([self.content(path, from_disk=False), Word("\n"), text])
            self._written[path] = text


def _language(code: Word) -> str:
    """Of a file that is run by its name."""
    if not code.startswith("#!"):
        return "" if code == SOMETHING else "shell"
    names = map(program_name, code[2:200].partition("\n")[0].split())
    return next((INTERPRETERS[name].language for name in names if name in INTERPRETERS), "")
