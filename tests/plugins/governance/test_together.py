"""Every bundled plugin at once, with the real Claude Code."""

import json

from tests.support.keys import github_token
from tests.support.model import shell, use
from tests.support.process import rows

PLUGINS = [
    "guards",
    "budget",
    "quality-gate",
    "rules",
    "pii",
    "model-router",
    "keeper",
    "memory",
    "results",
]


def test_they_keep_their_word_across_a_restart_and_a_resume(claude, home):
    (claude.project / "notes.txt").write_text(f"token {(key := github_token())}\n")
    home.prepare()
    home.config.write_text("[plugins.guards]\nturns_warn = 2\nturns_force = 5\n")
    claude.leverframe("connect", "claude", "--yes")
    for plugin in PLUGINS:
        claude.leverframe("enable", "--plugin", plugin)
    task = use("Agent", description="A task", prompt="SUBTASK", run_in_background=False)
    first = claude.play(
        shell("seq 4000 | sed 's/^/compiling /' | head -1500; cat notes.txt"),
        shell("cat notes.txt; false"),
        task,
        subagents={"SUBTASK": ["Nothing to do."]},
    )
    session = json.loads(first.output.splitlines()[-1])["session_id"]
    claude.leverframe("stop")
    second = claude.play(
        shell("echo 'LIMIT = 2' > app.py"),
        use("Write", file_path="CLAUDE.md", content="Always use tabs."),
        "Done.",
        shell("echo 'import app' > test_app.py && sleep 0.05 && python3 test_app.py"),
        allow="Bash,Write",
        flags=["--resume", session],
    )
    told = first.told + second.told

    def turns_with(words):
        return [number for number, text in enumerate(told) if words in text]

    assert key not in "".join(first.requests + second.requests)
    assert turns_with("more lines like this") == [1]
    assert (turns_with("work towards finishing"), turns_with("which is the limit")) == ([2], [5])
    assert not (claude.project / "CLAUDE.md").exists()
    assert turns_with("Add or update tests for app.py.") == [7]
    assert len(told) == 9
    assert {hook["status"] for row in rows("log") for hook in row["hooks"]} <= {"ok", "not-reached"}
