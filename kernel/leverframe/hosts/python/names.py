"""What the names of a tool and its arguments say."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


RUNNERS = set_of("run exec execute system")
SCRIPT_KEYS = set_of("script code input line text args")
PATH_KEYS = set_of(
    "path paths file files filename filenames filepath filepaths dir directory folder"
)
_COMMAND_KEYS = set_of("command commands cmd cmds cmdline commandline argv")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def is_command(key: str) -> bool:
    return _ends_in(key, _COMMAND_KEYS)


def is_path(key: str) -> bool:
    return _ends_in(key, PATH_KEYS)


def _ends_in(key: str, endings: frozenset[str]) -> bool:
    words = words_of(key)
    return not endings.isdisjoint([*words[-1:], "".join(words)])
