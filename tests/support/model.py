"""A scripted stand-in for the Messages API."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"input_tokens": 100, "cache_read_input_tokens": 30, "output_tokens": 7}
SUMMARY_REQUEST = "Respond with TEXT ONLY"


def use(tool, **arguments):
    return {"type": "tool_use", "name": tool, "input": arguments}


def shell(command):
    return use("Bash", command=command)


class ScriptedModel(ThreadingHTTPServer):
    """Answers each request with the next step of a script, and "done" once that has run out.

    A step is text, a `use(...)`, a list of uses, or a function that returns a step. A subagent
    follows the script whose key is in its task.
    """

    def __init__(self, listener):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.usage = USAGE
        """What each answer reports. A step that is a function can change it."""
        self._ids = itertools.count(1)
        self.script([])
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def script(self, steps, subagents=None):
        self._scripts = {key: iter(each) for key, each in {**(subagents or {}), "": steps}.items()}
        self.requests = []
        """Every request's body, as text."""
        self.told = []
        """For each request of the main agent, what was new in it, as text."""

    def handle_error(self, *_):
        """Hosts hang up without ceremony."""

    def answer(self, request):
        messages = request["messages"]
        news = list(itertools.takewhile(lambda each: each["role"] != "assistant", messages[::-1]))
        told = "\n".join(_texts([message["content"] for message in reversed(news)]))
        self.requests.append(json.dumps(request, ensure_ascii=False))
        if SUMMARY_REQUEST in told or not request.get("tools"):
            step = "<summary>A summary.</summary>"
        else:
            key = next(key for key in self._scripts if key in json.dumps(messages[0]))
            self.told += [] if key else [told]
            step = next(self._scripts[key], "done")
        step = step() if callable(step) else step
        if isinstance(step, str):
            return [{"type": "text", "text": step}]
        uses = step if isinstance(step, list) else [step]
        return [{**each, "id": f"toolu_{next(self._ids):08}"} for each in uses]

    def events(self, request):
        blocks = self.answer(request)
        message = {"id": f"msg_{next(self._ids):08}", "type": "message", "role": "assistant"}
        message |= {"model": request["model"], "content": [], "usage": self.usage}
        yield "message_start", {"message": message}
        for index, block in enumerate(blocks):
            if block["type"] == "text":
                start, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
            else:
                start = {"input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            yield "content_block_start", {"index": index, "content_block": block | start}
            yield "content_block_delta", {"index": index, "delta": delta}
            yield "content_block_stop", {"index": index}
        reason = "end_turn" if blocks[0]["type"] == "text" else "tool_use"
        yield "message_delta", {"delta": {"stop_reason": reason}, "usage": self.usage}
        yield "message_stop", {}


def _texts(content):
    if isinstance(content, str):
        yield content
    elif isinstance(content, list):
        for part in content:
            yield from _texts(part)
    else:
        yield from _texts(content.get("text") or content.get("content") or [])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.partition("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        stream = "".join(
            f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n"
            for name, fields in self.server.events(request)
        )
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(stream.encode())

    def log_message(self, *_):
        pass
