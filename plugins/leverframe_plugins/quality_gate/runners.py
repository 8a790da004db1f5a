"""Recognising a command that runs tests."""

import re
from collections.abc import Sequence

from leverframe.shell import Arguments, Command

_RUNNERS = (
    r"py\.?test|unittest|nose|tox|nox|jest|vitest|mocha|ava|jasmine|karma|rspec|phpunit|pest|bats|"
    r"ctest|gotestsum|(run[_-]?)?tests?([_-].*)?\.\w+|run[_-]?tests?|.*[_.-](test|spec)\.\w+|"
    r"doctest"
)
_TASK_RUNNERS = (
    r"npm|pnpm|yarn|bun|deno|node|go|cargo|dotnet|make|just|task|mvnw?|gradlew?|sbt|mix|rake|rails|"
    r"swift|dart|flutter|bazel|zig|lein|stack|cabal|hatch|pdm|composer|playwright|turbo|nx|"
    r"manage\.py|django-admin|artisan|ng|react-scripts|tsx|xcodebuild|coverage"
)
_TASK = r"(.*:)?(tests?|check|verify|spec|jest|vitest|pytest|unittest)([:_-].*)?"
# Where the usual names mean something else, or are not the only ones.
_OWN_TASKS = {
    "cargo": ("test", "t", "nextest", "llvm-cov", "tarpaulin"),
    "go": ("test",),
    "cypress": ("run",),
}
_ALSO_TEST = r"p?npm t|mvnw? (package|install)|gradlew? build"
_TEST_SCRIPT = r"(.*/)?(tests?/run[\w.-]*|(scripts?|bin)/test)"
_NO_SUCH_RUNNER = (
    r"(?m): (command )?not found$|^\S+ command not found: |^\S+: No module named \w+$"
    r"|Missing script: |No rule to make target .test|Error: no test specified"
)
_MAX_COMPLAINT = 1000
_RUNS_NOTHING = "--help --version --collect-only --co --list --listTests --no-run --dry-run"
_HINT = re.compile(
    r"test|spec|check|verify|[tn]ox|nose|jest|mocha|ava\b|jasmine|karma|pest|bats|npm t|cargo|"
    r"cypress|mvn|gradle|phpunit"
)


def may_run_tests(text: str, own: Sequence[str]) -> bool:
    """A quick look, to spare most commands a parse."""
    return bool(own or _HINT.search(text))


def runs_tests(command: Command, own: Sequence[str]) -> bool:
    arguments = Arguments(command.arguments, "-C -f --prefix --cwd --filter --workspace")
    if arguments.has(_RUNS_NOTHING):
        return False
    if any(list(command.argv[: len(words)]) == words for words in map(str.split, own) if words):
        return True
    names = command.program, (command.script or "").rpartition("/")[2]
    if any(re.fullmatch(_RUNNERS, name) for name in names):
        return True
    if any(re.fullmatch(_TEST_SCRIPT, path) for path in (*command.argv[:1], command.script or "")):
        return True
    tasks = [word for word in arguments.operands if not word.startswith("+")]
    if command.program in _OWN_TASKS:
        return bool(tasks) and tasks[0] in _OWN_TASKS[command.program]
    if not any(re.fullmatch(_TASK_RUNNERS, name) for name in names):
        return False
    if any(re.fullmatch(_ALSO_TEST, f"{command.program} {task}") for task in tasks):
        return not re.search(r"skipTests|test\.skip|-x test", " ".join(command.arguments))
    if tasks[:1] in (["add"], ["install"], ["i"]) and command.program != "make":
        return False
    return arguments.has("--test") or any(re.fullmatch(_TASK, task) for task in tasks)


def runner_was_missing(output: str) -> bool:
    """Real tests can print such words too, but not so few others."""
    return len(output) < _MAX_COMPLAINT and re.search(_NO_SUCH_RUNNER, output) is not None
