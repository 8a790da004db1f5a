import asyncio

from agents import Agent, SQLiteSession, Usage, function_tool, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from tests.support.agents import chat

set_tracing_disabled(True)


def fake(model):
    async def respond(call):
        said = [
            (_role(item), str(item.get("output") or item.get("content"))) for item in call.input
        ]
        answer = await asyncio.to_thread(model, chat(said))
        usage = Usage(requests=1, input_tokens=100, output_tokens=7)
        usage.input_tokens_details.cached_tokens = 30
        if isinstance(answer, str):
            return ModelStep([assistant_message(answer)], usage)
        return ModelStep([*map(_item, answer)], usage)

    return ScriptedModel([ModelStep.respond(respond) for _ in range(100)])


def _item(use):
    if "item" in use:
        return use["item"]
    return function_call(use["name"], use["input"], call_id=use["id"])


def _role(item):
    return "assistant" if item.get("type", "").endswith("_call") else item.get("role", "user")


class Built:
    def __init__(self, supervisor, model, tools, ready=(), **options):
        tools = [function_tool(tool, failure_error_function=lambda _, e: str(e)) for tool in tools]
        self.agent = Agent("main", model=fake(model), tools=[*tools, *ready], **options)
        self.runner = supervisor.openai_agents()

    def run(self, prompt, **options):
        return self.runner.run_sync(self.agent, prompt, **options).final_output

    def converse(self, *prompts):
        session = SQLiteSession("1")
        for prompt in prompts:
            self.run(prompt, session=session)
        session.close()

    async def run_async(self, prompt):
        return (await self.runner.run(self.agent, prompt)).final_output

    async def stream(self, prompt):
        result = self.runner.run_streamed(self.agent, prompt)
        async for _ in result.stream_events():
            pass
        return result.final_output
