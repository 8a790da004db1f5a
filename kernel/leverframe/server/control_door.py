"""The door for the operator: commands, and the stream of records, on an owner-only socket."""

import asyncio
import contextlib
import functools
import inspect
import json
import logging
import sqlite3
from collections.abc import Awaitable, Callable
from typing import Any

from aiohttp import web
from pydantic import ConfigDict, ValidationError, validate_call

from leverframe.core.errors import LeverframeError, UnconfirmedError
from leverframe.engine.controls import Controls
from leverframe.engine.kernel import Kernel
from leverframe.engine.plugin_controls import PluginControls

_PAGE = 200
# A busy kernel then sends a few large writes a second, not one for each decision.
_STREAM_PAUSE_S = 0.03
_log = logging.getLogger(__name__)


class ControlHandler:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._controls = (Controls(kernel), PluginControls(kernel))
        self._command = functools.cache(self._validating)

    async def __call__(self, request: web.BaseRequest) -> web.StreamResponse:
        masked = self._kernel.journal.detector
        try:
            arguments = json.loads(await request.content.read())
            if request.path == "/records":
                return await self._stream(request, int(arguments["after"]), arguments["console"])
            result = await self._command(request.path.removeprefix("/commands/"))(**arguments)
        except ValidationError as invalid:
            problems = (f"{each['loc'][0]}: {each['msg']}" for each in invalid.errors())
            return web.Response(status=400, text="; ".join(problems))
        except LeverframeError as error:
            status = 428 if isinstance(error, UnconfirmedError) else 409
            return web.Response(
                status=status, body=masked.mask(str(error)).encode(errors="replace")
            )
        except Exception as error:  # noqa: BLE001 - the operator must learn where to look
            _log.exception("%s failed", request.path)
            if isinstance(error, sqlite3.Error):
                self._kernel.journal.examine(error)
            text = f"The kernel failed ({type(error).__name__}); see {self._kernel.home.log}."
            return web.Response(status=500, body=text.encode(errors="replace"))
        return web.Response(body=masked.masked_json(result), content_type="application/json")

    def _validating(self, name: str) -> Callable[..., Awaitable[Any]]:
        method = next((getattr(each, name) for each in self._controls if hasattr(each, name)), None)
        if name.startswith("_") or not inspect.iscoroutinefunction(method):
            raise LeverframeError(f"This kernel has no command `{name}`.")
        return validate_call(config=ConfigDict(strict=True))(method)

    async def _stream(
        self, request: web.BaseRequest, after: int, console: bool
    ) -> web.StreamResponse:
        """A subscriber is a cursor on the journal: a slow one falls behind and delays nobody."""
        journal, response = self._kernel.journal, web.StreamResponse()
        attached = self._kernel.holds.console() if console else contextlib.nullcontext()
        with attached, contextlib.suppress(ConnectionError):
            await response.prepare(request)
            while True:
                await journal.wait_past(after)
                page = journal.lines(after, _PAGE)
                after = page[-1][0] if page else journal.last_id
                await response.write("".join(f"{line}\n" for _, line in page).encode())
                await asyncio.sleep(_STREAM_PAUSE_S if len(page) < _PAGE else 0)
        return response
