"""Runs an installed plugin's Python hooks in its workers."""

from typing import Any, get_args

from leverframe.core.chain import Call
from leverframe.core.errors import BadReplyError
from leverframe.core.values import freeze
from leverframe.core.verdicts import Contribution, Kind, Message, Verdict
from leverframe.runners.crew import Crew
from leverframe.runners.runner import Lease


class ConfinedRunner:
    def __init__(self, crew: Crew) -> None:
        self.crew = crew

    async def call(self, call: Call, lease: Lease) -> object:
        request, observing = ("hook", call.hook.name, call.event), call.hook.effect == "observe"
        answer = await self.crew.request(request, lease, call.timeout_ms, observing)
        return _verdict(answer) if isinstance(answer, dict) else answer

    def close(self) -> None:
        self.crew.close()


def _verdict(fields: dict[str, Any]) -> Verdict | BadReplyError:
    """Built anew, since a worker can send anything."""
    try:
        offered = (
            each | {"details": freeze({**each["details"]})} for each in fields["contributions"]
        )
        parts: dict[str, Any] = {
            "messages": tuple(Message(**each) for each in fields["messages"]),
            "contributions": tuple(Contribution(**each) for each in offered),
            "patches": {**fields["patches"]},
            "notes": {**fields["notes"]},
            "approves": fields["approves"] is True,
        }
        if fields["kind"] in get_args(Kind):
            return Verdict(**fields | parts)
    except (KeyError, TypeError, ValueError):
        pass
    return BadReplyError("its worker sent something that is not a verdict")
