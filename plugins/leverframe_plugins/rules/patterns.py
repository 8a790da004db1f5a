"""The patterns that rules match with: names, paths and commands."""

import posixpath
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from leverframe import Context
from leverframe.shell import Arguments, Command

_PATH_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_PATH_FLAGS = re.DOTALL | (re.IGNORECASE if sys.platform == "darwin" else 0)
_AMBIENT = ("HOME", "USER", "PWD", "OLDPWD")
_LETTERS = re.compile(r"-[A-Za-z]+")
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")
_MAY_HIDE_A_WORD = re.compile(r"[$`{~\\]|\b(?:find|eval|(?:ba|z|k|da)?sh)\b")
_GIT_VALUED = "-C -c --git-dir --work-tree --namespace"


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
    return selects(patterns, lambda pattern: _pipe_fits(_stages(pattern), command))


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


@lru_cache(maxsize=1)
def _plain(text: str) -> str:
    return _unquoted(text).lower()


def _unquoted(text: str) -> str:
    return text.replace("'", "").replace('"', "")


@lru_cache(maxsize=1024)
def _last_parts(patterns: tuple[str, ...]) -> list[str]:
    wanted = (pattern for pattern in patterns if not pattern.startswith("!"))
    parts = (re.findall(r"[\w-]+", pattern.lower()) or [""] for pattern in wanted)
    return [each[-1] for each in parts] or [""]


@lru_cache(maxsize=1)
def _may_hide_a_word(text: str) -> bool:
    return _MAY_HIDE_A_WORD.search(text) is not None


@lru_cache(maxsize=1024)
def _stems(patterns: tuple[str, ...]) -> list[list[str]]:
    """For each pattern, the text that its words begin with."""
    found: list[list[str]] = []
    for pattern in patterns:
        if not pattern.startswith("!"):
            program, *arguments = _stages(pattern)[-1]
            words = [program, *(half for word in arguments for half in word.split("="))]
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
        base = f"(?:{re.escape(project)}/|(?!))?+(?:.*/)?"
    # A folder stands for all that is in it, and `folder/**` for the folder too.
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", pattern.removesuffix("/**"))
    rest = "".join(_PATH_WILDCARDS.get(part) or re.escape(part) for part in parts)
    return re.compile(f"{base}{rest}(?:/.*)?", _PATH_FLAGS)


@lru_cache(maxsize=1024)
def _stages(pattern: str) -> list[list[str]]:
    """The words of each command in a pipeline, from the program's plain name on."""
    stages: list[list[str]] = [[]]
    for word in _WORD.findall(pattern):
        if word == "|":
            stages.append([])
        else:
            stages[-1].append(_unquoted(word) if stages[-1] else posixpath.basename(word).lower())
    return [stage or [""] for stage in stages]


def _pipe_fits(stages: list[list[str]], command: Command) -> bool:
    *earlier, (program, *arguments) = stages
    if not _command_fits(program, arguments, command):
        return False
    sources = command.stdin.sources if command.stdin else ()
    return not earlier or any(_pipe_fits(earlier, source) for source in sources)


def _command_fits(program: str, arguments: list[str], command: Command) -> bool:
    typed = (*command.argv[:1], command.script or "")
    names = [command.program, *(posixpath.basename(name).lower() for name in typed if name)]
    if not _any_fits(names, program):
        return False
    # `git push` is not `git stash push`, nor a commit whose message is "push".
    if program == "git" and arguments and arguments[0][:1].isalpha():
        subcommand = Arguments(command.arguments, _GIT_VALUED, in_order=True).operands[:1]
        if not _any_fits(subcommand, arguments[0]):
            return False
    variables = (f"{name}={value}" for name, value in command.env.items() if name not in _AMBIENT)
    words = [*command.arguments, *variables]
    words += [half for word in words if "=" in word for half in word.split("=", 1)]
    letters = {letter for word in words if _LETTERS.fullmatch(word) for letter in word}

    def present(wanted: str) -> bool:
        if _LETTERS.fullmatch(wanted):
            return letters.issuperset(wanted)
        return all(_any_fits(words, half) for half in wanted.split("=", 1))

    return all(map(present, arguments))


def _any_fits(texts: Iterable[str], pattern: str) -> bool:
    return any(fnmatchcase(text, pattern) for text in texts)
