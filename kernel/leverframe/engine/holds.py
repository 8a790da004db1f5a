"""Calls that wait for a person."""

import asyncio
import contextlib
from collections.abc import Iterator

from leverframe.core.approvals import Approval, Fate
from leverframe.core.errors import LeverframeError
from leverframe.engine.recorder import Recorder

MAX_PENDING = 1000


class Holds:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._waiting: dict[str, tuple[Approval, asyncio.Event]] = {}
        self._consoles = 0
        self.away = False
        """A request ran out, and no key has been pressed since."""

    @property
    def attended(self) -> bool:
        """Whether someone can be expected to answer one more request."""
        return self._consoles > 0 and not self.away and len(self._waiting) < MAX_PENDING

    @property
    def pending(self) -> list[Approval]:
        return [approval for approval, _ in self._waiting.values() if approval.fate is Fate.PENDING]

    @contextlib.contextmanager
    def console(self) -> Iterator[None]:
        """Count a writable console as attached."""
        self._consoles += 1
        self.away = False
        try:
            yield
        finally:
            self._consoles -= 1
            if not self._consoles:
                for approval in self.pending:
                    self.settle(approval.id, Fate.UNATTENDED)

    async def hold(self, approval: Approval, seconds: float) -> Fate:
        self._waiting[approval.id] = (approval, settled := asyncio.Event())
        try:
            # Others may have filled the queue while this request was being journalled.
            if self._consoles and len(self._waiting) <= MAX_PENDING:
                await asyncio.wait_for(settled.wait(), seconds)
            fate = Fate.UNATTENDED
        except TimeoutError:
            self.away, fate = True, Fate.EXPIRED
        except asyncio.CancelledError:
            fate = Fate.WITHDRAWN
            raise
        finally:
            if approval.fate is Fate.PENDING:
                self.settle(approval.id, fate)
            del self._waiting[approval.id]
        return approval.fate

    def get(self, id: str) -> Approval:
        approval = next((each for each in self.pending if each.id == id), None)
        if approval is None:
            raise LeverframeError(f"Request {id} is not waiting: it was answered or has ended.")
        return approval

    def settle(self, id: str, fate: Fate, message: str = "") -> None:
        approval = self.get(id)
        approval.fate, approval.message = fate, message
        self._waiting[id][1].set()
        how = "has expired" if fate is Fate.EXPIRED else f"was {fate}"
        text = f"Request {id} {how}" + (f": {message}" if message else "")
        self._recorder.note("approval", text, approval.session, approval=id, fate=fate)
