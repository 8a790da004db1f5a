"""An agent that really runs: offline, with a scratch HOME, a dummy key and a scripted model."""

import contextlib
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.offline import Offline
from tests.support.process import LEVERFRAME
from tests.support.tools import unavailable


@dataclass
class Played:
    told: list[str]
    """What was new in each of the main agent's model requests."""
    requests: list[str]
    """Every request's body, as JSON text."""
    output: str
    errors: str
    status: int


class Program:
    """What the scenarios need of a host, with two methods that each subclass adds.

    `shell(command)` is a step that calls the host's shell tool. `play(*steps)` runs one session
    and returns a `Played`; a step may also be the model's text, or a function that returns a step.
    """

    name: str

    def __init__(self, offline, project, user_home, model):
        self.offline = offline
        self.project = project
        self.model = model
        (scratch := user_home / "tmp").mkdir()
        self.env = {
            **{name: os.environ[name] for name in ("HOME", "PATH", "LANG")},
            **dict.fromkeys(("TMPDIR", "XDG_RUNTIME_DIR"), str(scratch)),
            "SHELL": "/bin/bash",
        }

    @classmethod
    @contextlib.contextmanager
    def offline_in(cls, project, user_home, installer_env):
        try:
            offline = Offline()
        except OSError as error:
            unavailable(f"{cls.name} needs a loopback-only network: {error}", installer_env)
        with contextlib.closing(offline):
            rig = cls(offline, project, user_home)
            with rig.model:
                yield rig
                rig.model.shutdown()

    def leverframe(self, *arguments, status=0):
        """Run the command inside the namespace, where any kernel that it starts must be."""
        argv = self.offline.argv(LEVERFRAME, *arguments)
        options = {"env": self.env, "cwd": self.project, "capture_output": True, "text": True}
        done = subprocess.run(argv, input="", timeout=120, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def install(self, *argv):
        """Put the pinned copy on the PATH."""
        program = Path(self.env["HOME"], "bin", self.name)
        program.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, argv))} "$@"\n')

    def run_headless(self, *argv):
        """A session that takes its prompt from the command line."""
        options = {"env": self.env, "cwd": self.project, "capture_output": True, "text": True}
        done = subprocess.run(self.offline.argv(*argv), input="", timeout=120, **options)
        model = self.model
        return Played(model.told, model.requests, done.stdout, done.stderr, done.returncode)

    def supervise(self):
        """Do what a user does once, so that every later session is supervised."""
        self.leverframe("connect", self.name)
