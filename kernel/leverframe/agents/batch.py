"""One turn's tool calls.

Each check starts once the one before it is answered or held for a person. Nothing runs until all
have got that far, so an abort anywhere stops the whole batch, while a held call delays only itself.
"""

import asyncio
import contextvars
import functools
import inspect
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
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


class Batch:
    """The calls of one turn, however they come to be run. Use it from one event loop."""

    def __init__(self, session: "AsyncSession", channel: Channel) -> None:
        self._session = session
        self._channel = channel
        self._queue = asyncio.Lock()
        self.abort = ""
        """Why the run is over, once it is. The methods do not raise it."""

    async def check(self, call: Call) -> Check:
        checking = None
        try:
            async with self._queue:
                checking = asyncio.create_task(self._ask(call))
                await self._answered_or_held(checking, call)
            check = await checking
        finally:
            if checking and checking.cancel():
                await asyncio.wait([checking])
        # Behind all the calls that came meanwhile, any of which may abort.
        async with self._queue:
            return replace(check, refusal=check.refusal or self.abort) if self.abort else check

    async def report(self, check: Check, output: object = None, **facts: Any) -> Result:
        if isinstance(output, AbortedError):  # From a subagent inside the tool.
            self.abort = self.abort or str(output)
        try:
            return await self._session.after_tool(check, output, **facts)
        except AbortedError as error:
            self.abort = self.abort or str(error)
            return error.results[0]

    async def _ask(self, call: Call) -> Check:
        try:
            return await self._session.before_tool(call)
        except AbortedError as error:
            self.abort = self.abort or str(error)
            return Check(call, {}, str(error), unread(call, self._channel.cwd))

    async def _answered_or_held(self, checking: "asyncio.Task[Check]", call: Call) -> None:
        wait_s = _FIRST_LOOK_S
        while not (await asyncio.wait([checking], timeout=wait_s))[0]:
            if await self._channel.link.holds(self._channel.session, call.id):
                return
            wait_s = min(wait_s * 2, _LONGEST_LOOK_S)


async def run_all(batch: Batch, calls: Iterable[Call], tools: Tools) -> list[Result]:
    by_name = tools if isinstance(tools, Mapping) else {tool.__name__: tool for tool in tools}
    # Not the loop's own, which is too small for tools that wait for one another.
    threads = ThreadPoolExecutor(MAX_THREADS, "leverframe-tool")

    async def carry_out(call: Call) -> Result:
        check = await batch.check(call)
        if check.refusal:
            return refused(check)
        started = time.perf_counter()
        try:
            output = await _call(by_name, check, threads)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            output = error
        return await batch.report(check, output, duration_ms=elapsed_ms(started))

    tasks = [asyncio.create_task(carry_out(call)) for call in calls]
    try:
        return await asyncio.gather(*tasks)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for task in (unfinished := [task for task in tasks if not task.done()]):
            if not task.cancelling():
                task.cancel()
        if unfinished:
            await asyncio.wait(unfinished)


def elapsed_ms(started: float) -> float:
    return (time.perf_counter() - started) * 1000


async def _call(
    tools: Mapping[str, Callable[..., Any]], check: Check, threads: ThreadPoolExecutor
) -> object:
    if (tool := tools.get(name := check.call.name)) is None:
        raise LookupError(f"There is no tool `{name}`. Choose from: {', '.join(tools)}.")
    if inspect.iscoroutinefunction(tool):
        return await tool(**check.args)
    if inspect.isasyncgenfunction(tool):
        return [item async for item in tool(**check.args)]
    job = functools.partial(contextvars.copy_context().run, _call_plain, tool, check.args)
    output = await asyncio.get_running_loop().run_in_executor(threads, job)
    return await output if inspect.isawaitable(output) else output


def _call_plain(tool: Callable[..., Any], args: dict[str, Any]) -> object:
    try:
        output = tool(**args)
        return list(output) if isinstance(output, Iterator) else output
    except StopIteration as error:  # A future cannot hold one, and would never end.
        return error
