"""Shell text as the commands that it would run. Nothing here runs anything, or judges it."""

from leverframe.shell.arguments import Arguments
from leverframe.shell.commands import Command, Machine
from leverframe.shell.patch import PATCH_PROGRAMS, FileChange, patch_of
from leverframe.shell.roles import NETWORK_PROGRAMS, files_changed, may_use_network, only_reads
from leverframe.shell.syntax import Budget, LimitError, ShellError
from leverframe.shell.walk import Shell
from leverframe.shell.words import SOMETHING, UNKNOWN, Word, absolute, as_pattern, display

__all__ = [
    "NETWORK_PROGRAMS",
    "PATCH_PROGRAMS",
    "SOMETHING",
    "UNKNOWN",
    "Arguments",
    "Budget",
    "Command",
    "FileChange",
    "LimitError",
    "Machine",
    "Shell",
    "ShellError",
    "Word",
    "absolute",
    "as_pattern",
    "display",
    "files_changed",
    "may_use_network",
    "only_reads",
    "patch_of",
]
