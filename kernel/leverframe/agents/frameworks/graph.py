"""What LangChain's middleware and LangGraph's tool node share: their runs and their tool calls.

A graph calls its nodes from any thread, plainly or with `await`. Each step is therefore written as
a coroutine that does its waiting through a `Step`, and the runs live on one loop of their own.
"""

import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt.tool_node import ToolCallRequest

from leverframe.agents.calls import Call
from leverframe.agents.frameworks.graph_messages import added_by, read, rewrite
from leverframe.agents.frameworks.run import Run, Runs
from leverframe.agents.loop import LazyLoop

Step = Callable[[Coroutine[Any, Any, Any]], Awaitable[Any]]

MAX_RUNS = 10_000
# One for all, because a server may build an agent for each request, and LangChain keeps those.
_LOOP = LazyLoop("leverframe-graph")


class GraphRuns:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._by_key: OrderedDict[str, Run] = OrderedDict()
        self._lock = threading.Lock()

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
        return _LOOP.get().run(work)

    async def awaiting(self, work: Coroutine[Any, Any, Any]) -> Any:
        return await _LOOP.get().wait(work)


def as_async(handler: Callable[[Any], Any]) -> Callable[[Any], Awaitable[Any]]:
    async def call(request: Any) -> Any:
        return handler(request)

    return call


def thread_of(runtime: Any) -> str:
    return str((runtime.execution_info and runtime.execution_info.thread_id) or "")


def said(messages: Sequence[BaseMessage]) -> str:
    return "\n".join(each.text for each in messages if isinstance(each, HumanMessage))


async def call_tool(
    run: Run,
    request: ToolCallRequest,
    handler: Callable[[Any], Awaitable[Any]],
    step: Step,
    messages_key: str = "messages",
) -> Any:
    call = request.tool_call
    check = await step(run.check(Call(call["name"], call["args"], call["id"] or "")))
    if check.refusal:
        about = {"tool_call_id": call["id"], "name": call["name"], "status": "error"}
        return ToolMessage(check.refusal, **about)

    async def invoke() -> tuple[Any, list[BaseMessage]]:
        output = await handler(request.override(tool_call={**call, "args": check.args}))
        return output, added_by(output, call["id"], request.state, messages_key)

    (output, added), result = await run.execute(
        check, invoke, lambda made: read(made[1]), (GraphBubbleUp,), step
    )
    if result.changed:
        rewrite(added, result.text)
    return output
