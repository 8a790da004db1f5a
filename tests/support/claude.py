"""The real Claude Code, pinned, offline, with a scratch HOME, a dummy key and a scripted model."""

import json
import os
import signal
import subprocess
import threading

import pytest

from leverframe.hosts.claude.events import PROFILE
from tests.support.model import MessagesModel, shell
from tests.support.process import LEVERFRAME
from tests.support.program import Played, Program
from tests.support.tools import npm_package

VERSION = PROFILE.version
OLD_VERSION = "2.1.294"
"""The last one that cannot fail closed over HTTP."""
_HEADLESS = ("-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json")


class Claude(Program):
    name = "claude"

    def __init__(self, offline, project, user_home):
        super().__init__(offline, project, user_home, MessagesModel(offline.listener))
        self.env |= {
            "CLAUDE_CODE_TMPDIR": self.env["TMPDIR"],
            "ANTHROPIC_API_KEY": "dummy-key",
            "ANTHROPIC_BASE_URL": self.model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    shell = staticmethod(shell)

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
    with Claude.offline_in(project, user_home, installer_env) as rig:
        yield rig
