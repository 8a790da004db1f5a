"""From a host's bytes to the bytes of its reply."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from leverframe.core.arrival import LARGE_BYTES, Arrival
from leverframe.core.errors import BadRequestError
from leverframe.core.events import ToolResult
from leverframe.core.ruling import Ruling
from leverframe.core.values import freeze
from leverframe.engine.kernel import Kernel
from leverframe.hosts.known import ADAPTERS

MAX_SESSION_ID = 256
MAX_VALUES = 1_000_000


async def answer(kernel: Kernel, host: str, body: bytes, hints: Mapping[str, str]) -> bytes:
    """Raises `BadRequestError`, with the cause, for what cannot be judged."""
    adapter, large = ADAPTERS[host], len(body) > LARGE_BYTES
    payload = await kernel.pool.run(lambda: parse(body)) if large else parse(body)
    if nonce := payload.get("leverframe_probe"):
        return await _answer_probe(kernel, host, str(nonce))
    arrival = checked(adapter.decode(payload, hints), kernel)
    if arrival.is_fragment:
        return adapter.encode(arrival, Ruling())
    for implied in arrival.implied:
        adapter.encode(implied, await kernel.decide(checked(implied, kernel)))
    if isinstance(result := arrival.event, ToolResult):
        large = large or bool(result.saved)
        if result.partial and not await kernel.pool.run(
            lambda: kernel.journal.detector.find(result.text)
        ):
            return adapter.encode(arrival, Ruling())
    if not large:
        return adapter.encode(arrival, await kernel.decide(arrival))
    ruling = await kernel.decide(replace(arrival, large=True))
    return await kernel.pool.run(lambda: adapter.encode(arrival, ruling))


def parse(body: bytes) -> Mapping[str, Any]:
    if not body or body.isspace():
        raise BadRequestError("the request is empty")
    if len(body) > MAX_VALUES and _has_too_many_values(body):
        raise BadRequestError(f"the request holds more than {MAX_VALUES:,} JSON values")
    try:
        payload = freeze(json.loads(body))
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at character {error.pos:,} of {len(error.doc):,}"
        raise BadRequestError(f"the request is cut short or is not JSON ({cause})") from None
    except UnicodeDecodeError:
        raise BadRequestError("the request is cut short or is not UTF-8") from None
    except RecursionError:
        raise BadRequestError("the request is nested too deeply") from None
    except ValueError as error:
        raise BadRequestError(f"the request cannot be read: {error}") from None
    if not isinstance(payload, dict):
        raise BadRequestError("the request is not a JSON object")
    return payload


def _has_too_many_values(body: bytes) -> bool:
    """Counted beforehand, because a tiny value takes up to a hundred times its size once parsed."""

    def count(text: bytes) -> int:
        return sum(map(text.count, b",[{"))

    if count(body) <= MAX_VALUES:
        return False
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    pieces = unescaped.split(b'"', 4 * MAX_VALUES)
    return len(pieces) > 4 * MAX_VALUES or count(b"".join(pieces[::2])) > MAX_VALUES


def checked(arrival: Arrival, kernel: Kernel) -> Arrival:
    """A new session's id and folder are stored as they come, so they are looked at first."""
    session = arrival.session
    if session in kernel.sessions:
        return arrival
    if len(session) > MAX_SESSION_ID or not session.isprintable():
        raise BadRequestError(f"a session id is at most {MAX_SESSION_ID} printable characters")
    if "\0" in arrival.cwd:
        raise BadRequestError("the working folder's name holds a NUL")
    masked = kernel.journal.detector.mask(session)
    return arrival if masked == session else replace(arrival, session=masked)


async def _answer_probe(kernel: Kernel, host: str, nonce: str) -> bytes:
    """`leverframe doctor` sends these through the installed hook entries."""
    if await kernel.recorder.note("action", f"Checked a link from {host}", command="doctor"):
        return f"journalled {nonce}".encode(errors="replace")
    return f"The journal cannot be written: {kernel.journal.error}".encode()
