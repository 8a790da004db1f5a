"""The messages of a graph's state and of its tools' outputs, as text for hooks and back."""

from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage, convert_to_messages
from langgraph.types import Command

from leverframe.agents.frameworks.run import Seen
from leverframe.agents.values import text_of

_MOVED = "(This is part of the tool's result.)"


def in_state(state: object, key: str) -> list[BaseMessage]:
    found = state.get(key) if isinstance(state, dict) else getattr(state, key, state)
    listed = found if isinstance(found, list | tuple) else ()
    return [each for each in listed if isinstance(each, BaseMessage)]


def added_by(output: object, id: str | None, state: object, key: str) -> list[BaseMessage]:
    """What a tool has to say to the model, with the answer to call `id` first.

    A `Command` may hold more than that answer, and a handoff's holds the whole conversation.
    """
    if isinstance(output, ToolMessage):
        return [output]
    known = {each.id for each in in_state(state, key) if each.id}
    found = _messages_in(output, key)
    new = (each for each in found if each.id not in known and each.type not in ("ai", "remove"))
    return sorted(new, key=lambda each: getattr(each, "tool_call_id", "") != id)


def _messages_in(value: object, key: str) -> Iterator[BaseMessage]:
    if isinstance(value, BaseMessage):
        yield value
    elif isinstance(value, Command):
        # Any tuples and dicts become the messages that they stand for, which can be changed.
        update = value.update
        if isinstance(update, list):
            update[:] = convert_to_messages(update)
        elif isinstance(update, dict) and isinstance(update.get(key), list):
            update[key] = convert_to_messages(update[key])
        yield from _messages_in(getattr(update, key, update), key)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _messages_in(item, key)


def read(messages: Sequence[BaseMessage]) -> Seen:
    media = (
        {"type": each.get("mime_type", each["type"]), "bytes": len(each.get("base64", "")) * 3 // 4}
        for message in messages
        for each in filter(_is_media, _blocks(message))
    )
    failed = any(getattr(each, "status", "") == "error" for each in messages[:1])
    return Seen("\n\n".join(map(_text, messages)), tuple(media), not failed)


def rewrite(messages: Sequence[BaseMessage], text: str) -> None:
    """Hooks were shown one text, so the first message takes all of it."""
    for index, message in enumerate(messages):
        words, media = _MOVED if index else text, [*filter(_is_media, _blocks(message))]
        message.content = [{"type": "text", "text": words}, *media] if media else words


def add_note(message: BaseMessage, note: str) -> None:
    rewrite([message], f"{_text(message)}\n\n{note}")


def _blocks(message: BaseMessage) -> list[Any]:
    return [message.content] if isinstance(message.content, str) else message.content


def _is_media(block: object) -> bool:
    match block:
        case {"text": _} | {"content": _} | {"source": {"type": "text" | "content"}}:
            return False
        case {"type": "image" | "image_url" | "audio" | "video" | "file" | "document"}:
            return True
    return False


def _text(message: BaseMessage) -> str:
    return "\n".join(_words(block) for block in _blocks(message) if not _is_media(block))


def _words(block: object) -> str:
    match block:
        case {"type": "text", "text": str(text)}:
            return text
    return text_of(block)
