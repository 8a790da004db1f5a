"""The door for the operator: commands, and the stream of records, on an owner-only socket."""

import asyncio
import contextlib
import functools
import inspect
import json
import logging
import sqlite3
from collections.abc import AsyncGenerator, Awaitable, Callable
from http import HTTPStatus
from typing import Any

from pydantic import ConfigDict, ValidationError, validate_call

from leverframe.core.errors import LeverframeError, UnconfirmedError
from leverframe.engine.controls import Controls
from leverframe.engine.import_controls import ImportControls
from leverframe.engine.kernel import Kernel
from leverframe.engine.mark_controls import MarkControls
from leverframe.engine.plugin_controls import PluginControls
from leverframe.server.http import Request, Response

_PAGE = 200
# A busy kernel then sends a few large writes a second, not one for each decision.
_STREAM_PAUSE_S = 0.03
_log = logging.getLogger(__name__)


class ControlHandler:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._controls = (
            Controls(kernel),
            PluginControls(kernel),
            MarkControls(kernel),
            ImportControls(kernel),
        )
        self._command = functools.cache(self._validating)

    async def __call__(self, request: Request) -> Response:
        try:
            if request.problem:
                raise LeverframeError(f"The kernel refused this because {request.problem}.")
            arguments = json.loads(request.body)
            if request.path == "/records":
                return Response(self._stream(int(arguments["after"]), arguments["console"]))
            result = await self._command(request.path.removeprefix("/commands/"))(**arguments)
            return Response(self._kernel.journal.detector.masked_json(result))
        except ValidationError as invalid:
            problems = (f"{each['loc'][0]}: {each['msg']}" for each in invalid.errors())
            return self._failure(HTTPStatus.BAD_REQUEST, "; ".join(problems))
        except UnconfirmedError as error:
            return self._failure(HTTPStatus.PRECONDITION_REQUIRED, str(error))
        except LeverframeError as error:
            return self._failure(HTTPStatus.CONFLICT, str(error))
        except Exception as error:  # noqa: BLE001 - the operator must learn where to look
            _log.exception("%s failed", request.path)
            if isinstance(error, sqlite3.Error):
                self._kernel.journal.examine(error)
            text = f"The kernel failed ({type(error).__name__}); see {self._kernel.home.log}."
            return self._failure(HTTPStatus.INTERNAL_SERVER_ERROR, text)

    def _failure(self, status: HTTPStatus, text: str) -> Response:
        return Response(self._kernel.journal.detector.mask(text).encode(errors="replace"), status)

    def _validating(self, name: str) -> Callable[..., Awaitable[Any]]:
        method = next((getattr(each, name) for each in self._controls if hasattr(each, name)), None)
        if name.startswith("_") or not inspect.iscoroutinefunction(method):
            raise LeverframeError(f"This kernel has no command `{name}`.")
        return validate_call(config=ConfigDict(strict=True))(method)

    async def _stream(self, after: int, console: bool) -> AsyncGenerator[bytes, None]:
        """A subscriber is a cursor on the journal: a slow one falls behind and delays nobody."""
        journal = self._kernel.journal
        with self._kernel.holds.console() if console else contextlib.nullcontext():
            yield b""
            while True:
                await journal.wait_past(after)
                page = journal.lines(after, _PAGE)
                after = page[-1][0] if page else journal.last_id
                yield "".join(f"{line}\n" for _, line in page).encode()
                await asyncio.sleep(_STREAM_PAUSE_S if len(page) < _PAGE else 0)
