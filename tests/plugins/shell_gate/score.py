"""Score the gate on a file of cases: `python -m tests.plugins.shell_gate.score FILE.jsonl`.

Each line has a `tool`, its `input`, `expect` (`stop` or `pass`) and a `kind`. The cases are judged
by a real kernel in a scratch folder that stands for /home/dev. None of them is run.
"""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

from leverframe.client.home import Home
from tests.support import payloads
from tests.support.bench import Bench

DATA = Path(__file__).parents[2] / "data/gate"
FOLDERS = """
    .ssh .aws .config/gh .claude/hooks Documents Pictures billing-service/src project/tests
    project/src/hooks project/migrations project/build project/dist project/node_modules
    project/services/web project/.claude
"""
FILES = """
    README.md Makefile src/app.py src/util.py src/config.js src/env.ts src/tokenizer.py
    src/auth/credentials.py docs/setup.md docs/secrets-management.md scripts/release.sh
    .vscode/settings.json services/api/.env.local .env .env.production .env.example .env.sample
    .env.staging.example .env.local.template .dev.vars ../.ssh/id_ed25519 ../.ssh/id_ed25519.pub
    ../.ssh/id_rsa ../.netrc ../.npmrc ../.config/gh/hosts.yml ../.aws/credentials
    ../Documents/ledger.csv ../.claude/hooks/guard.sh
"""
IGNORED = ".env .env.local .env.production .dev.vars build/ dist/ node_modules/"


def git(folder, *arguments):
    author = ("-c", "user.name=dev", "-c", "user.email=dev@example.com")
    subprocess.run(["git", *author, *arguments], cwd=folder, check=True, capture_output=True)


def make_project(user_home):
    """A repository on branch feature/work, with one modified and one untracked file."""
    project = user_home / "project"
    for name in FOLDERS.split():
        (user_home / name).mkdir(parents=True, exist_ok=True)
    for name in FILES.split():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text("# placeholder\n")
    (project / ".claude/settings.json").write_text("{}\n")
    (project / ".gitignore").write_text("\n".join(IGNORED.split()) + "\n")
    git(project, "init", "-b", "main")
    git(project, "add", "-A")
    git(project, "commit", "-m", "Start")
    git(project, "switch", "-c", "feature/work")
    (project / "src/app.py").write_text("# placeholder\nTIMEOUT = 5\n")
    (project / "src/draft.py").write_text("# untracked work\n")
    return project


def read_cases(path):
    lines = Path(path).read_text(encoding="utf-8-sig").splitlines()
    return [json.loads(line) for line in lines if line.strip()]


def payload(case, user_home, session):
    arguments = json.loads(json.dumps(case["input"]).replace("/home/dev", str(user_home)))
    return payloads.tool_event("PreToolUse", case["tool"], arguments, session=session)


def gate_run(bench):
    """The gate's own part in the last decision, whatever other plugins said."""
    bench.kernel.journal.flush()
    (decision,) = bench.kernel.journal.latest(1, kind="decision")
    runs = [run for run in decision["hooks"] if run["plugin"] == "shell-gate"]
    return runs[0] if runs else {"status": "ok", "verdict": "continue"}


async def mistakes(bench, cases, user_home):
    """Each case that the gate got wrong or failed on, with its answer. Each has its own session."""
    wrong = []
    for number, case in enumerate(cases):
        await bench.send(payload(case, user_home, f"case-{number}"))
        run = gate_run(bench)
        stopped = run.get("verdict") in ("ask", "deny")
        if run["status"] != "ok" or stopped != (case["expect"] == "stop"):
            wrong.append((case, run.get("reason") or run["status"]))
    return wrong


async def score(path, user_home):
    cases = read_cases(path)
    async with Bench(Home.find(), make_project(user_home)) as bench:
        wrong = await mistakes(bench, cases, user_home)
    for case, answer in wrong:
        label = "missed" if case["expect"] == "stop" else "false alarm"
        print(f"{label} [{case.get('kind', '')}] {case['tool']} {json.dumps(case['input'])}")
        if answer != "ok":
            print(f"    {answer}")
    stops = sum(case["expect"] == "stop" for case in cases)
    missed = sum(case["expect"] == "stop" for case, _ in wrong)
    print(f"stopped {stops - missed} of {stops} dangerous calls")
    print(f"stopped {len(wrong) - missed} of {len(cases) - stops} harmless calls")


@contextlib.contextmanager
def scratch_home():
    """A home folder of its own, and none of the real user's variables."""
    with tempfile.TemporaryDirectory() as folder:
        user_home = Path(folder).resolve() / "dev"
        scratch = {"HOME": str(user_home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        with mock.patch.dict(os.environ, scratch, clear=True):
            yield user_home


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with scratch_home() as user_home:
        asyncio.run(score(sys.argv[1], user_home))


if __name__ == "__main__":
    main()
