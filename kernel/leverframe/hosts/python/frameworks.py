"""What each framework lets a supervisor do. To the kernel they are all the host `python`."""

from collections.abc import Mapping
from dataclasses import replace

from leverframe.hosts.profile import HostEvent, Profile
from leverframe.hosts.python.events import EVENTS

_TOOLS = (
    *("session.start", "subagent.start", "prompt.submit", "tool.call.before"),
    *("tool.execute.after", "tool.failure", "tool.batch.after"),
)
_RUNS = (
    *_TOOLS,
    *("model.request.before", "model.response.after", "run.complete.before", "subagent.stop"),
    *("run.end", "run.failure", "session.end"),
)
_PROVIDERS_TOOLS = "Tools that the model's provider runs, such as its web search, are not seen."


def _events(*phases: str) -> dict[str, HostEvent]:
    return {phase: EVENTS[phase] for phase in phases}


def _without_patches(phase: str) -> dict[str, HostEvent]:
    return {phase: replace(EVENTS[phase], can=EVENTS[phase].can - {"modify"})}


FRAMEWORKS: Mapping[str, Profile] = {
    "pydantic-ai": Profile(
        title="pydantic-ai",
        version="2.85.0",
        events=_events(*_RUNS, "context.compact.before", "context.compact.after"),
        limits={"force a turn": "not in `run_stream`"},
        blind_spots=(
            _PROVIDERS_TOOLS,
            "Output functions, deferred tools that run elsewhere, and tools that another "
            "capability adds by wrapping the toolset are not seen.",
            "`run_stream` has handed over the answer before hooks judge it, so it cannot take a "
            "forced turn. `run_stream_events` and `iter` can.",
            "A patched `model` is asked of the same provider. Patched `metadata` is not sent.",
        ),
    ),
    "langchain": Profile(
        title="LangChain",
        version="1.7.1",
        events=_events(*_RUNS),
        blind_spots=(
            _PROVIDERS_TOOLS,
            "Middleware that is listed after ours can change a call once it has been judged.",
            "Callbacks, tracing and `astream_events` get a tool's output before it is redacted. A "
            "`ToolMessage`'s `artifact`, and the rest of a `Command`'s update, are not searched.",
            "A patched `model` is asked of the same provider. Patched `metadata` is not sent.",
        ),
    ),
    "langgraph": Profile(
        title="LangGraph's `ToolNode`",
        version="1.3.6",
        events=_events(*_TOOLS),
        blind_spots=(
            "The graph's other nodes, model calls included, are not seen. So there are no token "
            "counts, a prompt is judged only when it leads to a tool call, and the session never "
            "shows as ended.",
            "What hooks tell the agent is added to a tool's result.",
            "With `handle_tool_errors=True`, an abort becomes an error result. No more tools run, "
            "but the graph goes on.",
        ),
    ),
    "openai-agents": Profile(
        title="OpenAI Agents SDK",
        version="0.30.0",
        events=_events(*_RUNS) | _without_patches("model.request.before"),
        limits={"patch a request": "it can add context"},
        blind_spots=(
            "Hosted tools and `ComputerTool` are not seen, nor is a run that the SDK's own "
            "`Runner` starts.",
            "The tokens of an agent that runs through `as_tool` are not counted.",
            "What hooks tell the agent holds for one run, and is not saved in the SDK's `Session`. "
            "A forced turn is.",
        ),
    ),
}
