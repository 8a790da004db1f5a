"""The real Pi, pinned, offline, with a scratch HOME, a dummy key and a scripted model."""

import contextlib
import json

import pytest

from leverframe.hosts.pi.events import PROFILE
from tests.support.carried import Carried, write_json
from tests.support.tools import node, npm_package


class Pi(Carried):
    name = "pi"

    def __init__(self, offline, project, user_home):
        super().__init__(offline, project, user_home)
        self.folder = user_home / ".pi/agent"
        self.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        provider = {"baseUrl": f"{self.model.url}/v1", "api": "openai-completions"}
        provider |= {"apiKey": "dummy-key", "models": [{"id": "m", "contextWindow": 100_000}]}
        write_json(self.folder / "models.json", {"providers": {"mock": provider}})
        self.configure()

    def configure(self, **settings):
        usual = {"defaultProvider": "mock", "defaultModel": "m", "enableInstallTelemetry": False}
        usual |= {"compaction": {"keepRecentTokens": 1}, "retry": {"baseDelayMs": 1}}
        write_json(self.folder / "settings.json", usual | settings)

    def play(self, *steps, flags=(), run=False):
        """One headless session. With `run`, it is started by `leverframe run pi`."""
        self.model.script(steps)
        return self.finish(flags, run)

    def prompted(self, *flags):
        return "pi", *flags, "-p", "go"

    @contextlib.contextmanager
    def over_rpc(self, *steps):
        """Yields a function that sends a command and, with `until`, reads up to such an event."""
        self.model.script(steps)
        with self.started("pi", "--mode", "rpc") as process:

            def send(until=None, **command):
                print(json.dumps(command), file=process.stdin, flush=True)
                events = map(json.loads, process.stdout)
                return until and next(each for each in events if each["type"] == until)

            yield send


@pytest.fixture
def pi(project, user_home, installer_env):
    modules = npm_package("@earendil-works/pi-coding-agent", PROFILE.version, installer_env)
    (user_home / "bin/node").symlink_to(node(installer_env))
    (user_home / "bin/pi").unlink()
    (user_home / "bin/pi").symlink_to(modules / ".bin/pi")
    with Pi.offline_in(project, user_home, installer_env) as rig:
        yield rig
