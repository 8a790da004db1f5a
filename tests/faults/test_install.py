"""A connected install that is upgraded, moved or removed, all in folders with awkward names."""

import json
import os
import shutil
import signal
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

import leverframe
import leverframe_console
import leverframe_plugins
from leverframe.client import launch
from leverframe.client.home import Home
from tests.faults.rig import PROMPT, guards, processes, signal_to
from tests.support import payloads
from tests.support.process import is_stopped, send, wait_for

AWKWARD = "Zoë's 日本 $dir #1 100%"


class Install:
    """A copy of the product, which borrows its libraries from this one."""

    def __init__(self, folder, user_home):
        self.folder = folder
        self.user_home = user_home
        self.home = Home(Path("unused"), user_home / ".local/state/leverframe")
        self.settings = user_home / ".claude/settings.json"
        self._env = {**os.environ, "HOME": str(user_home)}
        venv.create(folder, symlinks=True)
        (self.packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
        for package in (leverframe, leverframe_plugins, leverframe_console):
            shutil.copytree(Path(package.__file__).parent, self.packages / package.__name__)

    @property
    def packages(self):
        return next(self.folder.glob("lib/python*/site-packages"))

    def run(self, *arguments):
        argv = [self.folder / "bin/python", "-m", "leverframe_console", *arguments]
        done = subprocess.run(argv, env=self._env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def prompt(self):
        """Through the entry in Claude Code's settings."""
        (group,) = json.loads(self.settings.read_bytes())["hooks"]["UserPromptSubmit"]
        argv = ["sh", "-c", group["hooks"][0]["command"]]
        return subprocess.run(argv, env=self._env, input=PROMPT, capture_output=True, text=True)


@pytest.fixture
def install(user_home):
    (awkward := user_home / AWKWARD).mkdir()
    install = Install(awkward / AWKWARD, awkward)
    install.run("connect", "claude")
    assert install.prompt().stdout == "{}"
    yield install
    launch.stop(install.home)


def test_it_works_in_such_folders(install):
    project = install.user_home / f"project {AWKWARD}"
    subprocess.run(["git", "init", "-q", project], check=True)
    (project / AWKWARD).write_text("Not committed.")

    assert AWKWARD in send(install.home, payloads.bash("git clean -f", cwd=project)).reason
    install.run("doctor", "claude")
    assert "git clean -f" in install.run("log")
    install.run("verify")
    install.run("disconnect", "--all")
    assert not install.settings.exists()


def test_after_an_upgrade_of_any_file_the_next_prompt_brings_the_new_code(install):
    settings, old = install.settings.read_bytes(), processes(install.home)
    with (install.packages / "leverframe_plugins/shell_gate/hooks.py").open("a") as code:
        code.write("\nopen('upgraded', 'w').close()\n")
    assert guards(install.home)

    assert install.prompt().stdout == "{}"
    assert (install.home.state / "upgraded").exists()
    new = processes(install.home)
    install.prompt()
    install.run("connect", "claude")
    assert old != new == processes(install.home)
    assert install.settings.read_bytes() == settings


def test_a_moved_install_goes_on_guarding_and_is_found_again_by_any_start(install):
    settings, old = install.settings.read_bytes(), processes(install.home)
    install.folder = install.folder.rename(install.folder.with_name("moved"))

    assert guards(install.home)
    refused = install.prompt()
    assert (refused.returncode, "run: leverframe connect claude" in refused.stderr) == (2, True)
    install.run("start")
    assert processes(install.home) != old
    assert install.prompt().stdout == "{}"
    assert guards(install.home)
    assert install.settings.read_bytes() == settings


@pytest.mark.parametrize("victim", ["kernel", "parent"])
def test_with_the_install_gone_a_death_closes_the_doors_and_leaves_no_call_waiting(install, victim):
    shutil.rmtree(install.folder)
    signal_to([processes(install.home)[victim]], signal.SIGKILL)
    wait_for(lambda: is_stopped(install.home))

    assert "remove every hook that mentions leverframe" in install.prompt().stderr
