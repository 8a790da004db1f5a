"""A scripted stand-in for a model's API, and its first dialect: the Messages API."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"input_tokens": 100, "cache_read_input_tokens": 30, "output_tokens": 7}
SUMMARY = "<summary>A summary.</summary>"
SUMMARY_REQUEST = "Respond with TEXT ONLY"


def use(tool, **arguments):
    return {"type": "tool_use", "name": tool, "input": arguments}


def shell(command):
    return use("Bash", command=command)


class ScriptedModel(ThreadingHTTPServer):
    """Answers each request with the next step of a script, and "done" once that has run out.

    A step is text, a `use(...)`, a list of uses, an HTTP error status, or a function that returns
    a step. A subagent follows the script whose key is in its task.

    A subclass speaks one API. It sets `path`, writes `stream`, and overrides the methods that
    read a request if its API has another shape.
    """

    path: str
    """How the path of a model request ends."""

    def __init__(self, listener):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.usage = USAGE
        """What each answer reports. A step that is a function can change it."""
        self.ids = itertools.count(1)
        self.script([])
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def script(self, steps, subagents=None):
        self._scripts = {key: iter(each) for key, each in {**(subagents or {}), "": steps}.items()}
        self.requests = []
        """Every request's body, as text."""
        self.paths = []
        self.told = []
        """For each request of the main agent, what was new in it, as text."""

    def handle_error(self, *_):
        """Hosts hang up without ceremony."""

    def stream(self, request, answer):
        """Yield the server-sent events for an answer: text, or a list of uses with ids."""
        raise NotImplementedError

    def content_type(self, request):
        return "text/event-stream"

    def messages(self, request):
        return request["messages"]

    def is_from_the_model(self, message):
        return message["role"] == "assistant"

    def text_of(self, message):
        return "\n".join(texts(message))

    def task(self, request):
        """The part of a request that tells a subagent from the main agent."""
        return self.messages(request)[0]

    def is_aside(self, request, told):
        """Whether the host wants a title or a summary, which uses up no step."""
        return not request.get("tools")

    def answer(self, request):
        latest = reversed(self.messages(request))
        news = list(itertools.takewhile(lambda each: not self.is_from_the_model(each), latest))
        told = "\n".join(map(self.text_of, reversed(news)))
        self.requests.append(json.dumps(request, ensure_ascii=False))
        if self.is_aside(request, told):
            return SUMMARY
        key = next(key for key in self._scripts if key in json.dumps(self.task(request)))
        self.told += [] if key else [told]
        step = next(self._scripts[key], "done")
        step = step() if callable(step) else step
        if isinstance(step, str | int):
            return step
        uses = step if isinstance(step, list) else [step]
        return [{**each, "id": f"toolu_{next(self.ids):08}"} for each in uses]


def sse(data, name=""):
    """One server-sent event."""
    return f"event: {name}\n" * bool(name) + f"data: {json.dumps(data)}\n\n"


def texts(content):
    if isinstance(content, str):
        yield content
    elif isinstance(content, list):
        for part in content:
            yield from texts(part)
    else:
        yield from texts(content.get("text") or content.get("content") or [])


class MessagesModel(ScriptedModel):
    path = "/v1/messages"

    def is_aside(self, request, told):
        return SUMMARY_REQUEST in told or super().is_aside(request, told)

    def stream(self, request, answer):
        for name, fields in self._events(request, answer):
            yield sse({"type": name, **fields}, name)

    def _events(self, request, answer):
        blocks = [{"type": "text", "text": answer}] if isinstance(answer, str) else answer
        message = {"id": f"msg_{next(self.ids):08}", "type": "message", "role": "assistant"}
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


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        self.server.paths.append(path)
        answer = self.server.answer(request) if path.endswith(self.server.path) else 404
        if isinstance(answer, int):
            self.send_error(answer)
            return
        stream = "".join(self.server.stream(request, answer))
        self.send_response(200)
        self.send_header("Content-Type", self.server.content_type(request))
        self.end_headers()
        self.wfile.write(stream.encode())

    def log_message(self, *_):
        pass
