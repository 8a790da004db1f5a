"""The real OpenCode, pinned, offline, with a scratch HOME, a dummy key and a scripted model."""

import contextlib
import json
import subprocess
import sys

import pytest

from leverframe.client.control import Control
from leverframe.client.home import Home
from leverframe.hosts.opencode.events import PROFILE
from tests.support.carried import Carried, write_json
from tests.support.process import wait_for
from tests.support.program import Played
from tests.support.tools import npm_package

API_KEY = "dummy-key-of-the-provider"
_OFF = "AUTOUPDATE MODELS_FETCH DEFAULT_PLUGINS LSP_DOWNLOAD CLAUDE_CODE EXTERNAL_SKILLS"
_POST = """
import sys, urllib.request as web
request = web.Request(sys.argv[1], sys.argv[2].encode(), {"Content-Type": "application/json"})
print(web.urlopen(request, timeout=100).read().decode() or "null")
"""


class OpenCode(Carried):
    name = "opencode"

    def __init__(self, offline, project, user_home):
        super().__init__(offline, project, user_home)
        self.folder = user_home / ".config/opencode"
        self.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in _OFF.split()}
        self.configure()
        # With any plugin, OpenCode first installs this package unless it seems to be there.
        (self.folder / "node_modules").mkdir()
        listed = {"dependencies": {"@opencode-ai/plugin": PROFILE.version}}
        write_json(self.folder / "package-lock.json", {"packages": {"": listed}})

    def configure(self, **settings):
        model = {"temperature": True, "limit": {"context": 100_000, "output": 4000}}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": API_KEY},
            # OpenCode gives the second a patch tool in place of `edit` and `write`.
            "models": {"m": model, "gpt-5": model},
        }
        usual = {"model": "mock/m", "share": "disabled", "snapshot": False}
        usual |= {"enabled_providers": ["mock"], "provider": {"mock": provider}}
        write_json(self.folder / "opencode.json", usual | settings)

    def play(self, *steps, subagents=None, flags=(), run=False):
        """One session. A script that goes on after the model has finished needs a server."""
        if any(isinstance(step, str) for step in steps[:-1]):
            with self.serving(*steps) as session:
                session.prompt("go")
                session.wait_until_idle()
            return Played(self.model.told, self.model.requests, "", "", 0)
        self.model.script(steps, subagents)
        return self.finish(flags, run)

    def prompted(self, *flags):
        return "opencode", "run", "--title", "A test", *flags, "go"

    @contextlib.contextmanager
    def serving(self, *steps):
        self.model.script(steps)
        with self.started("opencode", "serve", "--hostname", "127.0.0.1", "--port", "0") as server:
            url = next(line for line in server.stdout if "listening on" in line).split()[-1]
            yield Served(self.offline, url)


class Served:
    """A session on `opencode serve`, which listens inside the namespace."""

    def __init__(self, offline, url):
        self._offline, self._url = offline, f"{url}/session"
        self._url += f"/{self.post('')['id']}"

    def post(self, route, **body):
        argv = self._offline.argv(sys.executable, "-I", "-c", _POST, self._url + route)
        return json.loads(subprocess.check_output([*argv, json.dumps(body)]))

    def prompt(self, text, *parts, route="/message"):
        return self.post(route, parts=[{"type": "text", "text": text}, *parts])

    def wait_until_idle(self):
        control = Control(Home.find())
        wait_for(lambda: control.call("status")["sessions"][0]["state"] != "running")


@pytest.fixture
def opencode(project, user_home, installer_env):
    modules = npm_package("opencode-ai", PROFILE.version, installer_env)
    (user_home / "bin/opencode").unlink()
    (user_home / "bin/opencode").symlink_to(min(modules.glob("opencode-*/bin/opencode")))
    with OpenCode.offline_in(project, user_home, installer_env) as rig:
        yield rig
