"""One run of a framework's agent, as a session. The framework runs the loop and the tools."""

import contextlib
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from leverframe.agents.batch import Batch, elapsed_ms
from leverframe.agents.calls import Call, Check, Result, refused
from leverframe.agents.channel import Channel
from leverframe.agents.errors import AbortedError, ToolError
from leverframe.agents.link import complete
from leverframe.agents.session import AsyncSession, ending
from leverframe.agents.turns import Request
from leverframe.agents.values import Media
from leverframe.core.events import Prompt
from leverframe.hosts.profile import Profile

T = TypeVar("T")

_CALLER: ContextVar["Run | None"] = ContextVar("leverframe_caller", default=None)


class Seen(NamedTuple):
    """What the model would get of a tool's output."""

    content: object
    media: Media = ()
    ok: bool = True


class Runs:
    def __init__(self, open_channel: Callable[[], Channel], profile: Profile) -> None:
        self._open_channel = open_channel
        self._profile = profile

    def new(self, conversation: str = "", name: str = "") -> "Run":
        """The runs of one conversation share a session. One inside a tool is a subagent."""
        channel, caller = self._open_channel(), _CALLER.get()
        if caller and caller.channel.link is channel.link:
            channel.session = caller.channel.session
            channel = channel.for_subagent(name or "subagent")
        elif conversation:
            # Not as it is, because every project has a thread named "1".
            scoped = ascii((channel.cwd, conversation))
            channel.session = str(uuid.uuid5(uuid.NAMESPACE_OID, scoped))
        channel.events, channel.takes_notes = self._profile.events, True
        return Run(channel, name)


class Run:
    def __init__(self, channel: Channel, name: str) -> None:
        self.channel = channel
        self.session = AsyncSession(channel)
        self.order: Sequence[str] = ()
        """The ids of the turn's calls, where a framework may start them out of order."""
        self._name = name
        self._batch = Batch(self.session, channel)
        self._results: dict[str, Result | None] = {}

    async def start(self, prompt: str | None, history: str = "") -> None:
        """`history` is the conversation so far, which may hold the start's context already."""
        channel = self.channel
        source = self._name if channel.agent else "resume" if history else "startup"
        await AsyncSession(channel, source).__aenter__()
        for note in [note for note in channel.notes if note in history]:
            channel.notes.remove(note)
        if prompt is not None and not channel.agent:
            await self.session.fire("prompt.submit", Prompt(text=prompt))

    async def end(self, error: BaseException | None = None) -> None:
        await self.session.__aexit__(None, error, None)

    def end_now(self, error: BaseException | None = None, for_good: bool = True) -> None:
        """For a caller that cannot await. Unless it is `for_good`, the session stays open."""
        session = AsyncSession(self.channel, blocking=True)
        if for_good:
            complete(session.__aexit__(None, error, None))
        elif error and not self.channel.agent:
            complete(session.fire(*ending(error)))

    async def before_model(self, model: str, messages: Sequence[Any], **settings: Any) -> Request:
        await self.end_batch()
        return await self.session.before_model(model, messages, **settings)

    async def finish(self, text: str) -> str:
        await self.end_batch()
        return await self.session.finish(text)

    async def end_batch(self) -> None:
        ended, abort = dict.fromkeys(self.order) | self._results, self._batch.abort
        self.forget_batch()
        if abort:  # The framework took it for a tool's failure.
            raise AbortedError(abort)
        await self.session.after_tools([result for result in ended.values() if result])

    def forget_batch(self) -> None:
        self._batch, self._results = Batch(self.session, self.channel), {}

    async def check(self, call: Call) -> Check:
        self._results[call.id] = None
        check = await self._batch.check(call)
        if check.refusal:
            self._results[call.id] = refused(check)
        if self._batch.abort:
            raise AbortedError(self._batch.abort)
        return check

    async def report(self, check: Check, seen: Seen, duration_ms: float) -> Result:
        facts = {"ok": seen.ok, "media": seen.media, "duration_ms": duration_ms}
        result = await self._batch.report(check, seen.content, **facts)
        self._results[check.call.id] = result
        if self._batch.abort:
            raise AbortedError(self._batch.abort, [result])
        return result

    async def execute(
        self,
        check: Check,
        tool: Callable[[], Awaitable[T]],
        read: Callable[[T], Seen],
        passing: tuple[type[Exception], ...] = (),
        step: Callable[[Any], Awaitable[Result]] = lambda work: work,
    ) -> tuple[T, Result]:
        """Run a call that was cleared, and report it. `passing` exceptions are no failures.

        A failure is raised again, so the framework deals with it as it would have.
        """
        started = time.perf_counter()
        try:
            with self.calling():
                output = await tool()
        except passing:
            raise
        except Exception as error:
            result = await step(self.report(check, Seen(error), elapsed_ms(started)))
            if not result.changed:
                raise
        else:
            return output, await step(self.report(check, read(output), elapsed_ms(started)))
        # Out here, the original is not its context either.
        raise ToolError(result.text)

    @contextlib.contextmanager
    def calling(self) -> Iterator[None]:
        token = _CALLER.set(self)
        try:
            yield
        finally:
            _CALLER.reset(token)
