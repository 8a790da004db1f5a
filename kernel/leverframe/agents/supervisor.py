"""The way in: choose a kernel, and get sessions, hooks and frameworks' plug-ins from it."""

import contextlib
import os
import uuid
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from leverframe.agents.attached import AttachedLink
from leverframe.agents.channel import Channel
from leverframe.agents.frameworks.run import Runs
from leverframe.agents.link import Link
from leverframe.agents.session import AsyncSession
from leverframe.agents.sync import Session
from leverframe.agents.turns import Ask
from leverframe.client.home import Home
from leverframe.core.context import Context
from leverframe.core.errors import LeverframeError
from leverframe.core.events import ToolKind
from leverframe.core.hooks import Effect
from leverframe.core.verdicts import Verdict
from leverframe.hosts.python.frameworks import FRAMEWORKS
from leverframe.hosts.python.tools import Tool

if TYPE_CHECKING:
    from langchain.agents.middleware import AgentMiddleware
    from langgraph.prebuilt import ToolNode
    from pydantic_ai.capabilities import AbstractCapability

    from leverframe.agents.embedded import EmbeddedLink
    from leverframe.agents.frameworks.openai_agents import SupervisedRunner

Folder = str | os.PathLike[str]
Kinds = Mapping[str, ToolKind | Tool]
F = TypeVar("F", bound=Callable[[Any, Context], Verdict | Awaitable[Verdict | None] | None])

MAX_ID = 256


def attach(*, kinds: Kinds | None = None, interactive: bool = False) -> "Supervisor":
    """Use the running kernel, with its plugins, journal and console. It is started if it is down.

    `kinds` declares the tools whose names do not say what they do. `interactive` tells plugins
    that a person is at the keyboard.
    """
    return Supervisor(AttachedLink(Home.find()), kinds, interactive)


def in_process(
    *,
    plugins: Iterable[Folder] = (),
    settings: Mapping[str, Mapping[str, Any]] | None = None,
    defaults: bool = True,
    on_ask: Callable[[Ask], bool | Awaitable[bool]] | None = None,
    keep_mb: float = 32,
    kinds: Kinds | None = None,
    interactive: bool = False,
) -> "Supervisor":
    """Run a kernel inside this process. It reads no `config.toml`, and records in memory.

    `plugins` are bundled plugins' names, and folders. `settings` holds each plugin's own, by name,
    and turns that plugin on. `defaults` are `shell-gate` and `secrets`. An ask is allowed only if
    `on_ask` returns `True`. The oldest records go once there are `keep_mb` of them.
    """
    from leverframe.agents.embedded import EmbeddedLink
    from leverframe.agents.lineup import Lineup

    link = EmbeddedLink(Lineup(plugins, settings or {}, defaults), on_ask, keep_mb)
    return Supervisor(link, kinds, interactive, link)


class Supervisor:
    """Get one from `attach` or `in_process`. Any number of threads and event loops can share it."""

    def __init__(
        self,
        link: Link,
        kinds: Kinds | None,
        interactive: bool,
        embedded: "EmbeddedLink | None" = None,
    ) -> None:
        self._link = link
        self._embedded = embedded
        self._interactive = interactive
        self._kinds = {
            name: kind if isinstance(kind, Tool) else Tool(kind)
            for name, kind in (kinds or {}).items()
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def session(self, id: str = "", *, cwd: Folder = "") -> Session:
        """A session to use in a `with`. An earlier `id` resumes; `cwd` is where the tools work."""
        return Session(self._channel(id, cwd))

    def async_session(self, id: str = "", *, cwd: Folder = "") -> AsyncSession:
        """The same, for `async with` and `await`."""
        return AsyncSession(self._channel(id, cwd))

    def pydantic_ai(self, *, cwd: Folder = "") -> "AbstractCapability[Any]":
        """A capability: `Agent(model, capabilities=[supervisor.pydantic_ai()])`."""
        with _needing("pydantic-ai"):
            from leverframe.agents.frameworks.pydantic_ai import Leverframe
        return Leverframe(self._runs("pydantic-ai", cwd))

    def langchain(self, *, cwd: Folder = "") -> "AgentMiddleware[Any, Any, Any]":
        """Middleware to list last: `create_agent(model, middleware=[supervisor.langchain()])`."""
        with _needing("langchain"):
            from leverframe.agents.frameworks.langchain import Leverframe
        return Leverframe(self._runs("langchain", cwd))

    def tool_node(self, tools: Sequence[Any], *, cwd: Folder = "", **options: Any) -> "ToolNode":
        """In place of `ToolNode(tools, **options)`, in a LangGraph graph that you build by hand."""
        with _needing("langchain"):
            from leverframe.agents.frameworks.langgraph import tool_node
        return tool_node(self._runs("langgraph", cwd), tools, options)

    def openai_agents(self, *, cwd: Folder = "") -> "SupervisedRunner":
        """In place of the SDK's `Runner`: `supervisor.openai_agents().run_sync(agent, "Hi")`."""
        with _needing("openai-agents"):
            from leverframe.agents.frameworks.openai_agents import SupervisedRunner
        return SupervisedRunner(self._runs("openai-agents", cwd))

    def hook(
        self,
        phase: str | Sequence[str],
        effect: Effect = "gate",
        *,
        tools: ToolKind | Sequence[ToolKind] = (),
        priority: int = 0,
        mandatory: bool = False,
        timeout_ms: int | None = None,
        pure: bool = False,
    ) -> Callable[[F], F]:
        """Make a function of `(event, ctx)` a hook. The arguments are as in a plugin's manifest."""
        if (embedded := self._embedded) is None:
            raise LeverframeError(
                "A function hook cannot run in the kernel that `attach()` uses, which is another "
                "process. Use `in_process()`, or make it a plugin with `leverframe plugin new`."
            )
        if callable(phase):
            raise LeverframeError('Name the phase, as in @supervisor.hook("tool.call.before").')
        entry = {
            "phase": phase if isinstance(phase, str) else list(phase),
            "effect": effect,
            "tools": tools if isinstance(tools, str) else list(tools),
            "priority": priority,
            "mandatory": mandatory,
            "timeout_ms": timeout_ms,
            "pure": pure,
        }

        def register(function: F) -> F:
            embedded.add_hook(function, entry)
            return function

        return register

    def records(self, limit: int = 1000) -> list[dict[str, Any]]:
        """The journal's newest records, oldest first, as `leverframe log --json` shows them."""
        return self._link.records(limit)

    def close(self) -> None:
        """Let go of the kernel. An in-process one ends, after its observers."""
        self._link.close()

    def _runs(self, framework: str, cwd: Folder) -> Runs:
        return Runs(lambda: self._channel("", cwd), FRAMEWORKS[framework])

    def _channel(self, id: str, cwd: Folder) -> Channel:
        if len(id) > MAX_ID or not id.isprintable():
            raise LeverframeError(f"A session's id is at most {MAX_ID} printable characters.")
        hints = {"pid": str(os.getpid()), "interactive": "yes" if self._interactive else "no"}
        folder = os.path.abspath(os.path.expanduser(cwd)) if cwd else ""
        return Channel(self._link, id or str(uuid.uuid4()), self._kinds, hints, folder)


@contextlib.contextmanager
def _needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        fix = f"Install it, or a newer one, with: pip install 'leverframe[{extra}]'"
        raise ImportError(f"This needs {extra} ({error}). {fix}", name=error.name) from error
