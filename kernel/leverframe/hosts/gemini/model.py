"""Gemini CLI's model events. A request also shows what has happened since the one before."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from leverframe.core import events
from leverframe.core.arrival import Arrival
from leverframe.core.usage import Tally, band_of
from leverframe.core.values import FrozenDict, strings
from leverframe.hosts.gemini.conversation import MAIN, Agent, Conversation
from leverframe.hosts.gemini.events import BATCH, COMPACTED, DELEGATED, UNANSWERED
from leverframe.hosts.payload import count, optional, rest_of
from leverframe.hosts.profile import HostEvent
from leverframe.hosts.turns import implied_by

_CONTEXT_WINDOW = 1 << 20
_SUMMARY = "<state_snapshot>"


def request_in(payload: Mapping[str, Any]) -> events.ModelRequest:
    request = optional(payload, "llm_request", FrozenDict())
    config = optional(request, "config", FrozenDict())
    return events.ModelRequest(
        model=optional(request, "model", ""),
        temperature=config.get("temperature"),
        max_tokens=config.get("maxOutputTokens"),
        messages=optional(request, "messages", ()),
        options=rest_of(config, ("temperature", "maxOutputTokens")),
    )


def as_request(arrival: Arrival, conversation: Conversation) -> Arrival:
    request = request_in(arrival.native)
    delegation = conversation.delegation(_message(request, 0))
    arrival = replace(arrival, agent=delegation.call.id if delegation else MAIN)
    agent = conversation.agent(arrival.agent)
    past = list(_since_last_request(agent, request))
    if delegation and not agent.requests:
        past.append((DELEGATED, events.Start(source=str(delegation.call.args.get("agent_name")))))
    agent.requests += 1
    return replace(arrival, implied=tuple(implied_by(arrival, *each) for each in past))


def as_response(arrival: Arrival, conversation: Conversation) -> Arrival:
    """One arrives for each streamed chunk, and the last says why the model has finished."""
    delegation = conversation.delegation(_message(request_in(arrival.native), 0))
    conversation.speaker = delegation.call.id if delegation else MAIN
    agent = conversation.agent(conversation.speaker)
    response = optional(arrival.native, "llm_response", FrozenDict())
    agent.used = optional(response, "usageMetadata", FrozenDict()) or agent.used
    chunks = [*(agent.answer or ()), optional(response, "text", "")]
    match response.get("candidates"):
        case [{"finishReason": str(reason)}, *_]:
            agent.answer = None
        case _:
            agent.answer = None if agent.answer is None else chunks
            return replace(arrival, is_fragment=True)
    model = agent.model or request_in(arrival.native).model
    used, agent.used = agent.used, {}
    usage = {"model": model, "context_tokens": count(used, "totalTokenCount")}
    usage |= {"context_window": _CONTEXT_WINDOW} if model.startswith("gemini") else {}
    error = "" if reason in ("STOP", "MAX_TOKENS") else reason
    return replace(
        arrival,
        event=events.ModelResponse(text="".join(chunks), error=error),
        agent=conversation.speaker,
        usage={} if delegation else usage,
        tallies=(_tally(model, used),),
    )


def unanswered(agent: Agent) -> Iterator[tuple[HostEvent, events.Event]]:
    """A request that fails raises no event."""
    if agent.answer is not None:
        agent.answer = None
        yield UNANSWERED, events.ModelResponse(error="The request got no complete answer.")


def _since_last_request(
    agent: Agent, request: events.ModelRequest
) -> Iterator[tuple[HostEvent, events.Event]]:
    yield from unanswered(agent)
    if results := agent.end({}):
        yield BATCH, events.ToolBatch(results=tuple(results))
    # PreCompress fires before every request, so the sign of a compaction is a new summary.
    opening = "".join(_message(request, index) for index in (0, 1))
    summary = opening.partition(_SUMMARY)[2].partition("</state_snapshot>")[0]
    if summary and agent.summary not in (None, hash(summary)):
        yield COMPACTED, events.Compaction(summary=summary)
    agent.summary = hash(summary)


def _message(request: events.ModelRequest, index: int) -> str:
    """Its text, if it is in the user's role."""
    match request.messages[index : index + 1]:
        case [{"role": "user", "content": content}]:
            return "".join(strings(content))
    return ""


def _tally(model: str, used: Mapping[str, Any]) -> Tally:
    size = count(used, "promptTokenCount") + count(used, "toolUsePromptTokenCount")
    cached = count(used, "cachedContentTokenCount")
    return Tally(
        model,
        band_of(size),
        input_tokens=max(size - cached, 0),
        output_tokens=count(used, "candidatesTokenCount") + count(used, "thoughtsTokenCount"),
        cache_read_tokens=cached,
    )
