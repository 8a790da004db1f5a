import functools
import inspect

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool, ToolException
from langgraph.checkpoint.memory import InMemorySaver

from tests.support.agents import chat

USAGE = {"input_tokens": 100, "output_tokens": 7, "total_tokens": 107}


class Fake(BaseChatModel):
    answer: object
    model_name: str = "fake"
    temperature: float | None = None

    @property
    def _llm_type(self):
        return "fake"

    def bind_tools(self, tools, tool_choice=None, **settings):
        return self.bind(**settings)

    def _generate(self, messages, stop=None, run_manager=None, **settings):
        said = [("assistant" if m.type == "ai" else "user", str(m.content)) for m in messages]
        settings = {"model": self.model_name, "temperature": self.temperature, **settings}
        answer = self.answer(chat(said, **settings))
        uses = [] if isinstance(answer, str) else answer
        message = AIMessage(
            "" if uses else answer,
            tool_calls=[{"name": u["name"], "args": u["input"], "id": u["id"]} for u in uses],
            usage_metadata=USAGE | {"input_token_details": {"cache_read": 30}},
        )
        return ChatResult(generations=[ChatGeneration(message=message)])


def reporting(tool):
    if inspect.iscoroutinefunction(tool):
        return StructuredTool.from_function(coroutine=tool, description="A tool.")

    @functools.wraps(tool)
    def call(*arguments, **named):
        try:
            return tool(*arguments, **named)
        except RuntimeError as error:
            raise ToolException(str(error)) from None

    return StructuredTool.from_function(call, description="A tool.", handle_tool_error=True)


class Built:
    def __init__(self, supervisor, model, tools, middleware=(), ready=(), **options):
        middleware = [*middleware, supervisor.langchain()]
        tools = [*map(reporting, tools), *ready]
        self.agent = create_agent(Fake(answer=model), tools, middleware=middleware, **options)

    def run(self, prompt, **config):
        return self.agent.invoke({"messages": [prompt]}, config)["messages"][-1].text

    def converse(self, *prompts):
        self.agent.checkpointer = InMemorySaver()
        for prompt in prompts:
            self.run(prompt, thread_id="1")

    async def run_async(self, prompt):
        return (await self.agent.ainvoke({"messages": [prompt]}))["messages"][-1].text

    async def stream(self, prompt):
        chunks = self.agent.astream({"messages": [prompt]}, stream_mode=["messages", "values"])
        states = [chunk async for mode, chunk in chunks if mode == "values"]
        return states[-1]["messages"][-1].text
