"""Telling tests from source, and which changed source no changed test is about."""

import re
from collections import defaultdict
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any, Literal

_CODE = (
    r"\.(py|[cm]?[jt]sx?|vue|svelte|go|rs|java|kt|scala|rb|php|cs|fs|swift|dart|exs?|erl|clj|hs|"
    r"lua|zig|c|cc|cpp|cxx|h|hpp|mm?)$"
)
_TEST_FOLDERS = frozenset({"test", "tests", "__tests__", "spec", "specs", "e2e"})
_TEST_NAME = r"^tests?[._-]|[._-](tests?|spec)\.|[a-z0-9](Tests?|Spec|IT)\.|^Test[A-Z]|^conftest\."
_NEEDS_NO_TESTS = (
    r"^(docs?|examples?|build|coverage)/|(^|/)(migrations|vendor|dist|target/(debug|release))/"
    r"|(^|/)((setup|noxfile)\.py|build\.rs|\.[\w-]+rc\.c?js)$"
    r"|\.(config|d|min)\.[cm]?[jt]s$|_pb2\.py$|\.pb\.go$"
)
_IMPORT = (
    r"(?m)^[ \t]*(?:import|from|use|using|#include)\b(?:[^\n(]*\([^)]{0,4000}|.*)"
    r"|(?:require|from ['\"]).*"
)
_DEFINITION = r"\b(?:def|class|fn|func|function|struct|export const) (?:\([^)\n]*\) )?(\w{3,})"
_USE = r"\b(\w+)(?:\(|::|\{)"
# A line with nothing to test: a comment, or one that only passes on another file's names.
_NO_LOGIC = (
    r"\s*($|#|//|(pub(\(\w+\))? )?(mod|use) .*;$|(from|import) |export [*{].* from |__all__)"
)
# These files are named by their folder.
_NAMELESS = ("__init__", "__main__", "index", "mod", "lib")
_MAX_READ = 200_000

Role = Literal["source", "test", "other"]


def role_of(path: str, settings: Mapping[str, Any]) -> Role:
    def listed(setting: str) -> bool:
        patterns = (pattern.rstrip("/") for pattern in settings[setting])
        return any(fnmatchcase(path, each) or fnmatchcase(path, f"{each}/*") for each in patterns)

    *folders, name = path.split("/")
    if listed("tests"):
        return "test"
    if not re.search(_CODE, name):
        return "other"
    if re.search(_TEST_NAME, name) or not _TEST_FOLDERS.isdisjoint(map(str.lower, folders)):
        return "test"
    return "other" if listed("ignore") or re.search(_NEEDS_NO_TESTS, path) else "source"


def untested(sources: list[str], tests: list[str], root: str) -> list[str]:
    """A test is about what its path or imports name, or else what is around it or what it calls."""
    sources = [path for path in sources if _needs_a_test_file(Path(root, path))]
    names = _names(sources)
    definers = _definers(sources, root)
    covered: set[str] = set()
    for test in tests:
        if not (text := _text(Path(root, test))).strip():
            continue
        owner = _owner(test)
        own_name = _words(test.removeprefix(owner))
        nearby = [path for path in sources if owner and path.startswith(owner)]
        words = f"{own_name}{_words(' '.join(re.findall(_IMPORT, text)))}"
        named = [path for path in nearby or sources if names[path] in words]
        # `tests/test_billing.py` is about what has changed in `billing/`.
        in_folder = [
            path for path in sources if _words(PurePosixPath(path).parent.name) in own_name
        ]
        called = [definers[name] for name in re.findall(_USE, text) if name in definers]
        covered.update(named or in_folder or nearby or called)
    return [path for path in sources if path not in covered]


def _names(sources: list[str]) -> dict[str, str]:
    """What a test must mention: a file's name, or among namesakes the folder that differs."""
    namesakes = defaultdict(list)
    for path in sources:
        namesakes[_stem(path)].append(path)
    names = {}
    for stem, paths in namesakes.items():
        shared = set.intersection(*(set(path.split("/")[:-1]) for path in paths))
        for path in paths:
            own = (folder for folder in path.split("/")[:-1] if folder not in shared)
            names[path] = _words(next(own, stem))
    return names


def _definers(sources: list[str], root: str) -> dict[str, str]:
    """For each function or type that just one of the files defines, that file."""
    paths = defaultdict(set)
    for path in sources:
        for name in re.findall(_DEFINITION, _text(Path(root, path))):
            paths[name].add(path)
    return {name: each.pop() for name, each in paths.items() if len(each) == 1}


def _stem(path: str) -> str:
    file = PurePosixPath(path)
    stem = file.name.partition(".")[0] or file.stem
    return (file.parent.name or stem) if stem in _NAMELESS else stem


def _words(text: str) -> str:
    """`UserService`, `user-service` and `user_service` come out alike."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+", text)
    return f" {' '.join(words).lower()} "


def _owner(test: str) -> str:
    """The folder whose tests it is among, with its final slash. Empty for the project's root."""
    folders = test.split("/")[:-1]
    inside = (index for index, name in enumerate(folders) if name.lower() in _TEST_FOLDERS)
    return "".join(f"{folder}/" for folder in folders[: next(inside, None)])


def _needs_a_test_file(file: Path) -> bool:
    return not all(re.match(_NO_LOGIC, line) for line in _text(file).splitlines())


def _text(file: Path) -> str:
    try:
        with file.open(errors="replace") as opened:
            return opened.read(_MAX_READ)
    except OSError:
        return ""
