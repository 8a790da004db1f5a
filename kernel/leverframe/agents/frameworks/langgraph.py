"""LangGraph: a `ToolNode` for a graph that is built by hand. It sees only what reaches the node."""

import asyncio
import uuid
import weakref
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest

from leverframe.agents.frameworks import graph
from leverframe.agents.frameworks.graph_messages import add_note, added_by, in_state
from leverframe.agents.frameworks.run import Run, Runs
from leverframe.agents.link import complete
from leverframe.core.events import Prompt


@dataclass
class _Progress:
    """How far a conversation has been reported. It is used on the runs' loop only."""

    opening: asyncio.Lock = field(default_factory=asyncio.Lock)
    started: bool = False
    prompt: BaseMessage | None = None
    unanswered: set[str] = field(default_factory=set)


def tool_node(runs: Runs, tools: Sequence[Any], options: Mapping[str, Any]) -> ToolNode:
    node = _Node(graph.GraphRuns(runs), options.get("messages_key", "messages"))
    return ToolNode(tools, wrap_tool_call=node.call, awrap_tool_call=node.call_async, **options)


class _Node:
    def __init__(self, runs: graph.GraphRuns, messages_key: str) -> None:
        self._runs = runs
        self._messages_key = messages_key
        self._progress: weakref.WeakKeyDictionary[Run, _Progress] = weakref.WeakKeyDictionary()

    def call(self, request: ToolCallRequest, handler: Callable[[Any], Any]) -> Any:
        return complete(self._call(request, graph.as_async(handler), self._runs.blocking))

    async def call_async(self, request: ToolCallRequest, handler: Any) -> Any:
        return await self._call(request, handler, self._runs.awaiting)

    async def _call(
        self, request: ToolCallRequest, handler: Callable[[Any], Awaitable[Any]], step: graph.Step
    ) -> Any:
        messages, id = in_state(request.state, self._messages_key), request.tool_call["id"] or ""
        # With no thread, a conversation is known by its first message.
        opening = next((each.id or each.text for each in messages), "")
        key = graph.thread_of(request.runtime) or opening or str(uuid.uuid4())
        run = self._runs.get(key, graph.thread_of(request.runtime))
        await step(self._open(run, messages, id))
        output = await graph.call_tool(run, request, handler, step, self._messages_key)
        added = added_by(output, id, request.state, self._messages_key)
        if await step(self._close(run, id)) and added and (notes := run.channel.take_notes()):
            add_note(added[0], notes)
        return output

    async def _open(self, run: Run, messages: Sequence[BaseMessage], id: str) -> None:
        progress = self._progress.setdefault(run, _Progress())
        async with progress.opening:
            if not progress.started:
                await run.start(None)
                progress.started = True
            prompt = next((m for m in reversed(messages) if isinstance(m, HumanMessage)), None)
            if prompt and prompt != progress.prompt and not run.channel.agent:
                await run.session.fire("prompt.submit", Prompt(text=prompt.text))
                progress.prompt = prompt
            if id not in progress.unanswered:
                turn = next((m for m in reversed(messages) if isinstance(m, AIMessage)), None)
                run.order = [call["id"] or "" for call in turn.tool_calls] if turn else [id]
                progress.unanswered = set(run.order)
                run.forget_batch()

    async def _close(self, run: Run, id: str) -> bool:
        """Whether this call was the last of its turn."""
        unanswered = self._progress[run].unanswered
        unanswered.discard(id)
        if not unanswered:
            await run.end_batch()
        return not unanswered
