"""A request for approval."""

from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import Any

from leverframe.core.records import Decision
from leverframe.core.status import ApprovalStatus
from leverframe.core.verdicts import Risk, highest
from leverframe_console import wording
from leverframe_console.pages.events import call_of, extent, warnings, whole_event
from leverframe_console.pages.layout import LABEL_WIDTH, Rows, field, quoted
from leverframe_console.text import fitted, plain, wrapped
from leverframe_console.view import View

_SHORT_ROWS = 12
_WANTS = {
    "shell": "run a shell command",
    "read": "read a file",
    "write": "write a file",
    "edit": "edit a file",
    "search": "search files",
    "fetch": "fetch from the network",
    "agent": "start a subagent",
}


def risk_of(request: ApprovalStatus) -> Risk:
    return highest(*(ask["risk"] for ask in request["asks"]))


def brief(view: View, request: ApprovalStatus, width: int) -> Rows:
    for ask in request["asks"]:
        yield from wrapped(width, (f"{ask['by']}: ", "bold"), ask["reason"])
    yield from quoted(width, view.subject(request))


def full(
    view: View,
    request: ApprovalStatus,
    event: Mapping[str, Any],
    earlier: Sequence[Decision],
    width: int,
) -> Rows:
    call = call_of(event)
    wants = _WANTS.get(call["kind"], f"use {call['name']}") if call else "go on"
    who = view.name(request["session"]) + (" (a subagent)" if request["agent"] else "")
    yield from wrapped(
        width,
        (who, "bold"),
        f" wants to {wants}.",
        ("  Risk: ", "dim"),
        wording.RISKS[risk_of(request)],
    )
    yield from warnings(width, event)
    rows = whole_event(width, event, view.path)
    opening = list(islice(rows, _SHORT_ROWS + 1))
    what = chain([plain()], opening, rows)
    why = chain([plain()], _grounds(view, request, event, width))
    # The reason must not be lost below a long call, nor a short call below the reason.
    yield from chain(what, why) if len(opening) <= _SHORT_ROWS else chain(why, what)
    if earlier and len(opening) > _SHORT_ROWS:
        yield plain()
    for index, decision in enumerate(earlier):
        label = fitted(plain(("" if index else "Before", "dim")), LABEL_WIDTH)
        word, style = wording.VERDICTS[decision["applied"]]
        line = plain((f"{wording.clock(decision['time'])} ", "dim"), (word[:2], style))
        yield fitted(label + line + plain(*view.labelled(decision)), width)


def _grounds(view: View, request: ApprovalStatus, event: Mapping[str, Any], width: int) -> Rows:
    for ask in request["asks"]:
        rule = f" ({ask['rule']})" if ask["rule"] else ""
        yield from field(
            width, "Asked by", (ask["by"], "bold"), (rule, "dim"), f": {ask['reason']}"
        )
    if call := call_of(event):
        tool = ", ".join(filter(None, (f"{request['host']} {call['name']}", extent(event))))
        yield from field(width, "In", view.path(call["cwd"]), (f"  {tool}", "dim"))
