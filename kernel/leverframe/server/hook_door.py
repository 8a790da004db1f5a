"""The door for hosts: a loopback port behind a token, and a socket for the command client."""

import asyncio
import hmac
import logging

from aiohttp import web

from leverframe.client.door import HookDoor
from leverframe.core.errors import BadRequestError
from leverframe.engine.controls import INSTALLED
from leverframe.engine.intake import MAX_REQUEST_BYTES, answer
from leverframe.engine.kernel import Kernel
from leverframe.hosts.known import ADAPTERS

READ_TIMEOUT_S = 5
_log = logging.getLogger(__name__)


class HookHandler:
    def __init__(self, kernel: Kernel, door: HookDoor) -> None:
        self._kernel = kernel
        self._authorization = f"Bearer {door.token}".encode()
        self._names = {f"127.0.0.1:{door.port}", f"localhost:{door.port}"}

    async def over_tcp(self, request: web.BaseRequest) -> web.StreamResponse:
        headers = request.headers
        if "Origin" in headers or headers.get("Host") not in self._names:
            return web.Response(status=403, text="Leverframe takes no requests from browsers.")
        offered = headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(offered, self._authorization):
            return web.Response(status=401, text="Wrong token. Run `leverframe connect` again.")
        return await self.over_socket(request)

    async def over_socket(self, request: web.BaseRequest) -> web.StreamResponse:
        match request.method, request.path.split("/"):
            case "POST", ["", "leverframe", host, event] if host in ADAPTERS:
                pass
            case _:
                return web.Response(status=404, text="Hosts post to /leverframe/HOST/EVENT.")
        if request.headers.get("Leverframe-Installed", INSTALLED) != INSTALLED:
            return web.Response(status=426, text="Its kernel is older than the installed code.")
        hints = (hint.partition("=") for hint in request.headers.getall("Leverframe-Hint", ()))
        try:
            body = await _read(request)
            reply = await answer(self._kernel, host, body, {k: v for k, _, v in hints if v})
        except BadRequestError as error:
            return self._refuse(host, event, 400, f"it could not be judged: {error}")
        except Exception as error:  # noqa: BLE001 - a fault of ours must still refuse the call
            _log.exception("A %s event failed", host)
            cause = f"its kernel failed ({type(error).__name__}); see {self._kernel.home.log}"
            return self._refuse(host, event, 500, cause)
        return web.Response(body=reply, content_type="application/json")

    def _refuse(self, host: str, event: str, status: int, cause: str) -> web.Response:
        """In the host's own protocol where there is a way, so that the agent reads the cause."""
        self._kernel.recorder.alert(
            f"refused:{host}", f"A {host} event was refused because {cause}."
        )
        reason = f"Leverframe refused this because {cause}."
        if refusal := ADAPTERS[host].refusal(event, reason):
            return web.Response(body=refusal, content_type="application/json")
        return web.Response(status=status, text=reason)


async def _read(request: web.BaseRequest) -> bytes:
    size = request.content_length or 0
    if size <= MAX_REQUEST_BYTES and request.content.is_eof():
        return request.content.read_nowait()
    if size <= MAX_REQUEST_BYTES and request.headers.get("Expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0
    body = bytearray()
    try:
        async with asyncio.timeout(READ_TIMEOUT_S):
            while max(size, len(body)) <= MAX_REQUEST_BYTES:
                if not (chunk := await request.content.readany()):
                    return bytes(body)
                body += chunk
    except (web.RequestPayloadError, ConnectionError, TimeoutError):
        raise BadRequestError(f"the request is cut short after {len(body):,} bytes") from None
    raise BadRequestError(f"the request is too large (the limit is {MAX_REQUEST_BYTES >> 20} MiB)")
