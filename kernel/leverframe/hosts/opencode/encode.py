"""From a ruling to the reply that carrier.mjs applies."""

from dataclasses import replace

from leverframe.core.arrival import Arrival
from leverframe.core.events import ModelRequest, ToolResult
from leverframe.core.ruling import Ruling
from leverframe.core.verdicts import REFUSALS
from leverframe.hosts.carrier import wire
from leverframe.hosts.carrier.requests import Layout
from leverframe.hosts.carrier.results import patched_result, patched_text
from leverframe.hosts.opencode.decode import shown_in
from leverframe.hosts.words import context_of, summary_guidance

_PARAMS = Layout(
    model="options.model",
    max_tokens="maxOutputTokens",
    options="options",
    metadata="options.metadata",
)
# The model is chosen before plugins are asked. This client lets an option overwrite it.
_TAKES_A_MODEL = "@ai-sdk/openai-compatible"


def reply_to(arrival: Arrival, ruling: Ruling) -> bytes:
    native = arrival.native
    match native["hook_event_name"], arrival.event, ruling.patched:
        case "session.created", _, _:
            return wire.reply(ruling, context="\n\n".join(context_of(ruling)))
        case _, ModelRequest() as original, ModelRequest() as patched:
            return _request(original, patched, ruling, native.get("npm"))
        case "permission.asked", _, _ if ruling.verdict in REFUSALS:
            return wire.reply(ruling, answer={"reply": "reject", "message": ruling.reason})
        case "permission.asked", _, _ if ruling.approved:
            return wire.reply(ruling, answer={"reply": "once"})
        case "tool.execute.after", _, ToolResult():
            result = native["result"]
            return wire.reply(ruling, result=patched_result(result, shown_in(result), ruling))
        case _, _, ToolResult():
            return wire.reply(ruling, text=patched_text(ruling))
        case "experimental.session.compacting", _, _:
            return wire.reply(ruling, guidance=summary_guidance(ruling))
        case "session.idle", _, _:
            return wire.reply(ruling, context="", turn="\n\n".join(ruling.context))
    return wire.reply(ruling)


def _request(
    original: ModelRequest, patched: ModelRequest, ruling: Ruling, client: object
) -> bytes:
    if patched.model != original.model and client != _TAKES_A_MODEL:
        notice = f"Leverframe: a plugin chose {patched.model}, but this provider's model is fixed."
        ruling = replace(ruling, notice=f"{ruling.notice}\n{notice}".strip())
        patched = replace(patched, model=original.model)
    model = patched.model if patched.model != original.model else None
    return wire.reply(ruling, settings=list(_PARAMS.settings(original, patched)), model=model)
