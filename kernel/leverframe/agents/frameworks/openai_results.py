"""The outputs of the OpenAI Agents SDK's tools, as text for hooks and back."""

from dataclasses import replace
from typing import Any

import agents as sdk
from pydantic_core import to_json

from leverframe.agents.frameworks.run import Seen
from leverframe.agents.values import plain

_MEDIA_KEYS = {"image_url", "file_id", "file_data", "file_url"}


def read(output: object) -> Seen:
    """As the SDK shows it to the model."""
    if isinstance(output, sdk.ApplyPatchResult):
        return Seen(output.output, ok=output.status != "failed")
    if isinstance(output, sdk.ShellResult):
        streams = (text for each in output.output for text in (each.stdout, each.stderr))
        failed = any(each.exit_code or each.status == "timeout" for each in output.output)
        return Seen("\n".join(filter(None, streams)), ok=not failed)
    media = [plain(item) for item in _items(output) if _is_media(item)]
    rest = [item for item in _items(output) if not _is_media(item)]
    texts = [_words(item) for item in rest]
    if not media and (not rest or None in texts):
        return Seen(str(output))
    shown = (str(item) if text is None else text for item, text in zip(rest, texts, strict=True))
    return Seen("\n".join(shown), tuple(map(_medium, media)))


def read_json(output: object) -> Seen:
    """For a result that the SDK sends as JSON."""
    if isinstance(output, str) or any(map(_is_media, _items(output))):
        return read(output)
    return Seen(to_json(output, by_alias=True, fallback=str).decode())


def rewritten(output: object, text: str) -> object:
    if isinstance(output, sdk.ApplyPatchResult):
        return replace(output, output=text)
    media = [item for item in _items(output) if _is_media(item)]
    return [sdk.ToolOutputText(text=text), *media] if media else text


def _items(output: object) -> list[Any]:
    return list(output) if isinstance(output, list | tuple) else [output]


def _is_media(item: object) -> bool:
    if isinstance(item, dict):
        return item.get("type") in ("image", "file") and bool(item.keys() & _MEDIA_KEYS)
    return isinstance(item, sdk.ToolOutputImage | sdk.ToolOutputFileContent)


def _words(item: object) -> str | None:
    match item:
        case sdk.ToolOutputText(text=text) | {"type": "text", "text": str(text)}:
            return text
    return None


def _medium(item: Any) -> dict[str, Any]:
    data = item.get("file_data") or item.get("image_url") or ""
    return {"type": item["type"], "bytes": len(data.partition("base64,")[2]) * 3 // 4}
