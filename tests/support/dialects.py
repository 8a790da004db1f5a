"""One tool call, as each host would send it to the kernel."""

import itertools
import json
import os.path
import shlex

from leverframe.core.arrival import Arrival
from leverframe.core.events import ToolResult
from leverframe.hosts.python import tools, wire
from leverframe.hosts.python.events import EVENTS
from tests.support.codex import patch

_ids = itertools.count(1)


class Dialect:
    """Each of `shell`, `read`, `write`, `edit`, `search` and `fetch` gives a tool and its input."""

    events = ("PreToolUse", "PostToolUse")

    def __init__(self, session, cwd):
        self.session, self.cwd = session, str(cwd)

    def call(self, tool, arguments):
        return self._body(self.events[0], tool, arguments)

    def result(self, tool, arguments, text):
        return self._body(self.events[1], tool, arguments, tool_response=self._response(text))

    def _body(self, event, tool, arguments, **fields):
        heading = {"session_id": self.session, "cwd": self.cwd, "hook_event_name": event}
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call_{next(_ids)}"}
        return json.dumps(heading | call | fields).encode()

    def _response(self, text):
        return text


class Claude(Dialect):
    def shell(self, command, folder=""):
        return "Bash", {"command": f"cd {folder} && {command}" if folder else command}

    def read(self, path):
        return "Read", {"file_path": path}

    def write(self, path, content):
        return "Write", {"file_path": path, "content": content}

    def edit(self, path, old, new):
        return "Edit", {"file_path": path, "old_string": old, "new_string": new}

    def search(self, pattern, path):
        return "Grep", {"pattern": pattern, "path": path, "output_mode": "content"}

    def fetch(self, url):
        return "WebFetch", {"url": url, "prompt": "Sum it up."}

    def _response(self, text):
        return {"stdout": text, "stderr": "", "interrupted": False}


class Codex(Dialect):
    """It has a shell and patches, and nothing else."""

    def shell(self, command, folder=""):
        return "Bash", {"command": command, "workdir": folder}

    def read(self, path):
        return self.shell(f"cat {_word(path)}")

    def write(self, path, content):
        return "apply_patch", {"command": patch(f"*** Add File: {path}", *_marked("+", content))}

    def edit(self, path, old, new):
        lines = (f"*** Update File: {path}", "@@", *_marked("-", old), *_marked("+", new))
        return "apply_patch", {"command": patch(*lines)}

    def search(self, pattern, path):
        return self.shell(f"rg -e {shlex.quote(pattern)} {_word(path)}")

    def fetch(self, url):
        return self.shell(f"curl {shlex.quote(url)}")

    def _body(self, event, tool, arguments, **fields):
        """Hooks get a command's `workdir` as their `cwd`."""
        cwd = os.path.join(self.cwd, arguments.get("workdir", ""))
        arguments = {"command": arguments["command"]}
        return super()._body(event, tool, arguments, cwd=cwd, workspace_cwd=self.cwd, **fields)


class Gemini(Dialect):
    events = ("BeforeTool", "AfterTool")

    def shell(self, command, folder=""):
        return "run_shell_command", {"command": command, **({"dir_path": folder} if folder else {})}

    def read(self, path):
        return "read_file", {"file_path": path}

    def write(self, path, content):
        return "write_file", {"file_path": path, "content": content}

    def edit(self, path, old, new):
        change = {"old_string": old, "new_string": new, "instruction": f"Replace {old}."}
        return "replace", {"file_path": path, **change}

    def search(self, pattern, path):
        return "grep_search", {"pattern": pattern, "dir_path": path}

    def fetch(self, url):
        return "web_fetch", {"prompt": f"Sum up {url} for me."}

    def _response(self, text):
        return {"llmContent": f"Output: {text}\nProcess Group PGID: 7", "returnDisplay": text}


class Pi(Dialect):
    """It has no tool for the web."""

    events = ("tool_call", "tool_result")

    def shell(self, command, folder=""):
        return "bash", {"command": f"cd {folder} && {command}" if folder else command}

    def read(self, path):
        return "read", {"path": path}

    def write(self, path, content):
        return "write", {"path": path, "content": content}

    def edit(self, path, old, new):
        return "edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}

    def search(self, pattern, path):
        return "grep", {"pattern": pattern, "path": path}

    def fetch(self, url):
        return self.shell(f"curl {shlex.quote(url)}")

    def result(self, tool, arguments, text):
        content = [{"type": "text", "text": text}]
        return self._body(self.events[1], tool, arguments, result={"content": content})


class OpenCode(Dialect):
    events = ("tool.execute.before", "tool.execute.after")

    def shell(self, command, folder=""):
        return "bash", {"command": command, **({"workdir": folder} if folder else {})}

    def read(self, path):
        return "read", {"filePath": path}

    def write(self, path, content):
        return "write", {"filePath": path, "content": content}

    def edit(self, path, old, new):
        return "edit", {"filePath": path, "oldString": old, "newString": new}

    def search(self, pattern, path):
        return "grep", {"pattern": pattern, "path": path}

    def fetch(self, url):
        return "webfetch", {"url": url}

    def result(self, tool, arguments, text):
        result = {"output": text, "metadata": {"output": text, "exit": 0}}
        return self._body(self.events[1], tool, arguments, result=result)


class Python(Dialect):
    """Tools as an author might name them, with nothing declared."""

    def shell(self, command, folder=""):
        return "run_command", {"command": command, **({"cwd": folder} if folder else {})}

    def read(self, path):
        return "read_file", {"path": path}

    def write(self, path, content):
        return "write_file", {"path": path, "content": content}

    def edit(self, path, old, new):
        return "edit_file", {"path": path, "old_str": old, "new_str": new}

    def search(self, pattern, path):
        return "grep", {"pattern": pattern, "path": path}

    def fetch(self, url):
        return "fetch_page", {"url": url}

    def call(self, tool, arguments):
        return self._request("tool.call.before", self._call(tool, arguments))

    def result(self, tool, arguments, text):
        result = ToolResult(call=self._call(tool, arguments), text=text)
        return self._request("tool.execute.after", result)

    def _call(self, tool, arguments):
        shape = tools.shape_of(tool, arguments)
        return shape.call(tool, arguments, self.cwd, id=f"call_{next(_ids)}")

    def _request(self, phase, event):
        place = {"host": "python", "session": self.session, "cwd": self.cwd}
        return wire.request_of(Arrival(**place, phase=phase, event=event, can=EVENTS[phase].can))


def _marked(sign, text):
    return [sign + line for line in text.splitlines()]


def _word(path):
    return f"~/{shlex.quote(path[2:])}" if path.startswith("~/") else shlex.quote(path)


DIALECTS = {
    "claude": Claude,
    "codex": Codex,
    "gemini": Gemini,
    "pi": Pi,
    "opencode": OpenCode,
    "python": Python,
}
