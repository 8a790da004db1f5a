"""The patterns that rules match with: names, paths and commands."""

import posixpath
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from leverframe import Context
from leverframe.shell import Command

_PATH_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_PATH_FLAGS = re.DOTALL | (re.IGNORECASE if sys.platform == "darwin" else 0)
_AMBIENT = ("HOME", "USER", "PWD", "OLDPWD")
_LETTERS = re.compile(r"-[A-Za-z]+")
_MAY_HIDE_A_WORD = r"[$`{~\\]|\b(?:find|eval|(?:ba|z|k|da)?sh)\b"


def selects(patterns: Sequence[str], fits: Callable[[str], bool]) -> bool:
    """Whether one of the patterns fits, and none of those that begin with `!`."""
    wanted = [pattern for pattern in patterns if not pattern.startswith("!")]
    unwanted = (pattern[1:] for pattern in patterns if pattern.startswith("!"))
    return (not wanted or any(map(fits, wanted))) and not any(map(fits, unwanted))


@lru_cache(maxsize=4096)
def selects_name(patterns: tuple[str, ...], *names: str) -> bool:
    folded = [name.lower() for name in names]
    return selects(patterns, lambda pattern: _any_fits(folded, pattern.lower()))


def selects_path(patterns: Sequence[str], path: str, ctx: Context) -> bool:
    home, project = ctx.home, ctx.project
    return selects(patterns, lambda each: bool(_path_regex(each, home, project).fullmatch(path)))


def selects_command(patterns: Sequence[str], command: Command) -> bool:
    return selects(patterns, lambda pattern: _command_fits(pattern, command))


def may_run(patterns: tuple[str, ...], text: str) -> bool:
    """False for shell text that plainly runs none of the commands, which then needs no parse."""
    plain = _plain(text)
    spelt_out = any(all(map(plain.__contains__, stems)) for stems in _stems(patterns))
    return spelt_out or _may_hide_a_word(plain)


def may_name(patterns: tuple[str, ...], text: str, *folders: str) -> bool:
    """False for shell text that, from these folders, plainly names none of the paths."""
    plain = _plain(text)
    within = f"{plain} {' '.join(folders).lower()}"
    return any(part in within for part in _last_parts(patterns)) or _may_hide_a_word(plain)


def _plain(text: str) -> str:
    return text.replace("'", "").replace('"', "").lower()


@lru_cache(maxsize=1024)
def _last_parts(patterns: tuple[str, ...]) -> list[str]:
    wanted = (pattern for pattern in patterns if not pattern.startswith("!"))
    parts = (re.findall(r"[\w-]+", pattern.lower()) or [""] for pattern in wanted)
    return [each[-1] for each in parts] or [""]


@lru_cache(maxsize=1)
def _may_hide_a_word(text: str) -> bool:
    return re.search(_MAY_HIDE_A_WORD, text) is not None


@lru_cache(maxsize=1024)
def _stems(patterns: tuple[str, ...]) -> list[list[str]]:
    """For each pattern, the text that its words begin with."""
    found: list[list[str]] = []
    for pattern in patterns:
        if not pattern.startswith("!"):
            words = [_program(pattern), *pattern.replace("=", " ").split()[1:]]
            plain = (word.lower() for word in words if not _LETTERS.fullmatch(word))
            found.append([re.split(r"[*?\[]", word)[0] for word in plain])
    return found or [[]]


@lru_cache(maxsize=1024)
def _path_regex(pattern: str, home: str, project: str) -> re.Pattern[str]:
    """As in .gitignore, but for a leading `/`, which is the root."""
    pattern = pattern.rstrip("/") or "/**"
    if pattern == "~" or pattern.startswith("~/"):
        base, pattern = re.escape(home), pattern[1:]
    elif pattern.startswith("/"):
        base = ""
    elif "/" in pattern and not pattern.startswith("**/"):
        base, pattern = re.escape(project) + "/", pattern.removeprefix("./")
    else:
        # In the project, the folders above it have no say.
        base = f"(?:{re.escape(project)}/)?+(?:.*/)?"
    # A folder stands for all that is in it, and `folder/**` for the folder too.
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", pattern.removesuffix("/**"))
    rest = "".join(_PATH_WILDCARDS.get(part) or re.escape(part) for part in parts)
    return re.compile(f"{base}{rest}(?:/.*)?", _PATH_FLAGS)


def _program(pattern: str) -> str:
    return posixpath.basename(next(iter(pattern.split()), "")).lower()


def _command_fits(pattern: str, command: Command) -> bool:
    typed = (*command.argv[:1], command.script or "")
    names = [command.program, *(posixpath.basename(name).lower() for name in typed if name)]
    if not _any_fits(names, _program(pattern)):
        return False
    variables = (f"{name}={value}" for name, value in command.env.items() if name not in _AMBIENT)
    words = [*command.arguments, *variables]
    words += [half for word in words if "=" in word for half in word.split("=", 1)]
    letters = {letter for word in words if _LETTERS.fullmatch(word) for letter in word}

    def present(wanted: str) -> bool:
        if _LETTERS.fullmatch(wanted):
            return letters.issuperset(wanted)
        return all(_any_fits(words, half) for half in wanted.split("=", 1))

    return all(map(present, pattern.split()[1:]))


def _any_fits(texts: Iterable[str], pattern: str) -> bool:
    return any(fnmatchcase(text, pattern) for text in texts)
