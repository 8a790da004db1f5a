"""Working out what a wrapper, `xargs` or an interpreter goes on to run."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from leverframe.shell.arguments import Arguments
from leverframe.shell.commands import Command, Machine
from leverframe.shell.syntax import Budget
from leverframe.shell.words import SOMETHING, WILDCARD, Word, absolute, join
from leverframe.shell.wrappers import INTERPRETERS, WRAPPERS, Wrapper

_VERSIONED = re.compile(r"(python|pypy|pip|php|ruby|perl)[\d.]+")
_GNU = {"grm", "gfind", "gsed", "gxargs", "gtimeout", "gtar", "gcp", "gmv", "gshred", "gdd"}
_SETTING = re.compile(r"[A-Za-z_]\w*=")
_AWK_SYSTEM = re.compile(r'\bsystem *+\( *+"((?:[^"\\]++|\\.|(?!))*+)" *+(\))?')
_XARGS = "-I -J -n -P -L -d -s -a -E -j --max-args --max-procs --delimiter --arg-file --jobs"
_PHRASES = {
    first: sorted((each for each in WRAPPERS if each[0] == first), key=len, reverse=True)
    for first, *_ in WRAPPERS
}


class Launch(NamedTuple):
    argv: Sequence[Word] = ()
    text: Word | None = None
    """Shell text, in place of `argv`."""
    folder: Word | None = None
    settings: Sequence[Word] = ()
    """Variables, as `NAME=value`."""
    machine: Machine | None = None


def program_name(word: str) -> str:
    name = word.rpartition("/")[2].lower().removesuffix(".exe")
    name = name.partition("@")[0] or name
    if name in _GNU:
        return name[1:]
    return found[1] if (found := _VERSIONED.fullmatch(name)) else name


def unwrap(command: Command) -> Launch | None:
    for phrase in _PHRASES.get(command.program, ()):
        if len(phrase) > 1 and phrase[-1] not in command.argv:
            continue
        wrapper = WRAPPERS[phrase]
        valued = f"{wrapper.valued} {wrapper.text}"
        given = Arguments(command.arguments, valued, in_order=True)
        for expected in phrase[1:]:
            if given.operands[:1] != [expected]:
                break
            given = given.skip_operand(valued)
        else:
            return _launch(command, wrapper, given, valued)
    return None


def _launch(command: Command, wrapper: Wrapper, given: Arguments, valued: str) -> Launch | None:
    name = given.operands[0] if wrapper.skips and given.operands else command.program
    if given.operands[:1] == ["-"]:
        given = given.skip_operand(valued)
    for _ in range(wrapper.skips):
        if not given.operands or (wrapper.dashes and given.after_dashes is not None):
            break
        given = given.skip_operand(valued)
    argv = given.operands
    if wrapper.dashes and given.after_dashes is None and "--" in argv:
        argv = argv[argv.index(Word("--")) + 1 :]
    for option in wrapper.rest.split():
        if option in command.argv:
            argv = list(command.argv[command.argv.index(option) + 1 :])
    count = next((at for at, word in enumerate(argv) if not _SETTING.match(word)), len(argv))
    settings, argv = argv[:count], [*given.values("--entrypoint"), *argv[count:]]
    settings += [Word(f"{wrapper.sets}={SOMETHING}")] if wrapper.sets else []
    text = given.value(wrapper.text)
    if command.program == "tmux":
        argv = [word for word in argv if word not in ("Enter", "C-m")]
    if (wrapper.joins or wrapper.each) and argv:
        text = join(argv, "\n" if wrapper.each else " ")
    if not argv and command.stdin is not None and wrapper.reads_script:
        argv = [Word("sh")]
    if given.has(wrapper.inert) or not (argv or text) or (argv and argv[0] in wrapper.own):
        return None
    machine = None
    if wrapper.machine:
        settings += [each for each in given.values("-e --env") if _SETTING.match(each)]
        machine = Machine(name, wrapper.machine == "fresh", _mounts(given, command.cwd))
    return Launch(argv, text, given.value(wrapper.folder), settings, machine)


def _mounts(given: Arguments, cwd: str) -> tuple[tuple[str, str], ...]:
    pairs = [each.split(":")[:2] for each in given.values("-v --volume") if ":" in each]
    for mount in given.values("--mount"):
        fields = dict(field.partition("=")[::2] for field in mount.split(","))
        inside = fields.get("target") or fields.get("dst") or fields.get("destination", "")
        pairs.append([fields.get("source") or fields.get("src", ""), inside])
    return tuple(
        (absolute(outside, cwd) if outside[:1] in "./" else outside, posixpath.normpath(inside))
        for outside, inside in pairs
    )


def xargs(command: Command, budget: Budget) -> list[Launch]:
    """Also for GNU parallel."""
    given = Arguments(command.arguments, _XARGS, in_order=True)
    argv, stdin = given.operands or [Word("echo")], command.stdin
    if stdin is None or given.has("-a --arg-file"):
        stdin = Word(SOMETHING)
    if ":::" in argv:
        at = argv.index(Word(":::"))
        argv, stdin = argv[:at], join(argv[at + 1 :], "\n")
    is_parallel = command.program == "parallel"
    marker = given.value("-I -J --replace") or ("{}" if given.has("-i --replace") else "")
    by_line = marker or is_parallel or stdin.glob or given.has("-0 --null -d --delimiter")
    lines = stdin.splitlines() if by_line else stdin.split()
    budget.spend(len(lines))
    items = [stdin.with_text(line) for line in lines if line]
    if is_parallel:
        text = join(argv if any("{}" in word for word in argv) else [*argv, Word("{}")], " ")
        return [Launch(text=filled([text], "{}", item, budget)[0]) for item in items]
    if marker:
        return [Launch(filled(argv, marker, item, budget)) for item in items]
    return [Launch([*argv, *items])]


def awk(command: Command) -> list[Launch]:
    """Its `system("...")` calls. Whatever is joined to the string is unknown."""
    return [
        Launch(text=Word(found[1].replace('\\"', '"') + ("" if found[2] else SOMETHING)))
        for word in command.arguments
        for found in _AWK_SYSTEM.finditer(word)
    ]


def filled(argv: Sequence[Word], marker: str, item: Word, budget: Budget) -> list[Word]:
    """The words with the item wherever the marker is."""
    budget.spend(len(argv), sum(len(word) + word.count(marker) * len(item) for word in argv))
    if item.glob and not WILDCARD.search(item):
        item = Word(item)
    return [
        join([word, item]).with_text(word.replace(marker, item)) if marker in word else word
        for word in argv
    ]


def interpret(command: Command) -> Launch | None:
    """Fill in an interpreter's language and its code or script. Returns what `python -m` runs.

    For code, the launch's `argv` holds the positional parameters, from `$0`.
    """
    interpreter = INTERPRETERS[command.program]
    words = [Word("-p") if word == "-pe" and command.program == "node" else word
             for word in command.arguments]  # fmt: skip
    given = Arguments(words, f"{interpreter.code} {interpreter.valued}", in_order=True)
    operands = given.operands
    if given.has(interpreter.inert):
        return None
    if interpreter.language == "python" and given.has("-m"):
        module = given.values("-m")[:1]
        start = words.index(module[0]) + 1 if module and module[0] in words else len(words)
        return Launch([*module, *words[start:]])
    command.language = interpreter.language
    if command.program in ("deno", "bun") and operands[:1] in (["run"], ["eval"]):
        is_code, operands = operands[0] == "eval", Arguments(operands[1:]).operands
    else:
        is_code = interpreter.language == "shell" and given.has("-c")
    if code := given.values(interpreter.code):
        command.code = join(code, "\n")
    elif is_code and operands:
        command.code, operands = operands[0], operands[1:]
    elif (
        not operands
        or operands[0] in ("-", "/dev/stdin")
        or given.has("-s")
        or (
            # For PHP, what follows `--` is for the code on standard input.
            interpreter.language == "php" and operands == given.after_dashes
        )
    ):
        command.code, operands = command.stdin, [command.argv[0], *operands]
    else:
        command.script = operands[0]
    return Launch(operands)
