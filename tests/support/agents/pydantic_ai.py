import asyncio
import functools
import inspect
import json

from pydantic_ai import Agent
from pydantic_ai import messages as parts
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.usage import RequestUsage

from tests.support.agents import chat


def _text(part):
    if isinstance(part, parts.ToolReturnPart):
        return part.model_response_str() + "".join(map(repr, part.files))
    return str(getattr(part, "content", ""))


def fake(model):
    async def ask(messages, info):
        said = [
            ("assistant" if each.kind == "response" else "user", _text(part))
            for each in messages
            for part in each.parts
        ]
        return await asyncio.to_thread(model, chat(said, **info.model_settings or {}))

    async def respond(messages, info):
        answer = await ask(messages, info)
        usage = RequestUsage(input_tokens=100, cache_read_tokens=30, output_tokens=7)
        if isinstance(answer, str):
            return parts.ModelResponse([parts.TextPart(answer)], usage=usage)
        calls = [parts.ToolCallPart(use["name"], use["input"], use["id"]) for use in answer]
        return parts.ModelResponse(calls, usage=usage)

    async def stream(messages, info):
        if isinstance(answer := await ask(messages, info), str):
            yield answer
            return
        for index, use in enumerate(answer):
            yield {
                index: DeltaToolCall(use["name"], json.dumps(use["input"]), tool_call_id=use["id"])
            }

    return FunctionModel(respond, stream_function=stream, model_name="fake")


def reporting(tool):
    @functools.wraps(tool)
    def call(*arguments, **named):
        try:
            return tool(*arguments, **named)
        except RuntimeError as error:
            raise ToolFailed(str(error)) from None

    return tool if inspect.iscoroutinefunction(tool) else call


class Built:
    def __init__(self, supervisor, model, tools, **options):
        capabilities = [supervisor.pydantic_ai(), *options.pop("capabilities", ())]
        tools = [*map(reporting, tools)]
        self.agent = Agent(fake(model), tools=tools, capabilities=capabilities, **options)

    def run(self, prompt):
        return self.agent.run_sync(prompt).output

    def converse(self, *prompts):
        history = []
        for prompt in prompts:
            history = self.agent.run_sync(prompt, message_history=history).all_messages()

    async def run_async(self, prompt):
        return (await self.agent.run(prompt)).output

    async def stream(self, prompt):
        async with self.agent.run_stream_events(prompt) as events:
            return [event async for event in events][-1].result.output
