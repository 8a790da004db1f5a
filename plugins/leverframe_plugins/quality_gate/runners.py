"""Recognising a command that runs tests."""

import re
from collections.abc import Sequence

from leverframe.shell import Arguments, Command

_RUNNERS = (
    r"py\.?test|unittest|nose|tox|nox|jest|vitest|mocha|ava|jasmine|karma|rspec|phpunit|pest|bats|"
    r"ctest|gotestsum|(run[_-]?)?tests?([_-].*)?\.\w+|run[_-]?tests?|.*[_.-](test|spec)\.\w+"
)
_TASK_RUNNERS = (
    r"npm|pnpm|yarn|bun|deno|node|go|cargo|dotnet|make|just|task|mvnw?|gradlew?|sbt|mix|rake|rails|"
    r"swift|dart|flutter|bazel|zig|lein|stack|cabal|hatch|pdm|composer|playwright|turbo|nx|"
    r"manage\.py|django-admin"
)
_TASK = r"(.*:)?(tests?|check|verify|spec|jest|vitest)([:_-].*)?"
_RUNS_NOTHING = "--help --version --collect-only --co --list --listTests --no-run --dry-run"
_HINT = r"test|spec|check|verify|[tn]ox|nose|jest|mocha|\bava\b|jasmine|karma|pest|bats"


def may_run_tests(text: str, own: Sequence[str]) -> bool:
    """A quick look, to spare most commands a parse."""
    return bool(own or re.search(_HINT, text))


def runs_tests(command: Command, own: Sequence[str]) -> bool:
    arguments = Arguments(command.arguments, "-C -f --prefix --cwd --filter --workspace")
    if arguments.has(_RUNS_NOTHING):
        return False
    if any(list(command.argv[: len(words)]) == words for words in map(str.split, own) if words):
        return True
    names = command.program, (command.script or "").rpartition("/")[2]
    if any(re.fullmatch(_RUNNERS, name) for name in names):
        return True
    if not any(re.fullmatch(_TASK_RUNNERS, name) for name in names):
        return False
    tasks = arguments.operands
    if command.program in ("cargo", "go"):
        return tasks[:1] in (["test"], ["nextest"])
    if tasks[:1] in (["add"], ["install"], ["i"]) and command.program != "make":
        return False
    return arguments.has("--test") or any(re.fullmatch(_TASK, task) for task in tasks)
