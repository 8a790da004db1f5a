"""Asks that a function answers, in the console's place."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable

from leverframe.agents.loop import CALLERS_LOOP
from leverframe.agents.turns import Ask
from leverframe.core.approvals import Approval, Fate
from leverframe.core.verdicts import highest
from leverframe.engine.holds import Holds
from leverframe.engine.recorder import Recorder
from leverframe.runners.pool import Pool

OnAsk = Callable[[Ask], bool | Awaitable[bool]]

_log = logging.getLogger(__name__)


class Answered(Holds):
    def __init__(self, recorder: Recorder, on_ask: OnAsk) -> None:
        super().__init__(recorder)
        self._on_ask = on_ask
        self._consoles = 1
        self._one_at_a_time = Pool(1)
        """Two questions on one terminal could each get the other's answer."""

    def close(self) -> None:
        self._one_at_a_time.close()

    async def hold(self, approval: Approval, seconds: float) -> Fate:
        answering = asyncio.create_task(self._answer(approval))
        try:
            return await super().hold(approval, seconds)
        finally:
            answering.cancel()
            self.away = False

    async def _answer(self, approval: Approval) -> None:
        ask = Ask(
            approval.event.subject,
            " ".join(dict.fromkeys(each.reason for each in approval.asks)),
            highest(*(each.risk for each in approval.asks)),
            approval.session,
            approval.event,
        )
        answer: object
        try:
            answer = await self._one_at_a_time.run(lambda: self._on_ask(ask))
            if inspect.isawaitable(answer):
                answer = await _on_callers_loop(answer)
        except Exception:  # noqa: BLE001 - the program's code
            _log.exception("on_ask failed, which counts as no")
            answer = False
        if approval.fate is Fate.PENDING:
            # Not by truth: the "n" that `input` returns is true.
            self.settle(approval.id, Fate.ALLOWED if answer is True else Fate.DENIED)


async def _on_callers_loop(answer: Awaitable[bool]) -> bool:
    """The queue or the socket through which a program asks its user is bound to that loop."""

    async def wait() -> bool:
        return await answer

    loop = CALLERS_LOOP.get(asyncio.get_running_loop())
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(wait(), loop))
