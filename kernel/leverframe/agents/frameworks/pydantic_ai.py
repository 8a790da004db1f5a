"""pydantic-ai: a capability, with a wrapper around the agent's tools."""

import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from pydantic_ai import AgentRunResult, DeferredToolRequests, RunContext, ToolDefinition
from pydantic_ai import exceptions as errors
from pydantic_ai import messages as parts
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, on_event
from pydantic_ai.models import Model, ModelRequestContext, infer_model
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset
from pydantic_graph import End

from leverframe.agents.calls import Call, Result
from leverframe.agents.channel import paragraphs
from leverframe.agents.frameworks.run import Run, Runs, Seen
from leverframe.agents.turns import Tokens
from leverframe.agents.values import text_of

_WRAPPED = "leverframe"
_TEXT_TYPE = re.compile(r"text/|[^;]*[/+-](json|xml|yaml|toml)\b")
_DEFERRALS = (errors.CallDeferred, errors.ApprovalRequired)
_RETRIES = (errors.ModelRetry, errors.ToolRetryError)
_FOR_THE_MODEL = (*_RETRIES, errors.ToolFailed, errors.ToolFailedError)


@dataclass
class Leverframe(AbstractCapability[Any]):
    """It serves any number of runs, each through a `_Supervision` of its own."""

    runs: Runs

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        """Innermost, so that gates judge a call after other capabilities have changed it."""
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> AbstractCapability[Any]:
        name = ctx.agent.name if ctx.agent else ""
        return _Supervision(self.runs, self.runs.new(ctx.conversation_id or "", name or ""))


@dataclass
class _Supervision(Leverframe):
    run: Run
    compaction: tuple[str, list[parts.CompactionPart]] | None = None
    """The reason for one that is under way, and the summaries from before it."""

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _Tools(toolset, self.run)

    async def wrap_run(self, ctx: RunContext[Any], *, handler: Any) -> AgentRunResult[Any]:
        try:
            history = "\n".join(_said(ctx.messages))
            await self.run.start(_prompt(ctx), history)
            result: AgentRunResult[Any] = await handler()
        except BaseException as error:
            # A run that was cancelled cannot await anything more.
            self.run.end_now(error)
            raise
        await self.run.end()
        return result

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        model, settings = request_context.model, dict(request_context.model_settings or {})
        given = {**(model.settings or {}), **settings}
        shown = {name: given.get(name) for name in ("temperature", "max_tokens")}
        instructions = request_context.model_request_parameters.instruction_parts or ()
        system = paragraphs(*(part.content for part in instructions))
        request = await self.run.before_model(
            model.model_name, request_context.messages, system=system, **shown
        )
        if request.note:
            ctx.enqueue(request.note)
        if changes := request.changes(shown):
            request_context.model_settings = cast(ModelSettings, settings | changes)
        if request.model != model.model_name:
            return replace(request_context, model=_sibling(model, request.model))
        return request_context

    async def after_model_request(
        self,
        ctx: RunContext[Any],
        *,
        request_context: ModelRequestContext,
        response: parts.ModelResponse,
    ) -> parts.ModelResponse:
        used = response.usage
        cached = (used.cache_read_tokens, used.cache_write_tokens)
        self.run.order = [call.tool_call_id for call in response.tool_calls]
        await self.run.session.after_model(
            response.text or "",
            Tokens.of_total(used.input_tokens, used.output_tokens, *cached),
            model=response.model_name or "",
            context_window=request_context.model.context_window or 0,
        )
        return response

    async def on_model_request_error(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, error: Exception
    ) -> parts.ModelResponse:
        await self.run.session.after_model(error=error)
        raise error

    async def after_node_run(self, ctx: RunContext[Any], *, node: Any, result: Any) -> Any:
        await self._report_compaction(ctx)
        if isinstance(result, End) and not ctx.pending_messages:
            if isinstance(output := result.data.output, DeferredToolRequests):
                return result
            if more := await self.run.finish(text_of(output)):
                ctx.enqueue(more, priority="when_idle")
        return result

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: parts.ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        """For the tools that other capabilities add around our wrapper."""
        if _WRAPPED in (tool_def.metadata or ()):
            return await handler(args)
        return await _call_tool(self.run, Call(call.tool_name, args, call.tool_call_id), handler)

    @property
    def has_on_event(self) -> bool:
        """Otherwise every request would be streamed. A compaction's start arrives regardless."""
        return False

    @on_event(parts.CompactionStartEvent)
    async def _compacting(self, ctx: RunContext[Any], event: parts.CompactionStartEvent) -> None:
        summary = await self.run.session.before_compaction(event.reason, event.focus or "")
        if summary.refusal:
            event.cancel(summary.refusal)
        else:
            self.compaction = (event.reason, _summaries(ctx))

    async def _report_compaction(self, ctx: RunContext[Any]) -> None:
        if self.compaction:
            (trigger, earlier), self.compaction = self.compaction, None
            for part in (part for part in _summaries(ctx) if part not in earlier):
                await self.run.session.after_compaction(part.content or "", trigger)


