"""What the chain would decide about an event, leaving no trace."""

import contextlib
import copy
import json
import logging
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from pathlib import Path
from typing import Any

from leverframe.client.home import Home
from leverframe.config.document import unknown
from leverframe.core.errors import LeverframeError
from leverframe.core.events import ToolCall
from leverframe.core.hooks import Hook
from leverframe.core.secrets import Detector
from leverframe.core.status import SET_UP_ALERTS
from leverframe.core.values import encode
from leverframe.engine.dispatch import Dispatch
from leverframe.engine.intake import checked, parse
from leverframe.engine.kernel import Kernel
from leverframe.engine.recorder import Recorder
from leverframe.hosts.known import ADAPTERS
from leverframe.journal.artifacts import Artifacts
from leverframe.journal.reader import Reader
from leverframe.journal.schema import open_for_writing
from leverframe.journal.writer import Journal

_UNHEARD = logging.NullHandler()


def payload_for(host: str, cwd: str, command: str | None, given: Mapping[str, Any]) -> Any:
    """What the host would send before that shell command. `given` goes over it."""
    if host not in ADAPTERS:
        raise LeverframeError(unknown("host", host, ADAPTERS))
    return {**ADAPTERS[host].profile.call_payload(cwd, command), **given}


async def rehearse_beside(kernel: Kernel, host: str, payload: Mapping[str, Any]) -> Any:
    """With a running kernel's plugins, switches and breakers."""
    with _scratch(kernel.home, kernel.journal, kernel.journal.detector) as scratch:
        scratch.settings, scratch.roster = kernel.settings, kernel.roster
        scratch.breakers.by_hook = copy.deepcopy(kernel.breakers.by_hook)
        return await _rehearse(scratch, host, payload)


async def rehearse_alone(home: Home, host: str, payload: Mapping[str, Any]) -> Any:
    """With the plugins and switches that a kernel would start with."""
    with Reader.opened(home) as saved:
        async with scratch_kernel(home, saved) as scratch:
            return await _rehearse(scratch, host, payload)


@contextlib.asynccontextmanager
async def scratch_kernel(home: Home, saved: Reader) -> AsyncIterator[Kernel]:
    """A kernel as it would start now, whose journal is thrown away."""
    # Callers report its alerts. Unheard, the log would print each again, escapes and all.
    logging.getLogger(Recorder.__module__).addHandler(_UNHEARD)
    detector = Detector(home.secret("fingerprint-key").encode())
    with _scratch(home, saved, detector) as scratch:
        await scratch.reload()
        try:
            yield scratch
        finally:
            for plugin in scratch.roster.plugins.values():
                plugin.retire()


@contextlib.contextmanager
def _scratch(home: Home, saved: Reader, detector: Detector) -> Iterator[Kernel]:
    with tempfile.TemporaryDirectory() as folder:
        journal = Journal(open_for_writing(None), Artifacts(Path(folder)), detector)
        with contextlib.closing(journal):
            for _, key, value in saved.state():
                journal.save(key, value)
            journal.flush()
            yield Kernel(home, journal)


async def _rehearse(scratch: Kernel, host: str, payload: Mapping[str, Any]) -> Any:
    """The decision as `log --json` shows one, with its detail and any alert about the set-up."""
    scratch.roster = scratch.roster.without(_only_prepares)
    arrival = checked(ADAPTERS[host].decode(parse(encode(payload)), {}), scratch)
    dispatch = Dispatch(scratch, scratch.sessions.enter(arrival, scratch.clock.wall()), arrival)
    await dispatch.run()
    assert dispatch.id is not None
    decision = json.loads(scratch.journal.lines(dispatch.id - 1, 1)[0][1])
    alerts = scratch.recorder.alerts
    problems = [alert["text"] for key, alert in alerts.items() if key.startswith(SET_UP_ALERTS)]
    return decision | {"detail": scratch.journal.detail(dispatch.id), "problems": problems}


def _only_prepares(hook: Hook) -> bool:
    """It cannot stop or change a call, and may do real work for it, such as running the tests."""
    return hook.phase.event is ToolCall and hook.effect == "contribute" and not hook.pure
