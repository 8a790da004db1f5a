"""A short session of each host's, with every field that its decoder reads."""

import json

from leverframe.core import events
from leverframe.core.arrival import Arrival
from leverframe.core.usage import Tally
from leverframe.hosts.python import tools, wire
from leverframe.hosts.python.events import EVENTS
from tests.support import payloads
from tests.support.codex import patch

CWD = "/home/dev/project"
_TEXT = [{"type": "text", "text": "Done."}, {"mimeType": "image/png", "data": "AAAA"}]
_MESSAGES = [{"role": "user", "content": "Go."}]


def _named(*named, **common):
    heading = {"session_id": "s", "cwd": CWD, **common}
    return [{**heading, "hook_event_name": name, **fields} for name, fields in named]


def _call(tool, **arguments):
    return {"tool_name": tool, "tool_input": arguments, "tool_use_id": "call_1"}


def _claude():
    captured = payloads.captured()
    return list(
        {(each["hook_event_name"], each.get("tool_name")): each for each in captured}.values()
    )


def _codex():
    shell = _call("Bash", command="ls") | {"parent_tool_use_id": "", "workspace_cwd": CWD}
    used = {"input_tokens": 9, "cached_input_tokens": 2, "output_tokens": 3, "total_tokens": 12}
    return _named(
        ("SessionStart", {"source": "startup"}),
        ("UserPromptSubmit", {"prompt": "Go."}),
        ("PreToolUse", shell),
        ("PermissionRequest", shell),
        ("PostToolUse", shell | {"tool_response": "a"}),
        ("PreToolUse", _call("apply_patch", command=patch("*** Add File: a", "+b"))),
        ("PostToolUse", _call("mcp__a__b", c="d") | {"tool_response": {"content": _TEXT}}),
        ("PreModelRequest", {"kind": "sampling"}),
        (
            "PostModelRequest",
            {"status": "failed", "error": {"message": "No."}, "token_usage": used},
        ),
        ("PreCompact", {"trigger": "manual"}),
        ("SubagentStart", {"agent_id": "a", "agent_type": "worker"}),
        ("Stop", {"last_assistant_message": "Done."}),
        model="gpt-5",
        transcript_path="/home/dev/rollout.jsonl",
    )


def _gemini():
    shell = _call("run_shell_command", command="ls", dir_path="src")
    config = {"temperature": 1, "maxOutputTokens": 9, "topP": 1}
    request = {"llm_request": {"model": "gemini-3", "messages": _MESSAGES, "config": config}}
    used = {"promptTokenCount": 9, "candidatesTokenCount": 3, "totalTokenCount": 12}
    response = {"text": "Hi.", "candidates": [{"finishReason": "STOP"}], "usageMetadata": used}
    failure = {"llmContent": [{"text": "No."}], "error": {"message": "No."}}
    server = {"mcp_context": {"server_name": "a", "tool_name": "b"}}
    return _named(
        ("SessionStart", {"source": "startup"}),
        ("BeforeAgent", {"prompt": "Go."}),
        ("AfterModel", request | {"llm_response": response}),
        ("BeforeTool", shell),
        ("Notification", {"notification_type": "ToolPermission", "message": "May I?"}),
        ("AfterTool", shell | {"tool_response": {"llmContent": "Output: a", "returnDisplay": "a"}}),
        ("BeforeTool", _call("write_file", file_path="a", content="b")),
        ("BeforeTool", _call("read_many_files", include=["*.py"])),
        ("BeforeTool", _call("invoke_agent", agent_name="a", prompt="Go.")),
        ("AfterTool", _call("mcp_a_b") | server | {"tool_response": failure}),
        ("BeforeModel", request),
        ("PreCompress", {"trigger": "manual"}),
        ("AfterAgent", {"prompt_response": "Done."}),
    )


