"""What the common programs do, as far as several plugins need to know."""

import posixpath
import re

from leverframe.shell.arguments import Arguments
from leverframe.shell.commands import Command
from leverframe.shell.patch import patch_of
from leverframe.shell.words import absolute

_NETWORK = (
    "curl wget http https xh lynx w3m gh glab nc ncat netcat socat telnet grpcurl websocat mail "
    "mailx mutt sendmail msmtp swaks"
)
_READING = (
    "< [ basename cat cd cut date df diff dirname du echo env export false file find grep head jq "
    "ls nl printf ps pwd readlink realpath rg sed sleep sort stat tail test tr tree true type "
    "uniq wc which whoami"
)

NETWORK_PROGRAMS = frozenset(_NETWORK.split())
"""Their purpose is to exchange text with another machine."""

_NETWORK_WORD = re.compile(rf"\b(?:{_NETWORK.replace(' ', '|')})\b(?!://)")
_READERS = frozenset(_READING.split())
_GIT_READERS = ("blame", "branch", "diff", "grep", "log", "ls-files", "rev-parse", "show", "status")
_CHANGE_OPERANDS = (">", ">>", "tee", "rm", "truncate", "sponge", "patch")
_COPIERS = ("cp", "mv", "ln", "install", "rsync")
_OUTPUT_OPTIONS = {"curl": "-o --output", "wget": "-O --output-document", "sort": "-o --output"}


def may_use_network(text: str) -> bool:
    """A quick look at shell text for one of the `NETWORK_PROGRAMS`, to spare most of it a parse."""
    return _NETWORK_WORD.search(text) is not None


def only_reads(command: Command) -> bool:
    """Whether it is known to change no file. What a wrapper runs is a command of its own."""
    if command.program == "git":
        operands = Arguments(command.arguments, "-C -c").operands
        return not operands or operands[0] in _GIT_READERS
    known = command.wraps or command.program in _READERS or command.program in (">", ">>")
    return known and not files_changed(command)


def files_changed(command: Command) -> list[str]:
    """The local files that its words say it writes or removes. A program can change others."""
    program, names = command.program, list[str]()
    if command.machine:
        return []
    if program in _CHANGE_OPERANDS:
        names += Arguments(command.arguments).operands
    elif program in ("sed", "perl"):
        arguments = Arguments(command.arguments, "-e -f --expression --file")
        if arguments.has("-i --in-place"):
            names += arguments.operands[0 if arguments.has("-e -f --expression --file") else 1 :]
    elif program in _COPIERS and len(operands := Arguments(command.arguments).operands) > 1:
        *sources, target = operands
        names.append(target)
        if not posixpath.splitext(target)[1]:  # It may be a folder.
            names += [f"{target}/{posixpath.basename(source)}" for source in sources]
        names += sources if program == "mv" else []
    elif program == "dd":
        names += [word[3:] for word in command.arguments if word.startswith("of=")]
    elif options := _OUTPUT_OPTIONS.get(program):
        names += Arguments(command.arguments, options).values(options)
    else:
        names += [path for change in patch_of(command) for path in change.paths]
    return [absolute(name, command.cwd) for name in names if not name.startswith("/dev/")]
