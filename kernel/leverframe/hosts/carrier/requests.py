"""Where a patch to a model request goes in a host's own request."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from leverframe.core.events import ModelRequest

# `options` needs no grant, so it must not reach what does, or what no hook may replace.
_RESERVED = frozenset(
    {
        *("model", "modelid", "temperature", "maxtokens", "maxoutputtokens", "maxcompletiontokens"),
        *("messages", "input", "contents", "context", "prompt", "tools", "toolconfig"),
        *("system", "systeminstruction", "instructions", "previousresponseid", "conversation"),
        *("config", "options", "inferenceconfig", "generationconfig", "models", "httpoptions"),
    }
)


@dataclass(frozen=True)
class Layout:
    """Each is a dotted path. Of several, the one that the request already has is used."""

    model: str = "model"
    temperature: str = "temperature"
    max_tokens: str = "max_tokens"
    options: str = ""
    metadata: str = "metadata"

    def settings(self, original: ModelRequest, patched: ModelRequest) -> Iterator[dict[str, Any]]:
        """What changed, for settings.mjs to apply."""
        for name in ("model", "temperature", "max_tokens"):
            if (value := getattr(patched, name)) != getattr(original, name):
                paths = [path.split(".") for path in getattr(self, name).split()]
                yield {"paths": paths, "value": value}
        for key, value in patched.options.items():
            if key.replace("_", "").lower() not in _RESERVED:
                yield {"paths": [[*filter(None, self.options.split(".")), key]], "value": value}
        for key, value in patched.metadata.items():
            yield {"paths": [[*self.metadata.split("."), key]], "value": value}
