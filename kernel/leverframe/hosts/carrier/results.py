"""Results made of text and MCP-style content blocks: reading them, and applying a ruling."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from leverframe.core.events import ToolResult
from leverframe.core.redaction import Redactor
from leverframe.core.ruling import Ruling
from leverframe.core.values import map_strings
from leverframe.hosts.payload import medium
from leverframe.hosts.saved import scrub

_SHORTEST_TAIL = 8


def text_of(content: object) -> str:
    """What a model reads of a string or of a list of blocks."""
    if isinstance(content, str):
        return content
    blocks = content if isinstance(content, list | tuple) else ()
    return "\n".join(text for block in blocks for text in _words(block))


def media_of(*lists: object) -> tuple[Mapping[str, Any], ...]:
    blocks = (block for each in lists if isinstance(each, tuple) for block in each)
    return tuple(each for block in blocks for each in _medium(block))


def patched_text(ruling: Ruling) -> str | None:
    """The text that replaces a result's, if any. Its saved copy is redacted on the way."""
    if not isinstance(result := ruling.patched, ToolResult):
        return None
    if not (result.saved and ruling.redactions):
        return result.text
    scrub(Path(result.saved), Redactor(ruling.redactions))
    return _without_tails(result.text, ruling.redactions)


def patched_result(result: Mapping[str, Any], field: str, ruling: Ruling) -> Any:
    """The host's result with the ruling applied, or `None`. The model reads its `field`."""
    if (text := patched_text(ruling)) is None:
        return None
    patched = map_strings(result, Redactor(ruling.redactions)) if ruling.redactions else {**result}
    if text_of(patched.get(field)) != text:
        patched[field] = [{"type": "text", "text": text}] if field == "content" else text
        if "attachments" in patched:
            patched["attachments"] = []
    return patched


def _without_tails(text: str, redactions: Mapping[str, str]) -> str:
    """A host shows the end of long output, and its cut can leave the end of a secret in view."""
    for secret, mark in redactions.items():
        ending = secret[-_SHORTEST_TAIL:]
        if len(ending) == _SHORTEST_TAIL and (found := text.find(ending)) >= 0:
            start, end = text.rfind("\n", 0, found) + 1, found + len(ending)
            if secret.endswith(text[start:end]):
                text = text[:start] + mark.rstrip("\n") + text[end:]
    return text


def _words(block: object) -> Iterator[str]:
    match block:
        case {"type": "text", "text": str(text)} | {"resource": {"text": str(text)}}:
            yield text


def _medium(block: object) -> Iterator[Mapping[str, Any]]:
    match block:
        case (
            {"mimeType": str(kind), "data": str(data)}
            | {"resource": {"mimeType": str(kind), "blob": str(data)}}
            | {"mime": str(kind), "url": str(data)}
        ):
            yield medium(kind, data.rpartition(",")[2])