def _pi():
    shell = _call("bash", command="ls")
    result = {"content": _TEXT, "details": {"fullOutputPath": "/home/dev/pi-bash-1.log"}}
    done = shell | {"result": result, "isError": False, "durationMs": 5}
    model = {"id": "gpt-5", "api": "openai-responses", "contextWindow": 99, "maxTokens": 9}
    used = {"input": 9, "output": 3, "cacheRead": 2, "cacheWrite": 1}
    return _named(
        ("session_start", {"reason": "new", "model": model}),
        ("input", {"text": "Go.", "source": "interactive"}),
        ("context", {"model": model, "system": "Be brief.", "messages": _MESSAGES}),
        ("message_end", {"content": _TEXT, "stopReason": "stop", "usage": used, "model": model}),
        ("tool_call", shell),
        ("tool_call", _call("edit", path="@a", edits=[{"oldText": "b", "newText": "c"}])),
        ("tool_result", done),
        ("user_bash", {"command": "ls", "output": "a", "exitCode": 0, "fullOutputPath": "/a"}),
        ("turn_end", {"results": [done]}),
        ("session_before_compact", {"reason": "manual", "customInstructions": "Keep it."}),
        ("agent_before_settle", {"outcome": "done", "content": _TEXT}),
        mode="tui",
    )


def _opencode():
    shell = _call("bash", command="ls", workdir="src") | {"servers": ["notes"]}
    result = {"output": "a", "metadata": {"exit": 0, "outputPath": "/a"}, "attachments": _TEXT}
    done = shell | {"result": result, "durationMs": 5}
    used = {"input": 9, "output": 3, "reasoning": 1, "cache": {"read": 2, "write": 1}}
    request = {"modelID": "gpt-5", "temperature": 1, "maxOutputTokens": 9, "context": 99}
    return _named(
        ("session.created", {"agent": "", "resumed": False}),
        ("command.execute.before", {"command": "review", "arguments": "a"}),
        ("chat.message", {"parts": [{"text": "Go.", "synthetic": False}]}),
        ("chat.params", request | {"messages": _MESSAGES}),
        ("message.updated", {"modelID": "gpt-5", "text": "Hi.", "tokens": used}),
        ("tool.execute.before", shell),
        ("tool.execute.before", _call("apply_patch", patchText=patch("*** Add File: a", "+b"))),
        ("permission.asked", _call("write", filePath="a", content="b")),
        ("tool.execute.after", done),
        ("tool.batch", {"results": [done]}),
        ("session.idle", {"finish": "stop", "text": "Done.", "error": {"status": 500}}),
        mode="tui",
    )


def _python():
    def call(tool, **arguments):
        return tools.shape_of(tool, arguments).call(tool, arguments, CWD, id="call_1")

    def request(phase, event, **fields):
        place = {"host": "python", "session": "s", "cwd": CWD, "can": EVENTS[phase].can}
        return json.loads(wire.request_of(Arrival(**place, phase=phase, event=event, **fields)))

    shell = call("run_command", command="ls")
    result = events.ToolResult(call=shell, text="a", media=({"type": "image/png", "bytes": 3},))
    used = {"usage": {"context_tokens": 9, "context_window": 99}, "tallies": (Tally("gpt-5"),)}
    return [
        request("session.start", events.Start(), hints={"interactive": "yes"}),
        request("prompt.submit", events.Prompt(text="Go.")),
        request("model.request.before", events.ModelRequest(model="gpt-5", messages=_MESSAGES)),
        request("model.response.after", events.ModelResponse(text="Hi."), **used),
        request("tool.call.before", shell),
        request("tool.call.before", call("write_file", path="a", content="b")),
        request("tool.execute.after", result),
        request("tool.batch.after", events.ToolBatch(results=(result,))),
        request("run.complete.before", events.Completion(text="Done.")),
    ]


SESSIONS = {
    "claude": _claude(),
    "codex": _codex(),
    "gemini": _gemini(),
    "pi": _pi(),
    "opencode": _opencode(),
    "python": _python(),
}
