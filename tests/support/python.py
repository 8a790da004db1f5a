"""Python agents that really run: offline, attached to a kernel process, on a scripted model."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model import ScriptedModel, use
from tests.support.offline import Offline
from tests.support.program import Played, Program
from tests.support.tools import unavailable

ROOT = Path(__file__).parents[2]
NO_TRACING = {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}


class PlainModel(ScriptedModel):
    path = "/answer"

    def stream(self, request, answer):
        yield json.dumps(answer)


class PythonAgent(Program):
    def __init__(self, offline, forker, module, project, user_home):
        super().__init__(offline, project, user_home, PlainModel(offline.listener.dup()))
        self.env |= NO_TRACING
        self._forker = forker
        self._module = module

    def shell(self, command):
        return use("bash", command=command)

    def supervise(self):
        assert self._run("")[-1] == 0

    def play(self, *steps):
        self.model.script(steps)
        ended = self._run(self.model.url + self.model.path)
        return Played(self.model.told, self.model.requests, *ended)

    def _run(self, url):
        streams = [self.project.parent / name for name in ("agent-output", "agent-errors")]
        job = {"module": self._module, "env": self.env, "cwd": self.project, "url": url}
        print(json.dumps(job | {"streams": streams}, default=str), file=self._forker.stdin)
        self._forker.stdin.flush()
        status = int(self._forker.stdout.readline())
        return *(stream.read_text() for stream in streams), status


@pytest.fixture(scope="session")
def python_network(installer_env):
    try:
        offline = Offline()
    except OSError as error:
        unavailable(f"Python agents need a loopback-only network: {error}", installer_env)
    with contextlib.closing(offline):
        yield offline


@pytest.fixture(scope="session")
def python_forker(python_network, tmp_path_factory):
    argv = python_network.argv(sys.executable, "-m", "tests.support.agents")
    env = {"HOME": str(tmp_path_factory.mktemp("home")), "PATH": "/usr/bin:/bin", **NO_TRACING}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, cwd=ROOT, env=env, **pipes) as process:
        yield process


def _agent(name, module):
    @pytest.fixture(name=name)
    def fixture(python_network, python_forker, project, user_home):
        rig = PythonAgent(python_network, python_forker, module, project, user_home)
        with rig.model:
            yield rig
            rig.model.shutdown()

    return fixture


python = _agent("python", "own_loop")
pydantic_ai = _agent("pydantic_ai", "pydantic_ai")
langchain = _agent("langchain", "langchain")
langgraph = _agent("langgraph", "langgraph")
openai_agents = _agent("openai_agents", "openai_agents")
