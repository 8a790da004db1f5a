import os

import pytest

from leverframe import testing
from leverframe.plugins.claude.matching import holds, matches


@pytest.mark.parametrize(
    ("matcher", "fits", "misses"),
    [
        ("", "Bash", None),
        ("*", "mcp__a__b", None),
        ("Bash", "Bash", "bash"),
        ("Bas", "Bas", "Bash"),
        ("Edit|Write", "Write", "NotebookEdit"),
        ("Edit, Write", "Write", "Read"),
        ("Task", "Agent", "TaskCreate"),
        ("mcp__demo", "mcp__demo", "mcp__demo__list"),
        ("mcp__demo.*", "mcp__demo__list", "mcp__other__list"),
        ("Edit$", "NotebookEdit", "Editor"),
        ("(", None, "("),
    ],
)
def test_a_matcher(matcher, fits, misses):
    assert fits is None or matches(matcher, fits)
    assert misses is None or not matches(matcher, misses)


@pytest.mark.parametrize(
    ("rule", "command", "expected"),
    [
        ("Bash", "ls", True),
        ("Read", "ls", False),
        ("Bash(git *)", "cd x && git status", True),
        ("Bash(git *)", "echo $(git status)", True),
        ("Bash(git status:*)", "A=1 git status", True),
        ("Bash(git status:*)", "git status -s", True),
        ("Bash(git status:*)", "git statuses", False),
        ("Bash(git *)", "echo git status", False),
        ("Bash(git *)", "/usr/bin/git status", False),
        ("Bash(git * main)", "git push origin main", True),
        ("Bash(npm test)", "npm test --watch", False),
        ("Bash(git commit*)", 'git commit -m "one\ntwo"', True),
        ("Bash(git", "git status", False),
    ],
)
def test_a_rule_for_the_shell(rule, command, expected):
    assert holds(rule, testing.shell(command), "/work") is expected


@pytest.mark.parametrize(
    ("rule", "path", "expected"),
    [
        ("Write(*.py)", "/work/a/b/c.py", True),
        ("Write(*.py)", "/work/c.pyc", False),
        ("Edit(*.py)", "/work/c.py", False),
        ("Write(src/*.py)", "/work/sub/src/c.py", True),
        ("Write(src/*.py)", "/work/sub/src/a/c.py", False),
        ("Write(src/**)", "/work/sub/src/a/c.py", True),
        ("Write(/docs/**/*.md)", "/work/docs/a.md", True),
        ("Write(/docs/**)", "/docs/a.md", False),
        ("Write(//etc/**)", "/etc/hosts", True),
        ("Write(./.env)", "/work/sub/.env", True),
        ("Write(~/.ssh)", "~/.ssh/config", True),
    ],
)
def test_a_rule_for_a_path(rule, path, expected):
    call = testing.write(os.path.expanduser(path), cwd="/work/sub")

    assert holds(rule, call, "/work") is expected


def test_rules_for_other_tools():
    assert holds("WebFetch(domain:*.example.com)", testing.fetch("https://a.example.com/x"), "/")
    assert not holds("WebFetch(domain:example.com)", testing.fetch("https://example.com.net"), "/")
    assert holds("mcp__demo", testing.tool("mcp__demo__list"), "/")
    assert not holds("Bash", None, "/")
