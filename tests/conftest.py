import os
import subprocess

import pytest

from leverframe.client import launch
from leverframe.client.home import Home
from tests.support.bench import Bench
from tests.support.plugins import trust, write_plugin

pytest_plugins = [
    "tests.support.claude",
    "tests.support.codex",
    "tests.support.gemini",
    "tests.support.python",
    "tests.support.opencode",
    "tests.support.pi",
    "tests.support.seeds",
]

# Package managers need their own settings and caches; nothing else may see the real environment.
REAL_ENVIRONMENT = dict(os.environ)
_KEPT = ("PYTEST_", "COV_", "HYPOTHESIS_", "TEXTUAL_SNAPSHOT")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A lone surrogate in a captured log would end the whole run on its way out of a worker."""
    report = yield
    report.sections = [
        (title, text.encode(errors="backslashreplace").decode()) for title, text in report.sections
    ]
    return report


@pytest.fixture(scope="session")
def installer_env():
    return REAL_ENVIRONMENT


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    """Every test gets a scratch HOME, and no variable or agent program of the real user's."""
    folder = tmp_path / "home"
    (tools := folder / "bin").mkdir(parents=True)
    # These shadow any real ones. A test that wants a host replaces it with the pinned copy.
    (tools / "claude").write_text("#!/bin/sh\necho '2.1.358 (Claude Code)'\n")
    (tools / "claude").chmod(0o755)
    for name in ("codex", "gemini", "pi", "opencode"):
        (tools / name).write_text("#!/bin/sh\nexit 127\n")
        (tools / name).chmod(0o755)
    for name in [name for name in os.environ if not name.startswith(_KEPT)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", f"{tools}:/usr/bin:/bin:/usr/sbin:/sbin")
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.chdir(folder)
    home = Home.find()
    yield folder
    launch.stop(home)


@pytest.fixture
def home():
    """Leverframe's files in the scratch HOME. A kernel started there is stopped afterwards."""
    return Home.find()


@pytest.fixture
def project(user_home):
    """A git repository with one commit, and an uncommitted change to `app.py`."""
    folder = user_home / "project"
    folder.mkdir()
    (folder / "app.py").write_text("committed\n")
    author = ("-c", "user.name=dev", "-c", "user.email=dev@example.com")
    for arguments in (("init", "-q"), ("add", "."), (*author, "commit", "-qm", "Start")):
        subprocess.run(["git", *arguments], cwd=folder, check=True)
    (folder / "app.py").write_text("uncommitted\n")
    return folder


@pytest.fixture
async def bench(home, user_home):
    """A kernel in this process, spoken to as Claude Code would."""
    (user_home / "work").mkdir()
    async with Bench(home, user_home / "work") as bench:
        yield bench


@pytest.fixture
def policy(home):
    """Install a plugin with one hook, whose body sees `event` and `ctx`."""
    folders = []

    def add(name, phase, effect, body, **top):
        hooks = [{"name": "run", "phase": phase, "effect": effect}]
        source = f"def run(event, ctx):\n    {body}\n"
        folders.append(write_plugin(home.config.parent / name, hooks, source, **top))
        trust(home, *folders)

    return add
