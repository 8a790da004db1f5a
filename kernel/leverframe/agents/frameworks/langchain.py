"""LangChain: middleware for `create_agent`."""

import contextlib
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ModelRequest,
    ModelResponse,
    hook_config,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt.tool_node import ToolCallRequest

from leverframe.agents.errors import RefusedError
from leverframe.agents.frameworks.graph import GraphRuns, Step, as_async, call_tool, said, thread_of
from leverframe.agents.frameworks.run import Run, Runs
from leverframe.agents.link import complete
from leverframe.agents.turns import Tokens

Handler = Callable[[Any], Awaitable[Any]]

# What providers' chat models call each setting.
_FIELDS: Mapping[str, tuple[str, ...]] = {
    "model": ("model_name", "model", "model_id"),
    "temperature": ("temperature",),
    "max_tokens": ("max_tokens", "max_output_tokens", "num_predict"),
}


class _State(AgentState[Any]):
    leverframe_run: NotRequired[Annotated[str, PrivateStateAttr]]


class Leverframe(AgentMiddleware[_State, Any, Any]):
    state_schema = _State

    def __init__(self, runs: Runs) -> None:
        self._runs = GraphRuns(runs)

    def before_agent(self, state: _State, runtime: Any) -> dict[str, Any]:
        return complete(self._start(state, runtime, self._runs.blocking))

    async def abefore_agent(self, state: _State, runtime: Any) -> dict[str, Any]:
        return await self._start(state, runtime, self._runs.awaiting)

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], Any]) -> Any:
        return complete(self._call_model(request, as_async(handler), self._runs.blocking))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> Any:
        return await self._call_model(request, handler, self._runs.awaiting)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Any]) -> Any:
        return complete(self._call_tool(request, as_async(handler), self._runs.blocking))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Handler) -> Any:
        return await self._call_tool(request, handler, self._runs.awaiting)

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        return complete(self._finish(state, runtime, self._runs.blocking))

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        return await self._finish(state, runtime, self._runs.awaiting)

    async def _start(self, state: _State, runtime: Any, step: Step) -> dict[str, Any]:
        update = {"leverframe_run": str(uuid.uuid4())}
        messages = state["messages"]
        answered = [index for index, each in enumerate(messages, 1) if isinstance(each, AIMessage)]
        known = max(answered, default=0)
        # A prompt that was refused stays in a checkpointed thread, so it is judged with the next.
        async with self._run(update, runtime) as run:
            await step(run.start(said(messages[known:]) or None, said(messages[:known])))
        return update

    async def _call_model(self, request: ModelRequest[Any], handler: Handler, step: Step) -> Any:
        async with self._run(request.state, request.runtime) as run:
            given = {name: _setting(request, name) for name in _FIELDS}
            model = given.pop("model") or type(request.model).__name__
            system = request.system_prompt or ""
            final = await step(run.before_model(model, request.messages, system=system, **given))
            changes = final.changes(given) | (
                {"model": final.model} if final.model != model else {}
            )
            notes = [HumanMessage(final.note)] if final.note else []
            request = _with_settings(request, changes).override(messages=request.messages + notes)
            try:
                response: ModelResponse[Any] = await handler(request)
            except Exception as error:
                run.channel.notes.extend(note.text for note in notes)  # For a retry.
                await step(run.session.after_model(error=error))
                raise
            for answer in (each for each in response.result if isinstance(each, AIMessage)):
                run.order = [call["id"] or "" for call in answer.tool_calls]
                window = (request.model.profile or {}).get("max_input_tokens") or 0
                tokens = _tokens(answer)
                await step(run.session.after_model(answer.text, tokens, context_window=window))
        return ModelResponse([*notes, *response.result], response.structured_response)

    async def _call_tool(self, request: ToolCallRequest, handler: Handler, step: Step) -> Any:
        async with self._run(request.state, request.runtime) as run:
            return await call_tool(run, request, handler, step)

    async def _finish(self, state: _State, runtime: Any, step: Step) -> dict[str, Any] | None:
        async with self._run(state, runtime) as run:
            if more := await step(run.finish("".join(m.text for m in state["messages"][-1:]))):
                return {"messages": [HumanMessage(more)], "jump_to": "model"}
            await step(run.end())
        self._runs.forget(_key(state, runtime))
        return None

    @contextlib.asynccontextmanager
    async def _run(self, state: Mapping[str, Any], runtime: Any) -> AsyncIterator[Run]:
        """LangChain does not say when a run fails, so each step that raises says it."""
        key = _key(state, runtime)
        run = self._runs.get(key, thread_of(runtime) or key)
        try:
            yield run
        except GraphBubbleUp:
            raise
        except BaseException as error:
            # After any other error, middleware around ours may try again.
            run.end_now(error, for_good=isinstance(error, RefusedError))
            raise


def _key(state: Mapping[str, Any], runtime: Any) -> str:
    """A run that resumes from before it was supervised has only its thread."""
    return state.get("leverframe_run") or thread_of(runtime)


def _field(request: ModelRequest[Any], name: str) -> str | None:
    fields = type(request.model).model_fields
    return next((field for field in _FIELDS.get(name, ()) if field in fields), None)


def _setting(request: ModelRequest[Any], name: str) -> Any:
    field = _field(request, name)
    return request.model_settings.get(name, field and getattr(request.model, field))


def _with_settings(request: ModelRequest[Any], changes: Mapping[str, Any]) -> ModelRequest[Any]:
    """On the model where it has such a field, since not every provider takes one per call."""
    fields, settings = {}, dict(request.model_settings)
    for name, value in changes.items():
        if name not in settings and (field := _field(request, name)):
            fields[field] = value
        else:
            settings[name] = value
    model = request.model.model_copy(update=fields) if fields else request.model
    return request.override(model=model, model_settings=settings)


def _tokens(answer: AIMessage) -> Tokens | None:
    if not (used := answer.usage_metadata):
        return None
    details = used.get("input_token_details", {})
    cached = (details.get("cache_read") or 0, details.get("cache_creation") or 0)
    return Tokens.of_total(used["input_tokens"], used["output_tokens"], *cached)
