"""Claude Code's hook payloads, and reading its replies."""

import itertools
import json
from pathlib import Path

_ids = itertools.count(1)


def captured():
    """Payloads captured from Claude Code 2.1.358, with paths rewritten."""
    lines = (Path(__file__).parents[1] / "data/claude-payloads.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def event(name, cwd="/", session="s1", **fields):
    return {"session_id": session, "cwd": str(cwd), "hook_event_name": name, **fields}


def tool_event(name, tool, arguments, **fields):
    fields = {"tool_use_id": f"toolu_{next(_ids)}", "permission_mode": "default", **fields}
    return event(name, tool_name=tool, tool_input=arguments, **fields)


def bash(command, **fields):
    return tool_event("PreToolUse", "Bash", {"command": command}, **fields)


def bash_result(stdout, command="cat notes", **fields):
    response = {"stdout": stdout, "stderr": "", "interrupted": False}
    return tool_event("PostToolUse", "Bash", {"command": command}, tool_response=response, **fields)


class Reply(dict):
    def _output(self, key, default=None):
        return self.get("hookSpecificOutput", {}).get(key, default)

    @property
    def decision(self):
        return self._output("permissionDecision") or self.get("decision")

    @property
    def reason(self):
        return self._output("permissionDecisionReason") or self.get("reason", "")

    @property
    def context(self):
        return self._output("additionalContext", "")

    @property
    def arguments(self):
        return self._output("updatedInput")

    @property
    def output(self):
        return self._output("updatedToolOutput")

    @property
    def ends_run(self):
        return self.get("continue") is False
