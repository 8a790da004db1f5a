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
_BESIDE_THE_RESULT = (
    "Callbacks, tracing and `astream_events` get a tool's output before it is redacted. A "
    "`ToolMessage`'s `artifact` is not searched, nor is any part of a `Command` but its update's "
    "messages."
)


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
            "Output functions, the results of deferred tools that run elsewhere, and what a tool "
            "passes to `ctx.enqueue` are not seen.",
            "A compaction can be cancelled, but not guided.",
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
            "Middleware listed after ours can change a call once it has been judged. Middleware "
            "listed before it is not seen if it answers a call itself.",
            _BESIDE_THE_RESULT,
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
            _BESIDE_THE_RESULT,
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
            "Hosted tools, `ComputerTool`, `on_handoff` callbacks, and realtime and voice agents "
            "are not seen. Nor is a run that the SDK's own `Runner` starts, except for its tool "
            "calls if it is inside a supervised tool.",
            "What a `SandboxAgent` types into a running command with `write_stdin` is not judged "
            "as shell text. Its commands are judged as if they ran in `cwd`.",
            "The tokens of an agent that runs through `as_tool` are not counted.",
            "If a tool has an output schema, and hooks leave a result that does not fit it, the "
            "SDK ends the run.",
            "What hooks tell the agent holds for one run, and is not saved in the SDK's `Session`. "
            "A forced turn is.",
        ),
    ),
}
