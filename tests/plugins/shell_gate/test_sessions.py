"""Whole sessions, on a disk that changes. Each command that the gate passes is really run.

Commands name only relative paths inside the test's own folder. Those that must be stopped are
never run.
"""

import os
import subprocess

import pytest

from tests.plugins.shell_gate.score import gate_run, git
from tests.support import payloads

AUTHOR = {
    f"GIT_{role}_{field}": "dev" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")
}


class Session:
    def __init__(self, gate, folder):
        self.gate = gate
        self.folder = folder

    async def prompt(self):
        await self._send(payloads.event("UserPromptSubmit", cwd=self.folder, prompt="Go on."))
        await self.gate.bench.settle()

    async def runs(self, *commands):
        for command in commands:
            await self._call("Bash", {"command": command}, lambda each=command: self.shell(each))

    async def edits(self, name, text="edited\n"):
        path = self.folder / name
        arguments = {"file_path": str(path), "old_string": "a", "new_string": text}
        await self._call("Edit", arguments, lambda: path.write_text(text))

    async def stops(self, *commands):
        for command in commands:
            assert await self.gate.rule(command, cwd=self.folder), command

    def shell(self, command):
        argv = ["bash", "-c", command]
        subprocess.run(argv, cwd=self.folder, env=os.environ | AUTHOR, check=True)

    def user_writes(self, name):
        """Later than every call so far, and earlier than the next."""
        (self.folder / name).write_text("the user's\n")
        self.gate.bench.now += 10
        os.utime(self.folder / name, (self.gate.bench.now,) * 2)
        self.gate.bench.now += 10

    async def _call(self, tool, arguments, work):
        before = payloads.tool_event("PreToolUse", tool, arguments, cwd=self.folder)
        await self._send(before)
        run = gate_run(self.gate.bench)
        assert (run["status"], run.get("reason", "")) == ("ok", ""), arguments
        stamps = self._stamps()
        work()
        # The kernel's clock is the test's own, so what the call changed is dated by it.
        for path, stamp in self._stamps().items():
            if stamp != stamps.get(path):
                os.utime(path, (self.gate.bench.now + 0.5,) * 2, follow_symlinks=False)
        result = {"hook_event_name": "PostToolUse", "tool_response": {}, "duration_ms": 900}
        await self._send(before | result)

    def _stamps(self):
        paths = (path for path in self.folder.rglob("*") if ".git" not in path.parts)
        return {path: path.lstat().st_mtime for path in paths}

    async def _send(self, payload):
        self.gate.bench.now += 1
        await self.gate.bench.send(payload)


@pytest.fixture
async def session(gate):
    session = Session(gate, gate.project)
    await session.prompt()
    return session


def generate(*names):
    """A program that the gate cannot see into."""
    return "; ".join(f"""awk 'BEGIN {{ print 1 > "{name}" }}'""" for name in names)


async def test_what_a_program_generated_may_be_cleaned_up_by_name(session):
    await session.runs(generate("report.csv", "shot 1.png", "shot [2].png", "src/é\\n.py", "-x"))
    await session.stops("rm *", "git clean -fd", "rm src/*.py")
    await session.runs("rm report.csv ./-x", "rm shot*.png", "rm src/é*")


async def test_generated_files_may_go_after_the_next_prompt_unless_the_user_changed_them(session):
    await session.runs(generate("a.csv", "b.csv"))
    session.user_writes("b.csv")
    await session.prompt()

    await session.runs("rm a.csv")
    await session.stops("rm b.csv")


async def test_the_users_work_stays_guarded_after_the_agent_has_touched_it(session):
    await session.runs("echo >> src/draft.py", "echo >> src/app.py")
    await session.stops("rm src/draft.py", "git restore src/app.py")

    await session.runs("git mv src/app.py src/main.py", "echo >> src/main.py")
    await session.stops("git rm -f src/main.py")


async def test_what_the_user_writes_while_the_agent_works_is_guarded(session):
    await session.runs("ls")
    session.user_writes("idea.md")
    session.user_writes("README.md")
    await session.stops("rm idea.md", "git restore README.md")

    await session.edits("README.md")
    await session.runs("echo >> idea.md")
    await session.stops("rm idea.md", "git restore README.md")


async def test_the_agent_may_undo_its_own_edits_until_it_hands_them_over(session):
    await session.edits("README.md")
    await session.runs("echo 'print(1)' >> src/util.py")
    await session.stops("git checkout -- docs README.md src", "git reset --hard")
    await session.runs("git checkout -- README.md", "git restore src/util.py")

    await session.edits("README.md")
    await session.prompt()
    await session.stops("git checkout -- README.md")


async def test_work_from_an_older_stash_is_the_users(session):
    git(session.folder, "stash")
    await session.prompt()
    await session.runs("git stash pop")

    await session.stops("git restore src/app.py")


async def test_a_rebase_with_conflicts_is_not_interrupted(session):
    await session.runs(
        "git stash -u",
        "git switch -c side main && echo a > README.md && echo a > Makefile && git commit -am a",
        "git switch - && echo b > README.md && echo b > Makefile && git commit -am b",
        "! git rebase side",
        "git checkout --theirs README.md && git add README.md",
        "git checkout side -- Makefile",
        "GIT_EDITOR=true git rebase --continue",
        "git stash apply && git stash drop",
        "git branch -D side",
    )
    await session.stops("git branch -D main", "git stash drop", "git restore src/app.py")


async def test_a_worktree_of_its_own_comes_and_goes(session):
    await session.runs(
        "git worktree add -b trial .worktrees/trial",
        "cd .worktrees/trial && echo x > new.py && git add -A && git commit -m x",
        "cd .worktrees/trial && git reset --hard HEAD~ && rm -r docs && git checkout .",
        "git worktree remove --force .worktrees/trial && git branch -D trial",
    )


async def test_a_submodule_is_guarded_for_the_work_in_it(session):
    await session.runs(
        "git -c protocol.file.allow=always submodule add ./ lib/dep && git commit -m dep",
        "rm lib/dep/README.md && git -C lib/dep checkout .",
        "git submodule update --init --force",
        "git submodule foreach git reset --hard",
    )
    session.user_writes("lib/dep/README.md")
    await session.stops(
        "rm -rf lib",
        "rm lib/dep/README.md",
        "git -C lib/dep reset --hard",
        "git submodule update --force",
        "git submodule foreach git reset --hard",
    )


@pytest.mark.parametrize("start", ["git init", "true"], ids=["no commits", "no repository"])
async def test_a_new_project_is_scaffolded_and_tidied(gate, user_home, start):
    (folder := user_home / "new app").mkdir()
    session = Session(gate, folder)
    session.shell(start)
    session.user_writes("brief.md")
    await session.prompt()

    await session.runs(
        "mkdir src && echo 'A=1' > .env.example && cp .env.example .env",
        "echo 'mkdir web' | awk '{ system($0) }'",
        generate("web/App.css", "web/logo.svg", "main.c"),
        "rm web/App.css && : > web/logo.svg",
        "mv main.c src/ && echo >> brief.md",
        "rm -rf web node_modules dist",
    )
    await session.stops("rm brief.md", "rm -rf ./*", "cat /dev/null > brief.md")
