"""Answering requests, and the grants that answers leave behind."""

import asyncio
from typing import Any

from leverframe.core.errors import LeverframeError
from leverframe.core.status import ApprovalStatus, GrantStatus
from leverframe_console import wording
from leverframe_console.actions.desk import Actions, Desk
from leverframe_console.dialogs.prompt import Prompt
from leverframe_console.dialogs.request import Reply, Request
from leverframe_console.feed import is_call

_CALLS_BEFORE = 3
_RECORDS_SEARCHED = 40


async def review_most_urgent(desk: Desk) -> None:
    if not desk.view.queue:
        raise LeverframeError("Nothing waits for you.")
    await review(desk, desk.view.queue[0])


async def review(desk: Desk, request: ApprovalStatus) -> None:
    """An answer goes back to the board and never on to the next request."""
    while (reply := await _show(desk, request)) == "next":
        queue = desk.view.queue
        if not queue:
            return
        place = queue.index(request) + 1 if request in queue else 0
        request = queue[place % len(queue)]
    if reply == "deny":
        await desk.send("deny", id=request["id"])
    elif reply == "message":
        await deny_with_message(desk, request)
    elif reply:
        await desk.send("approve", id=request["id"], scope=reply)


async def deny_with_message(desk: Desk, request: ApprovalStatus) -> None:
    view = desk.view
    text = f"{wording.opening(view.subject(request))}\nTell the agent why, or leave this empty."
    title = f"Deny request {request['id']} of {view.name(request['session'])}"
    if (message := await desk.ask(Prompt(view, title, text, "deny"))) is not None:
        await desk.send("deny", id=request["id"], message=message)


async def allow_retry(desk: Desk, record: Any) -> None:
    if not (record.get("call") and record["applied"] in ("ask", "skip", "deny")):
        raise LeverframeError("Select a tool call that was refused.")
    text = f"{wording.opening(record['subject'])}\n\n{record['by']}: {record['reason']}"
    if await desk.confirm("Allow this call once?", text, "Allow it once, if it is tried again"):
        await desk.send("allow_retry", decision=record["id"])


async def revoke(desk: Desk, grant: GrantStatus) -> None:
    await desk.send("revoke", id=grant["id"])


async def _show(desk: Desk, request: ApprovalStatus) -> Reply | None:
    detail, latest = await asyncio.gather(
        desk.source.call("detail", id=int(request["id"])),
        desk.source.call(
            "latest", limit=_RECORDS_SEARCHED, session=request["session"], kind="decision"
        ),
    )
    calls = [each for each in latest if is_call(each) and each["id"] < int(request["id"])]
    return await desk.ask(Request(desk.view, request, detail["event"], calls[-_CALLS_BEFORE:]))


ACTIONS: Actions = {
    "app.review": review_most_urgent,
    "approvals.open": review,
    "approvals.deny": deny_with_message,
    "decisions.retry": allow_retry,
    "grants.revoke": revoke,
}
