"""The OpenAI Agents SDK: a runner that adds hooks, an input filter and a queue to each run."""

import asyncio
import contextlib
import dataclasses
import inspect
from collections.abc import Iterator
from typing import Any

from agents import Agent, RunConfig, RunHooks, Runner, RunResult, RunResultStreaming, RunState, Tool
from agents.items import ItemHelpers, ModelResponse, TResponseInputItem
from agents.lifecycle import RunHooksBase
from agents.models import get_default_model
from agents.run_config import CallModelData, ModelInputData, RunInputQueue

from leverframe.agents.frameworks.openai_tools import CURRENT, Supervised, supervise, watch_listings
from leverframe.agents.frameworks.run import Runs
from leverframe.agents.turns import Tokens
from leverframe.agents.values import text_of
from leverframe.core.errors import LeverframeError

Input = str | list[TResponseInputItem] | RunState[Any]

# The SDK's queue holds 64 KiB.
_LONGEST_FORCED_TURN = 15_000


class SupervisedRunner:
    """Each method takes what the SDK's `Runner` takes. An abort raises `AbortedError`."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        watch_listings()

    async def run(self, starting_agent: Agent[Any], input: Input, **options: Any) -> RunResult:
        with self._supervising(starting_agent, input, options) as state:
            result = await Runner.run(starting_agent, input, **options)
        await state.run.end()
        return result

    def run_sync(self, starting_agent: Agent[Any], input: Input, **options: Any) -> RunResult:
        with self._supervising(starting_agent, input, options) as state:
            result = Runner.run_sync(starting_agent, input, **options)
        state.run.end_now()
        return result

    def run_streamed(
        self, starting_agent: Agent[Any], input: Input, **options: Any
    ) -> RunResultStreaming:
        with self._supervising(starting_agent, input, options) as state:
            result = Runner.run_streamed(starting_agent, input, **options)

        def end(task: "asyncio.Task[Any]") -> None:
            state.end(asyncio.CancelledError() if task.cancelled() else task.exception())

        assert result.run_loop_task is not None
        result.run_loop_task.add_done_callback(end)
        return result

    @contextlib.contextmanager
    def _supervising(
        self, agent: Agent[Any], input: Input, options: dict[str, Any]
    ) -> Iterator[Supervised]:
        """Adds to `options`. The run's tasks inherit `CURRENT`."""
        saved = getattr(options.get("session"), "session_id", None)
        run = self._runs.new(saved or options.get("conversation_id") or "", agent.name)
        state = Supervised(self._runs, run, _prompt(input))
        config = options.get("run_config") or RunConfig()
        config = RunConfig(**config) if isinstance(config, dict) else config
        queue = config.input_queue or RunInputQueue()
        options["hooks"] = _Hooks(state, options.get("hooks") or RunHooks(), queue)
        options["run_config"] = dataclasses.replace(
            config, call_model_input_filter=_Filter(config), input_queue=queue
        )
        token = CURRENT.set(state)
        try:
            yield state
        except BaseException as error:
            state.end(error)
            raise
        finally:
            CURRENT.reset(token)


class _Filter:
    """Sees each request last. An agent that runs as a tool inherits it."""

    def __init__(self, config: RunConfig) -> None:
        self._config = config

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        shown = data.model_data
        if theirs := self._config.call_model_input_filter:
            shown = await reply if inspect.isawaitable(reply := theirs(data)) else reply
        if (state := CURRENT.get()) is None:
            return shown
        await state.start()
        model = self._config.model or data.agent.model or get_default_model()
        settings = data.agent.model_settings.resolve(self._config.model_settings)
        request = await state.run.before_model(
            model if isinstance(model, str) else str(getattr(model, "model", type(model).__name__)),
            shown.input,
            system=shown.instructions or "",
            temperature=settings.temperature,
            max_tokens=settings.max_tokens,
        )
        state.awaiting_model = True
        if request.note:
            state.told.append((len(shown.input), shown.input[-1:], request.note))
        # What a filter adds is not kept, so each note goes in again, behind what it followed.
        items = list(shown.input)
        for index, before, note in reversed(state.told):
            if shown.input[:index][-1:] == before:
                items.insert(index, {"role": "user", "content": note})
        return ModelInputData(input=items, instructions=shown.instructions)


class _Hooks(RunHooks[Any]):
    def __init__(self, state: Supervised, theirs: RunHooks[Any], queue: RunInputQueue) -> None:
        if not isinstance(theirs, RunHooksBase):
            raise LeverframeError(f"`hooks` must be a RunHooks, not a {type(theirs).__name__}.")
        self._state = state
        self._theirs = theirs
        self._queue = queue
        for name in vars(RunHooksBase).keys() - vars(_Hooks).keys():
            if name.startswith("on_"):
                setattr(self, name, getattr(theirs, name))

    async def on_agent_start(self, context: Any, agent: Agent[Any]) -> None:
        await self._state.start()
        await self._theirs.on_agent_start(context, agent)

    async def on_tool_start(self, context: Any, agent: Agent[Any], tool: Tool) -> None:
        """For a tool that no listing showed: a subclass's own, or one in a restored run."""
        await self._theirs.on_tool_start(context, agent, tool)
        supervise(tool)

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: ModelResponse) -> None:
        used, self._state.awaiting_model = response.usage, False
        cached = used.input_tokens_details.cached_tokens or 0
        text = "".join(filter(None, map(ItemHelpers.extract_text, response.output)))
        self._state.run.order = [getattr(item, "call_id", "") for item in response.output]
        tokens = Tokens.of_total(used.input_tokens, used.output_tokens, cached)
        await self._state.run.session.after_model(text, tokens)
        await self._theirs.on_llm_end(context, agent, response)

    async def on_agent_end(self, context: Any, agent: Agent[Any], output: Any) -> None:
        if more := await self._state.run.finish(text_of(output)):
            self._queue.add_input(more[:_LONGEST_FORCED_TURN])
        await self._theirs.on_agent_end(context, agent, output)


def _prompt(input: Input) -> str | None:
    """The user's messages at the end of the input."""
    if not isinstance(input, list):
        return input if isinstance(input, str) else None
    texts: list[str] = []
    items: list[Any] = input
    for item in reversed(items):
        if item.get("role") != "user":
            break
        content = item["content"]
        blocks = [{"text": content}] if isinstance(content, str) else content
        texts[:0] = (block["text"] for block in blocks if "text" in block)
    return "\n".join(texts) or None
