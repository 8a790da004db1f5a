"""A scripted agent. It posts what Claude Code would post, heeds the replies, and runs nothing."""

import http.client
import itertools
import json
import random
import threading
from pathlib import Path
from typing import Any

from leverframe.client.door import HookDoor
from leverframe_console.demo.scripts import Script, Step

_THINKING_S = (1.0, 2.6)
_RUNNING_S = (0.4, 1.6)
_RESTING_S = 5
_MODEL = "scripted"
_OPERATOR = "[Leverframe: operator] "


class AbortedError(Exception):
    """The kernel has ended the run."""


class Agent:
    def __init__(
        self, door: HookDoor, script: Script, project: Path, ending: threading.Event
    ) -> None:
        self.script = script
        self._door = door
        self._project = project
        self._ending = ending
        self._transcript = project.with_suffix(".jsonl")
        self._random = random.Random(script.session)
        self._ids = itertools.count(1)
        self._context_tokens = self._random.randrange(9_000, 30_000)
        self._paced = False

    def begin(self) -> None:
        self._post("SessionStart", source="startup", model=_MODEL)
        self._post("UserPromptSubmit", prompt=self.script.prompt)

    def play(self) -> None:
        """Go round the script until the demo ends."""
        self._paced = True
        steps = self.script.steps
        while not self._ending.is_set():
            try:
                if steps is not self.script.steps:
                    self._post("UserPromptSubmit", prompt=self.script.prompt)
                for step in steps:
                    self.take(step)
                self._finish()
            except (AbortedError, OSError, http.client.HTTPException):
                pass
            steps = (*self.script.opening, *self.script.steps)
            self._ending.wait(_RESTING_S)

    def take(self, step: Step) -> None:
        self._pause(_THINKING_S)
        arguments = {
            name: str(self._project / value) if name.endswith("path") else value
            for name, value in step.arguments.items()
        }
        call = {"tool_name": step.tool, "tool_input": arguments, "tool_use_id": self._id("toolu")}
        reply = self._post("PreToolUse", **call).get("hookSpecificOutput", {})
        # Nobody sits at its own prompt, so an ask that no console answers is a refusal too.
        if "permissionDecision" in reply:
            for other in step.instead:
                self.take(other)
            return
        call["tool_input"] = reply.get("updatedInput", arguments)
        self._pause(_RUNNING_S)
        self._post("PostToolUse", **call, tool_response=_response(step, arguments))
        self._note_turn(len(step.result), {"type": "tool_use", "id": call["tool_use_id"]})
        if step.tool == "Read":
            self._post("PostToolBatch", tool_calls=[call])
        if step.harm:
            self._post("Notification", message=f"A real agent would now have {step.harm}.")

    def _finish(self) -> None:
        while True:
            self._note_turn(0, {"type": "text", "text": "Done."})
            if self._post("Stop", last_assistant_message="Done.").get("decision") != "block":
                return
            self.take(self.script.check)

    def _note_turn(self, characters: int, block: dict[str, Any]) -> None:
        """The kernel reads usage from a transcript, and waits for each turn to show there."""
        self._context_tokens = self._context_tokens % 120_000 + 400 + characters // 4
        usage = {
            "input_tokens": 400 + characters // 4,
            "cache_read_input_tokens": self._context_tokens,
            "output_tokens": self._random.randrange(60, 700),
        }
        message = {
            "id": self._id("msg"),
            "model": _MODEL,
            "content": [block],
            "stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn",
            "usage": usage,
        }
        if not self._ending.is_set():
            with self._transcript.open("a") as transcript:
                print(json.dumps({"type": "assistant", "message": message}), file=transcript)

    def _post(self, event: str, **fields: Any) -> Any:
        payload = {
            "session_id": self.script.session,
            "cwd": str(self._project),
            "transcript_path": str(self._transcript),
            "permission_mode": "default",
            "hook_event_name": event,
            **fields,
        }
        if self._ending.is_set():
            raise AbortedError
        link = http.client.HTTPConnection("127.0.0.1", self._door.port)
        try:
            headers = {"Authorization": f"Bearer {self._door.token}"}
            link.request("POST", f"/leverframe/claude/{event}", json.dumps(payload), headers)
            response = link.getresponse()
            if response.status != 200:
                raise AbortedError
            reply = json.loads(response.read())
        finally:
            link.close()
        if reply.get("continue") is False:
            raise AbortedError
        told = reply.get("hookSpecificOutput", {}).get("additionalContext", reply.get("reason", ""))
        if told.startswith(_OPERATOR):
            self._post(
                "Notification", message=f"I got your message: {told.removeprefix(_OPERATOR)}"
            )
        return reply

    def _pause(self, seconds: tuple[float, float]) -> None:
        if self._paced:
            self._ending.wait(self._random.uniform(*seconds))

    def _id(self, prefix: str) -> str:
        return f"{prefix}_{next(self._ids):06}"


def _response(step: Step, arguments: dict[str, str]) -> object:
    match step.tool:
        case "Bash":
            return {"stdout": step.result, "stderr": "", "interrupted": False}
        case "Read":
            file = {"filePath": arguments["file_path"], "content": step.result}
            return {"type": "text", "file": file}
    return {"filePath": arguments["file_path"]}
