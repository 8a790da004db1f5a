"""A scripted stand-in for the chat-completions API, which Pi and OpenCode both speak."""

import json

from tests.support.model import ScriptedModel, sse


class ChatModel(ScriptedModel):
    path = "/v1/chat/completions"

    def task(self, request):
        return next(each for each in self.messages(request) if each["role"] == "user")

    def stream(self, request, answer):
        if isinstance(answer, str):
            delta, reason = {"content": answer}, "stop"
        else:
            delta, reason = (
                {"tool_calls": [_call(*each) for each in enumerate(answer)]},
                "tool_calls",
            )
        cached = self.usage.get("cache_read_input_tokens", 0)
        sent, written = self.usage["input_tokens"] + cached, self.usage["output_tokens"]
        usage = {
            "prompt_tokens": sent,
            "completion_tokens": written,
            "total_tokens": sent + written,
        }
        usage["prompt_tokens_details"] = {"cached_tokens": cached}
        chunk = {"id": f"chat_{next(self.ids)}", "created": 1, "model": request["model"]}
        yield sse(chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]})
        ending = {"index": 0, "delta": {}, "finish_reason": reason}
        yield sse(chunk | {"choices": [ending], "usage": usage})
        yield "data: [DONE]\n\n"


def _call(index, use):
    function = {"name": use["name"], "arguments": json.dumps(use["input"])}
    return {"index": index, "id": use["id"], "type": "function", "function": function}
