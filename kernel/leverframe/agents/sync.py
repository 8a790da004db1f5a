"""The session for code without `await`. It works whether or not its thread runs an event loop."""

import functools
from collections.abc import Callable, Coroutine, Iterable
from types import TracebackType
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from leverframe.agents.batch import Tools
from leverframe.agents.calls import Call, Result
from leverframe.agents.channel import Channel
from leverframe.agents.link import complete
from leverframe.agents.loop import LazyLoop
from leverframe.agents.session import AsyncSession
from leverframe.core.verdicts import Contribution

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    step: Callable[Concatenate[AsyncSession, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Session", P], T]:
    @functools.wraps(step, assigned=("__name__", "__doc__"))
    def method(session: "Session", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return complete(step(session._steps, *args, **kwargs))

    return method


class Session:
    """One conversation with an agent. A step raises `AbortedError` if the run is over."""

    def __init__(self, channel: Channel, source: str = "startup") -> None:
        self._channel = channel
        self._steps = AsyncSession(channel, source, blocking=True)
        self._loop = LazyLoop("leverframe-session")
        """Runs the batches. It lasts, because async tools may keep what is bound to it."""

    prompt = _blocking(AsyncSession.prompt)
    before_model = _blocking(AsyncSession.before_model)
    after_model = _blocking(AsyncSession.after_model)
    before_tool = _blocking(AsyncSession.before_tool)
    after_tool = _blocking(AsyncSession.after_tool)
    after_tools = _blocking(AsyncSession.after_tools)
    before_compaction = _blocking(AsyncSession.before_compaction)
    after_compaction = _blocking(AsyncSession.after_compaction)
    finish = _blocking(AsyncSession.finish)
    fire = _blocking(AsyncSession.fire)

    @property
    def id(self) -> str:
        return self._steps.id

    @property
    def offers(self) -> tuple[Contribution, ...]:
        """The skills, context files and MCP servers that hooks offered at the start."""
        return self._steps.offers

    def __enter__(self) -> Self:
        complete(self._steps.__aenter__())
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._loop.close()
        complete(self._steps.__aexit__(kind, error, traceback))

    def run_tools(self, calls: Iterable[Call], tools: Tools) -> list[Result]:
        """Check one turn's calls in order, run them in parallel, and give each a result, in order.

        `tools` are plain or async functions, in a list or by name.
        """
        return self._loop.get().run(AsyncSession(self._channel).run_tools(calls, tools))

    def subagent(self, kind: str = "subagent") -> "Session":
        """A subagent's part of this session, to use in a `with`. An abort ends both."""
        return Session(self._channel.for_subagent(kind), kind)
