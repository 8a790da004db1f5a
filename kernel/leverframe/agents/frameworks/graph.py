"""What LangChain's middleware and LangGraph's tool node share: their runs and their tool calls.

A graph calls its nodes from any thread, plainly or with `await`. Each step is therefore written as
a coroutine that does its waiting through a `Step`, and the runs live on one loop of their own.
"""

import asyncio
import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from leverframe.agents.calls import Call
from leverframe.agents.frameworks.run import Run, Runs, Seen
from leverframe.agents.loop import LazyLoop
from leverframe.agents.values import text_of

Step = Callable[[Coroutine[Any, Any, Any]], Awaitable[Any]]

MAX_RUNS = 10_000
_MEDIA = ("image", "image_url", "audio", "video", "file", "document")


class GraphRuns:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._by_key: OrderedDict[str, Run] = OrderedDict()
        self._lock = threading.Lock()
        self._loop = LazyLoop("leverframe-graph")

    def get(self, key: str, conversation: str) -> Run:
        """One that resumes from another process's checkpoint is new here."""
        with self._lock:
            if key not in self._by_key:
                self._by_key[key] = self._runs.new(conversation)
                if len(self._by_key) > MAX_RUNS:
                    self._by_key.popitem(last=False)
            self._by_key.move_to_end(key)
            return self._by_key[key]

    def forget(self, key: str) -> None:
        with self._lock:
            self._by_key.pop(key, None)

    async def blocking(self, work: Coroutine[Any, Any, Any]) -> Any:
        return self._loop.get().run(work)

    async def awaiting(self, work: Coroutine[Any, Any, Any]) -> Any:
        return await asyncio.wrap_future(self._loop.get().submit(work))


def as_async(handler: Callable[[Any], Any]) -> Callable[[Any], Awaitable[Any]]:
    async def call(request: Any) -> Any:
        return handler(request)

    return call


def thread_of(runtime: Any) -> str:
    return str((runtime.execution_info and runtime.execution_info.thread_id) or "")


def said(messages: Sequence[BaseMessage]) -> str:
    return "\n".join(each.text for each in messages if isinstance(each, HumanMessage))


async def call_tool(
    run: Run, request: ToolCallRequest, handler: Callable[[Any], Awaitable[Any]], step: Step
) -> Any:
    call = request.tool_call
    check = await step(run.check(Call(call["name"], call["args"], call["id"] or "")))
    if check.refusal:
        about = {"tool_call_id": call["id"], "name": call["name"], "status": "error"}
        return ToolMessage(check.refusal, **about)
    request = request.override(tool_call={**call, "args": check.args})
    output, result = await run.execute(
        check,
        lambda: handler(request),
        lambda output: _read(answer_in(output, call["id"])),
        (GraphBubbleUp,),
        step,
    )
    if result.changed and (answer := answer_in(output, call["id"])):
        _set_text(answer, result.text)
    return output


def answer_in(output: object, id: str | None) -> ToolMessage | None:
    """A call's own message in what its tool returned, which may hold a whole conversation."""
    if isinstance(output, ToolMessage):
        return output
    return next((each for each in _messages_in(output) if each.tool_call_id == id), None)


def _messages_in(value: object) -> Iterator[ToolMessage]:
    if isinstance(value, ToolMessage):
        yield value
    elif isinstance(value, Command):
        yield from _messages_in(value.update)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _messages_in(item)


def add_note(answer: ToolMessage, note: str) -> None:
    _set_text(answer, f"{_text(answer)}\n\n{note}")


def _is_media(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") in _MEDIA


def _blocks(message: ToolMessage) -> list[Any]:
    return [message.content] if isinstance(message.content, str) else message.content


def _text(message: ToolMessage) -> str:
    blocks = (block for block in _blocks(message) if not _is_media(block))
    return "\n".join(text_of(each["text"] if _is_text(each) else each) for each in blocks)


def _is_text(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") == "text" and "text" in block


def _set_text(message: ToolMessage, text: str) -> None:
    media = [*filter(_is_media, _blocks(message))]
    message.content = [{"type": "text", "text": text}, *media] if media else text


def _read(answer: ToolMessage | None) -> Seen:
    if answer is None:
        return Seen("")
    media = (
        {"type": each.get("mime_type", each["type"]), "bytes": len(each.get("base64", "")) * 3 // 4}
        for each in filter(_is_media, _blocks(answer))
    )
    return Seen(_text(answer), tuple(media), answer.status != "error")
