"""One turn's tool calls.

Each check starts once the one before it is answered or held for a person. Nothing runs until all
have got that far, so an abort anywhere stops the whole batch, while a held call delays only itself.
"""

import asyncio
import contextvars
import functools
import inspect
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from leverframe.agents.calls import Call, Check, Result, refused, unread
from leverframe.agents.channel import Channel
from leverframe.agents.errors import AbortedError

if TYPE_CHECKING:
    from leverframe.agents.session import AsyncSession

Tools = Mapping[str, Callable[..., Any]] | Iterable[Callable[..., Any]]

MAX_THREADS = 64
_FIRST_LOOK_S, _LONGEST_LOOK_S = 0.02, 1.0


async def run_batch(
    session: "AsyncSession", channel: Channel, calls: list[Call], tools: Tools
) -> list[Result]:
    by_name = tools if isinstance(tools, Mapping) else {tool.__name__: tool for tool in tools}
    batch = _Batch(session, channel, by_name)
    results = await batch.run(calls)
    if batch.abort:
        raise AbortedError(batch.abort, results)
    return await session.after_tools(results)


async def answered_or_held(checking: "asyncio.Future[Any]", channel: Channel, call: Call) -> None:
    wait_s = _FIRST_LOOK_S
    while not (await asyncio.wait([checking], timeout=wait_s))[0]:
        if await channel.link.holds(channel.session, call.id):
            return
        wait_s = min(wait_s * 2, _LONGEST_LOOK_S)


class _Batch:
    def __init__(
        self, session: "AsyncSession", channel: Channel, tools: Mapping[str, Callable[..., Any]]
    ) -> None:
        self._session = session
        self._channel = channel
        self._tools = tools
        # Not the loop's own, which is too small for tools that wait for one another.
        self._threads = ThreadPoolExecutor(MAX_THREADS, "leverframe-tool")
        self.abort = ""

    async def run(self, calls: list[Call]) -> list[Result]:
        checks: list[asyncio.Task[Check]] = []
        runs: list[asyncio.Task[Result]] = []
        try:
            for call in calls:
                checks.append(asyncio.create_task(self._check(call)))
                if len(calls) > 1:
                    await answered_or_held(checks[-1], self._channel, call)
            runs += (asyncio.create_task(self._carry_out(check)) for check in checks)
            return await asyncio.gather(*runs)
        finally:
            self._threads.shutdown(wait=False, cancel_futures=True)
            if unfinished := [task for task in (*checks, *runs) if task.cancel()]:
                await asyncio.wait(unfinished)

    async def _check(self, call: Call) -> Check:
        try:
            return await self._session.before_tool(call)
        except AbortedError as error:
            self.abort = self.abort or str(error)
            return Check(call, {}, str(error), unread(call, self._channel.cwd))

    async def _carry_out(self, checking: "asyncio.Task[Check]") -> Result:
        check = await checking
        if check.refusal or self.abort:
            return refused(replace(check, refusal=check.refusal or self.abort))
        started = time.perf_counter()
        try:
            output = await self._call(check.call.name, check.args)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            output = error
        if isinstance(output, AbortedError):  # From a subagent inside the tool.
            self.abort = self.abort or str(output)
        duration_ms = (time.perf_counter() - started) * 1000
        try:
            return await self._session.after_tool(check, output, duration_ms=duration_ms)
        except AbortedError as error:
            self.abort = self.abort or str(error)
            return error.results[0]

    async def _call(self, name: str, args: dict[str, Any]) -> object:
        if (tool := self._tools.get(name)) is None:
            raise LookupError(f"There is no tool `{name}`. Choose from: {', '.join(self._tools)}.")
        if inspect.iscoroutinefunction(tool):
            return await tool(**args)
        if inspect.isasyncgenfunction(tool):
            return [item async for item in tool(**args)]
        job = functools.partial(contextvars.copy_context().run, _call_plain, tool, args)
        output = await asyncio.get_running_loop().run_in_executor(self._threads, job)
        return await output if inspect.isawaitable(output) else output


def _call_plain(tool: Callable[..., Any], args: dict[str, Any]) -> object:
    try:
        output = tool(**args)
        return list(output) if inspect.isgenerator(output) else output
    except StopIteration as error:  # A future cannot hold one, and would never end.
        return error
