"""The real Codex CLI, pinned, offline, with a scratch HOME, a dummy key and a scripted model."""

import json
import subprocess
import sys

import pytest

from leverframe.hosts.codex.events import PROFILE
from tests.support.model import ScriptedModel, sse, texts, use
from tests.support.process import LEVERFRAME
from tests.support.program import Program
from tests.support.tools import npm_package

DIRECT_MODEL = "gpt-5.5"
SCRIPTING_MODEL = "gpt-6.3-astra"
"""It calls its tools from JavaScript."""
_LIST = (
    "import json, pathlib; from leverframe.hosts.codex.trust import list_hooks; "
    "print(json.dumps(list_hooks(pathlib.Path.home())['hooks']))"
)
_CONFIG = """\
model = "{model}"
model_provider = "mock"
check_for_update_on_startup = false
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
request_max_retries = 0
stream_max_retries = 0
[analytics]
enabled = false
[features]
plugins = false
apps = false
"""


def patch(*lines):
    return "\n".join(("*** Begin Patch", *lines, "*** End Patch\n"))


def freeform(tool, text):
    return {"name": tool, "input": text}


def script(*lines):
    return freeform("exec", "\n".join(lines))


class ResponsesModel(ScriptedModel):
    path = "/v1/responses"

    def messages(self, request):
        return request["input"]

    def is_from_the_model(self, item):
        return item.get("role") == "assistant" or item["type"].endswith("_call")

    def text_of(self, item):
        return "\n".join(texts(item.get("output") or item.get("content") or []))

    def task(self, request):
        return [item for item in request["input"] if item.get("role") == "user"]

    def is_aside(self, request, told):
        return not (request.get("tools") or any(item.get("tools") for item in request["input"]))

    def stream(self, request, answer):
        response = {"id": f"resp_{next(self.ids)}"}
        yield sse({"type": "response.created", "response": response})
        for item in [_message(answer)] if isinstance(answer, str) else map(_call, answer):
            yield sse({"type": "response.output_item.done", "item": item})
        cached, output = self.usage["cache_read_input_tokens"], self.usage["output_tokens"]
        size = self.usage["input_tokens"] + cached
        usage = {"input_tokens": size, "output_tokens": output, "total_tokens": size + output}
        usage["input_tokens_details"] = {"cached_tokens": cached}
        yield sse({"type": "response.completed", "response": response | {"usage": usage}})


def _message(text):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content}


def _call(step):
    """A tool's name may begin with its namespace and a dot."""
    namespace, _, name = step["name"].rpartition(".")
    call = {"call_id": step["id"], "name": name, **({"namespace": namespace} if namespace else {})}
    if isinstance(step["input"], str):
        return {**call, "type": "custom_tool_call", "input": step["input"]}
    return {**call, "type": "function_call", "arguments": json.dumps(step["input"])}


class Codex(Program):
    name = "codex"

    def __init__(self, offline, project, user_home):
        super().__init__(offline, project, user_home, ResponsesModel(offline.listener))
        self.env["MOCK_KEY"] = "dummy-key"
        self.config = user_home / ".codex/config.toml"
        self.config.parent.mkdir()
        self.config.write_text(_CONFIG.format(model=DIRECT_MODEL, url=self.model.url))

    @staticmethod
    def shell(command, **more):
        return use("exec_command", cmd=command, login=False, **more)

    def configure(self, tables):
        self.config.write_text(f"{self.config.read_text()}{tables}\n")

    def supervise(self):
        """With the review that a user does in /hooks."""
        super().supervise()
        listing = subprocess.check_output(
            self.offline.argv(sys.executable, "-c", _LIST), env=self.env
        )
        for hook in json.loads(listing):
            key, digest = map(json.dumps, (hook["key"], hook["currentHash"]))
            self.configure(f"[hooks.state.{key}]\ntrusted_hash = {digest}")

    def play(self, *steps, subagents=None, flags=(), sandbox="danger-full-access", run=False):
        self.model.script(steps, subagents)
        program = (LEVERFRAME, "run", "codex", "--") if run else ("codex",)
        return self.run_headless(*program, "exec", "-s", sandbox, *flags, "go")


@pytest.fixture
def codex(project, user_home, installer_env):
    modules = npm_package("@openai/codex", PROFILE.version, installer_env)
    with Codex.offline_in(project, user_home, installer_env) as rig:
        rig.install(min(modules.glob("@openai/codex-*/vendor/*/bin/codex")))
        yield rig
