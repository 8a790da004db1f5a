"""The real Gemini CLI, pinned, offline, with a scratch HOME, a dummy key and a scripted model."""

import json
import shutil

import pytest

from leverframe.core.values import strings
from leverframe.hosts.gemini.events import PROFILE
from tests.support.model import ScriptedModel, sse, use
from tests.support.process import LEVERFRAME
from tests.support.program import Program
from tests.support.tools import npm_package

MODEL = "gemini-2.5-pro"
_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "tools": {"useRipgrep": False},
}


class GenerateContentModel(ScriptedModel):
    path = (":streamGenerateContent", ":generateContent")

    def content_type(self, request):
        return "text/event-stream" if request.get("tools") else "application/json"

    def messages(self, request):
        return request["contents"]

    def is_from_the_model(self, content):
        return content["role"] == "model"

    def text_of(self, content):
        said = (part.get("functionResponse", {}).get("response", part) for part in content["parts"])
        return "\n".join(strings(list(said)))

    def stream(self, request, answer):
        """Text comes in two chunks, and a summary in one piece."""
        if not request.get("tools"):
            summary = {
                "role": "model",
                "parts": [{"text": f"<state_snapshot>{answer}</state_snapshot>"}],
            }
            yield json.dumps({"candidates": [{"content": summary, "finishReason": "STOP"}]})
            return
        if isinstance(answer, str):
            yield sse(
                {"candidates": [{"content": {"role": "model", "parts": [{"text": answer[:2]}]}}]}
            )
            parts = [{"text": answer[2:]}]
        else:
            parts = [
                {"functionCall": {"name": each["name"], "args": each["input"]}} for each in answer
            ]
        cached, output = self.usage["cache_read_input_tokens"], self.usage["output_tokens"]
        size = self.usage["input_tokens"] + cached
        usage = {"promptTokenCount": size, "cachedContentTokenCount": cached}
        usage |= {"candidatesTokenCount": output, "totalTokenCount": size + output}
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        yield sse({"candidates": [candidate], "usageMetadata": usage})


class Gemini(Program):
    name = "gemini"

    def __init__(self, offline, project, user_home):
        super().__init__(offline, project, user_home, GenerateContentModel(offline.listener))
        self.env |= {
            "GEMINI_API_KEY": "dummy-key",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        self.settings = user_home / ".gemini/settings.json"
        self.settings.parent.mkdir()
        self.settings.write_text(json.dumps(_SETTINGS, indent=2))

    @staticmethod
    def shell(command, **more):
        return use("run_shell_command", command=command, **more)

    def configure(self, **settings):
        self.settings.write_text(json.dumps(json.loads(self.settings.read_text()) | settings))

    def play(self, *steps, subagents=None, run=False):
        self.model.script(steps, subagents)
        program = (LEVERFRAME, "run", "gemini", "--") if run else ("gemini",)
        return self.run_headless(*program, "-m", MODEL, "--yolo", "-p", "go")


@pytest.fixture
def gemini(project, user_home, installer_env):
    modules = npm_package("@google/gemini-cli", PROFILE.version, installer_env)
    node = shutil.which("node", path=installer_env["PATH"])
    with Gemini.offline_in(project, user_home, installer_env) as rig:
        rig.install(node, modules / "@google/gemini-cli/bundle/gemini.js")
        yield rig
