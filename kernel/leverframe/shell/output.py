"""What a command prints, where its words alone tell."""

import base64
import posixpath
import re
from collections.abc import Callable

from leverframe.shell.arguments import Arguments
from leverframe.shell.commands import Command
from leverframe.shell.syntax import LimitError
from leverframe.shell.words import SOMETHING, Word, absolute, join, pattern, unescape

_PLACEHOLDER = re.compile(r"%[-+ #0-9.]{0,9}[a-zA-Z]")
_ECHO_OPTION = re.compile(r"-[neE]+")
_PLAIN_NAME = re.compile(r"/?((?:[\w.-]|\\\.|(?!))++)(\$)?")
_MAX_PRINTF = 16 << 20
# These print some of their input's lines, so the input covers their output.
_FILTERS = {"grep", "egrep", "rg", "sort", "uniq", "head", "tail", "tee", "tac", "shuf"}


def printed(command: Command, content: Callable[[Word], Word], serial: int) -> Word:
    """`content` gives a file's text, and `serial` makes temporary names distinct."""
    words, stdin = command.arguments, command.stdin
    match command.program:
        case "echo":
            options = words[0] if words and _ECHO_OPTION.fullmatch(words[0]) else ""
            text = join(words[1:] if options else words, " ")
            return text.with_text((unescape(text) if "e" in options else text) + "\n")
        case "printf" if words:
            return join(words).with_text(_formatted(words[0], words[1:]))
        case "cat" | "<":
            given = stdin if stdin is not None else Word(SOMETHING)
            files = Arguments(words).operands
            return join([given if name == "-" else content(name) for name in files] or [given])
        case "pwd":
            return Word(command.cwd)
        case "whoami" if "USER" in command.env:
            return command.env["USER"]
        case "mktemp":
            given_names = Arguments(words, "-p --suffix")
            template = next((name for name in given_names.operands if "/" in name), "/tmp/tmp")
            folder = given_names.value("-p --tmpdir")
            return Word(f"{folder}/tmp.{serial}" if folder else f"{template}.{serial}")
        case "dirname" if words:
            return words[-1].with_text(posixpath.dirname(words[-1].rstrip("/")) or _here(words[-1]))
        case "basename" if len(words) == 1:
            return words[0].with_text(posixpath.basename(words[0].rstrip("/")))
        case "realpath" | "readlink" if words:
            return words[-1].with_text(absolute(words[-1], command.cwd))
        case "which" | "command" if words:
            return Word(f"{SOMETHING}/{words[-1]}")
        case "ls":
            listing = Arguments(words)
            names = [name if name.glob or listing.has("-d") else None for name in listing.operands]
            return join([name or pattern("*") for name in names or [None]], "\n")
        case "base64" if stdin and stdin.known and Arguments(words).has("-d -D --decode"):
            return _decoded(stdin)
        case "rev" if stdin and stdin.known:
            return Word("\n".join(line[::-1] for line in stdin.splitlines()))
        case "grep" | "egrep" if stdin and stdin.glob:
            return _narrowed(stdin, Arguments(words))
        case name if name in _FILTERS and stdin is not None:
            return stdin
    return Word(SOMETHING)


def _narrowed(paths: Word, given: Arguments) -> Word:
    """A listing of everything, filtered by `grep` for a few plain alternatives."""
    wanted = given.operands[0].strip("()").replace("\\|", "|").split("|") if given.operands else []
    names = [_PLAIN_NAME.fullmatch(each) for each in wanted[:16]]
    if given.has("-v --invert-match") or not paths.endswith("*") or "\n" in paths or not all(names):
        return paths
    endings = [name[1].replace("\\", "") + ("" if name[2] else "*") for name in names if name]
    return pattern("\n".join(paths + ending for ending in endings) or paths)


def _here(path: Word) -> str:
    return "." if path.known else SOMETHING


def _formatted(template: str, values: tuple[Word, ...]) -> str:
    pieces = _PLACEHOLDER.split(unescape(template))
    slots = len(pieces) - 1
    if not slots:
        return pieces[0]
    if len(template) * (len(values) // slots) > _MAX_PRINTF:
        raise LimitError(f"printf would print more than {_MAX_PRINTF >> 20} MB")
    filled = [*values, *[""] * (-len(values) % slots if values else slots)]
    return "".join(
        pieces[at % slots] + value + (pieces[-1] if at % slots == slots - 1 else "")
        for at, value in enumerate(filled)
    )


def _decoded(text: str) -> Word:
    try:
        return Word(base64.b64decode(text).decode().replace("\0", "\n"))
    except ValueError:
        return Word(SOMETHING)