@dataclass
class _Tools(WrapperToolset[Any]):
    """It sees a call last, and its result first, whatever other capabilities do to them."""

    run: Run

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return {name: _marked(tool) for name, tool in (await super().get_tools(ctx)).items()}

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        def invoke(args: dict[str, Any]) -> Awaitable[Any]:
            if args != tool_args:
                args = tool.args_validator.validate_python(args, context=ctx.validation_context)
            return self.wrapped.call_tool(name, args, ctx, tool)

        return await _call_tool(self.run, Call(name, tool_args, ctx.tool_call_id or ""), invoke)


def _marked(tool: ToolsetTool[Any]) -> ToolsetTool[Any]:
    metadata = {**(tool.tool_def.metadata or {}), _WRAPPED: True}
    return replace(tool, tool_def=replace(tool.tool_def, metadata=metadata))


async def _call_tool(run: Run, call: Call, tool: Callable[[dict[str, Any]], Awaitable[Any]]) -> Any:
    check = await run.check(call)
    if check.refusal:
        raise errors.ToolFailed(check.refusal)

    async def invoke() -> Any:
        try:
            output = await tool(check.args)
        except _FOR_THE_MODEL as error:
            return error
        # pydantic-ai would read it later, past the hooks.
        return list(output) if isinstance(output, Iterator) else output

    output, result = await run.execute(check, invoke, _read, _DEFERRALS)
    if isinstance(output, _FOR_THE_MODEL):
        kind = errors.ModelRetry if isinstance(output, _RETRIES) else errors.ToolFailed
        raise kind(result.text) if result.changed else output
    return _rewritten(output, result) if result.changed else output


def _summaries(ctx: RunContext[Any]) -> list[parts.CompactionPart]:
    every = (part for message in ctx.messages for part in message.parts)
    return [part for part in every if isinstance(part, parts.CompactionPart)]


def _items(output: object) -> list[Any]:
    if isinstance(output, parts.ToolReturn):
        return [*_items(output.return_value), *_items(output.content or [])]
    return list(output) if isinstance(output, list | tuple) else [output]


def _is_text_file(item: object) -> bool:
    return isinstance(item, parts.BinaryContent) and bool(_TEXT_TYPE.match(item.media_type))


def _files(output: object) -> list[Any]:
    found = filter(parts.is_multi_modal_content, _items(output))
    return [item for item in found if not _is_text_file(item)]


def _read(output: object) -> Seen:
    if isinstance(output, _FOR_THE_MODEL):
        return Seen(str(output), ok=False)
    items, files = _items(output), _files(output)
    if not (isinstance(output, parts.ToolReturn) or any(map(parts.is_multi_modal_content, items))):
        return Seen(output)
    rest = (item.data if _is_text_file(item) else item for item in items if item not in files)
    return Seen("\n".join(map(text_of, rest)), tuple(map(_medium, files)))


def _medium(file: Any) -> dict[str, Any]:
    if isinstance(file, parts.BinaryContent):
        return {"type": file.media_type, "bytes": len(file.data)}
    return {"type": file.kind, "bytes": 0}


def _rewritten(output: object, result: Result) -> object:
    value = [result.text, *files] if (files := _files(output)) else result.text
    if isinstance(output, parts.ToolReturn):
        return replace(output, return_value=value, content=None)
    return value


def _sibling(model: Model, name: str) -> Model:
    """Through the same provider, so that its address and key still hold."""
    if model.provider is None:
        return infer_model(name)
    while isinstance(model, WrapperModel):
        model = model.wrapped
    kind: Any = type(model)
    return cast(Model, kind(name, provider=model.provider, settings=model.settings))


def _prompt(ctx: RunContext[Any]) -> str | None:
    """Some callers put the prompt at the end of the history."""
    if ctx.prompt is not None:
        return _words(ctx.prompt)
    return "\n".join(_said(ctx.messages[-1:])) or None


def _said(messages: Sequence[parts.ModelMessage]) -> Iterator[str]:
    for message in messages:
        for part in message.parts:
            if isinstance(part, parts.UserPromptPart):
                yield _words(part.content)


def _words(content: str | Sequence[object]) -> str:
    items = (getattr(item, "content", item) for item in _items(content))
    return "\n".join(item for item in items if isinstance(item, str))
