"""A Claude Code session whose model turns are written to a transcript, as the real one's are."""

import itertools
import json
import uuid

from tests.support.model import shell

_ids = itertools.count(1)


def transcript_text(session, cwd, *exchanges, day="2020-01-02"):
    """A transcript in which each command is run and prints its output."""

    def row(kind, content):
        head = {"type": kind, "sessionId": session, "uuid": str(uuid.uuid4()), "cwd": str(cwd)}
        return json.dumps(
            {**head, "timestamp": f"{day}T10:00:00Z", "message": {"content": content}}
        )

    text = [row("user", "go")]
    for command, output in exchanges:
        id = str(uuid.uuid4())
        text.append(row("assistant", [{**shell(command), "id": id}]))
        text.append(row("user", [{"type": "tool_result", "tool_use_id": id, "content": output}]))
    return "".join(f"{line}\n" for line in text)


class Turns:
    """Plays whole model turns to a bench."""

    def __init__(self, bench, model="claude-opus-5-6", window=128_000, agent="", session="s1"):
        self.bench = bench
        self.model = model
        self.path = main = bench.cwd.parent / f"{session}.jsonl"
        self.fields = {"session": session, "transcript_path": str(main), "model": model}
        self.fields["context_window"] = {"context_window_size": window}
        if agent:
            self.path = main.with_suffix("") / "subagents" / f"agent-{agent}.jsonl"
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.fields |= {"agent_id": agent, "agent_type": "general-purpose"}
        self.replies = []

    def write(self, *call_ids, **usage):
        content = [{"type": "tool_use", "id": id} for id in call_ids]
        message = {"id": f"msg_{next(_ids)}", "model": self.model, "content": content}
        message |= {"stop_reason": "tool_use" if call_ids else "end_turn", "usage": usage}
        with self.path.open("a") as transcript:
            print(json.dumps({"type": "assistant", "message": message}), file=transcript)

    @staticmethod
    def call(tool=None, result=None, **arguments):
        """By default, a call unlike any other."""
        serial = next(_ids)
        return {
            "tool_name": tool or f"mcp__demo__tool{serial}",
            "tool_input": arguments,
            "tool_use_id": f"toolu_{serial}",
            "tool_response": f"result {serial}" if result is None else result,
        }

    async def batch(self, *calls):
        return await self.bench.event("PostToolBatch", tool_calls=calls, **self.fields)

    async def turn(self, *calls, **usage):
        """Returns all that the model is told before its next request."""
        calls = calls or (self.call(),)
        self.write(*(call["tool_use_id"] for call in calls), **usage)
        self.replies = [
            await self.bench.event("PreToolUse", **call, **self.fields) for call in calls
        ]
        self.replies.append(await self.batch(*calls))
        await self.bench.settle()
        return "\n".join(filter(None, (reply.context for reply in self.replies)))
