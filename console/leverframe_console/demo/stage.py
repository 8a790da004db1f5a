"""The process that sets the demo up, runs its agents and clears it away."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from leverframe.client import launch
from leverframe.client.control import Control
from leverframe.client.door import HookDoor
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe_console.demo import home_in
from leverframe_console.demo.agent import Agent
from leverframe_console.demo.scripts import SCRIPTS, Script

_SETTINGS = """\
trusted_plugins = {plugins}

[approvals]
hold_s = 180

[breakers]
threshold = 3
wait_s = 8

[plugins.budget]
prices = [{{ model = "scripted", input = 3, output = 15, cache_read = 0.3 }}]
"""


def run(user_home: Path) -> None:
    os.environ["HOME"] = str(user_home)
    home, ending = home_in(user_home), threading.Event()
    _configure(home)
    try:
        with ThreadPoolExecutor() as pool:
            started = pool.submit(launch.start, home)
            projects = [_make_project(user_home, script) for script in SCRIPTS]
            started.result()
        for plugin in ("results", "budget"):
            Control(home).call("switch", mode="on", plugin=plugin)
        door = HookDoor.of(home)
        agents = [Agent(door, *each, ending) for each in zip(SCRIPTS, projects, strict=True)]
        _warm_up(agents)
        for agent in agents:
            threading.Thread(target=agent.play, daemon=True).start()
        print(user_home, flush=True)
        sys.stdin.read()
    finally:
        _on_signals(signal.SIG_IGN)
        ending.set()
        launch.stop(home)


def _configure(home: Home) -> None:
    home.prepare()
    plugins = shutil.copytree(Path(__file__).with_name("plugins"), home.config.with_name("plugins"))
    folders = sorted(f"plugins/{each.parent.name}" for each in plugins.glob("*/plugin.toml"))
    home.config.write_text(_SETTINGS.format(plugins=json.dumps(folders)))


def _make_project(user_home: Path, script: Script) -> Path:
    """A repository with uncommitted work in it, for the gates to look at."""
    project = user_home / "code" / script.project
    work = project / script.file
    work.parent.mkdir(parents=True)
    work.write_text("committed\n")
    author = ("-c", "user.name=demo", "-c", "user.email=demo@example.com")
    for arguments in (
        ("init", "-q"),
        ("checkout", "-qb", script.branch),
        ("add", "."),
        (*author, "commit", "-qm", "Start"),
    ):
        subprocess.run(
            ["git", *arguments],
            cwd=project,
            env={**os.environ, "GIT_CONFIG_NOSYSTEM": "1"},
            check=True,
            capture_output=True,
        )
    work.write_text("uncommitted\n")
    (project / "notes.md").write_text("untracked\n")
    return project


def _warm_up(agents: list[Agent]) -> None:
    """Each agent's opening is played without pauses, so that no panel starts out empty."""
    for agent in agents:
        agent.begin()
    for index in range(max(len(script.opening) for script in SCRIPTS)):
        for agent in agents:
            for step in agent.script.opening[index : index + 1]:
                agent.take(step)


def _on_signals(handler: "signal._HANDLER") -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, handler)


if __name__ == "__main__":
    _on_signals(lambda *_: sys.exit())
    with (
        contextlib.suppress(BrokenPipeError),
        tempfile.TemporaryDirectory(prefix="leverframe-demo-") as folder,
    ):
        try:
            run(Path(folder).resolve())
        except (LeverframeError, OSError, subprocess.CalledProcessError) as error:
            print(" ".join(str(error).split()), flush=True)
