"""The real Claude Code, pinned, offline, with a scratch HOME, a dummy key and a scripted model."""

import json
import os
import signal
import subprocess
import threading
from dataclasses import dataclass

import pytest

from tests.support.model import ScriptedModel
from tests.support.offline import Offline
from tests.support.process import LEVERFRAME
from tests.support.tools import npm_package, unavailable

VERSION = "2.1.358"
OLD_VERSION = "2.1.294"
"""The last one that cannot fail closed over HTTP."""
_HEADLESS = ("-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json")


@dataclass
class Played:
    told: list[str]
    """What was new in each of the main agent's model requests."""
    requests: list[str]
    output: str
    errors: str
    status: int


class Claude:
    def __init__(self, offline, project, user_home):
        self.offline = offline
        self.project = project
        self.model = ScriptedModel(offline.listener)
        (scratch := user_home / "tmp").mkdir()
        self.env = {
            **{name: os.environ[name] for name in ("HOME", "PATH", "LANG")},
            **dict.fromkeys(("TMPDIR", "CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"), str(scratch)),
            "SHELL": "/bin/bash",
            "ANTHROPIC_API_KEY": "dummy-key",
            "ANTHROPIC_BASE_URL": self.model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def leverframe(self, *arguments, status=0):
        """Run the command inside the namespace, where any kernel that it starts must be."""
        argv = self.offline.argv(LEVERFRAME, *arguments)
        options = {"env": self.env, "cwd": self.project, "capture_output": True, "text": True}
        done = subprocess.run(argv, input="", timeout=120, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def play(self, *steps, prompts=("go",), subagents=None, allow="Bash", flags=(), run=False):
        """One headless session. With `run`, it is started by `leverframe run claude`."""
        self.model.script(steps, subagents)
        program = (LEVERFRAME, "run", "claude", "--") if run else ("claude",)
        flags = (*_HEADLESS, "--permission-mode", "default", *flags)
        argv = self.offline.argv(*program, *flags, *(("--allowedTools", allow) if allow else ()))
        errors = self.project.parent / "claude-errors"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with (
            errors.open("w") as stderr,
            subprocess.Popen(
                argv, cwd=self.project, env=self.env, stderr=stderr, start_new_session=True, **pipes
            ) as process,
        ):
            watchdog = threading.Timer(120, os.killpg, (process.pid, signal.SIGKILL))
            watchdog.start()
            try:
                output = _converse(process, prompts)
                process.wait()
            finally:
                watchdog.cancel()
        model = self.model
        return Played(model.told, model.requests, output, errors.read_text(), process.returncode)


def _converse(process, prompts):
    lines = []
    for prompt in prompts:
        message = {"type": "user", "message": {"role": "user", "content": prompt}}
        print(json.dumps(message), file=process.stdin, flush=True)
        for line in process.stdout:
            lines.append(line)
            if line.startswith("{") and json.loads(line).get("type") == "result":
                break
    process.stdin.close()
    return "".join([*lines, *process.stdout])


@pytest.fixture
def claude(request, project, user_home, installer_env):
    """Parametrize it indirectly for another version."""
    version = getattr(request, "param", VERSION)
    modules = npm_package("@anthropic-ai/claude-code", version, installer_env)
    program = min(modules.glob("@anthropic-ai/claude-code-*/claude"))
    (user_home / "bin/claude").unlink()
    (user_home / "bin/claude").symlink_to(program)
    try:
        offline = Offline()
    except OSError as error:
        unavailable(f"Claude Code needs a loopback-only network: {error}", installer_env)
    rig = Claude(offline, project, user_home)
    yield rig
    rig.model.shutdown()
    rig.model.server_close()
    offline.close()
