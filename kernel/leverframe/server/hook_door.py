"""The door for hosts: a loopback port behind a token, and a socket for the command client."""

import hmac
import logging
import os
from http import HTTPStatus

from leverframe.client.door import HookDoor
from leverframe.core.errors import BadRequestError
from leverframe.engine import code
from leverframe.engine.intake import answer
from leverframe.engine.kernel import Kernel
from leverframe.hosts.known import ADAPTERS
from leverframe.server.http import Request, Response

_log = logging.getLogger(__name__)


class HookHandler:
    def __init__(self, kernel: Kernel, door: HookDoor) -> None:
        self._kernel = kernel
        self._authorization = f"Bearer {door.token}".encode()
        self._names = {b"127.0.0.1:%d" % door.port, b"localhost:%d" % door.port}

    def guard_port(self, request: Request) -> Response | None:
        headers = request.headers
        if b"origin" in headers or headers.get(b"host") not in self._names:
            return Response(b"Leverframe takes no requests from browsers.", HTTPStatus.FORBIDDEN)
        if not hmac.compare_digest(headers.get(b"authorization", b""), self._authorization):
            text = b"Wrong token. Run `leverframe connect` again."
            return Response(text, HTTPStatus.UNAUTHORIZED)
        return None

    async def __call__(self, request: Request) -> Response:
        match request.method, request.path.split("/"):
            case b"POST", ["", "leverframe", host, event] if host in ADAPTERS:
                pass
            case _:
                return Response(b"Hosts post to /leverframe/HOST/EVENT.", HTTPStatus.NOT_FOUND)
        installed = request.headers.get(b"leverframe-installed")
        if installed and installed != code.installed().encode():
            text = b"Its kernel is older than the installed code."
            return Response(text, HTTPStatus.UPGRADE_REQUIRED)
        try:
            if request.problem:
                raise BadRequestError(request.problem)
            return Response(await answer(self._kernel, host, request.body, _hints(request)))
        except BadRequestError as error:
            cause = f"it could not be judged: {error}"
            return self._refuse(host, event, HTTPStatus.BAD_REQUEST, cause)
        except Exception as error:  # noqa: BLE001 - a fault of ours must still refuse the call
            _log.exception("A %s event failed", host)
            cause = f"its kernel failed ({type(error).__name__}); see {self._kernel.home.log}"
            return self._refuse(host, event, HTTPStatus.INTERNAL_SERVER_ERROR, cause)

    def _refuse(self, host: str, event: str, status: HTTPStatus, cause: str) -> Response:
        """In the host's own protocol where there is a way, so that the agent reads the cause."""
        self._kernel.recorder.alert(
            f"refused:{host}", f"A {host} event was refused because {cause}."
        )
        reason = f"Leverframe refused this because {cause}."
        if refusal := ADAPTERS[host].refusal(event, reason):
            return Response(refusal)
        return Response(reason.encode(errors="replace"), status)


def _hints(request: Request) -> dict[str, str]:
    if (lines := request.headers.get(b"leverframe-hint")) is None:
        return {}
    hints = (line.partition("=") for line in os.fsdecode(lines).split("\n"))
    return {name: value for name, _, value in hints if value}
