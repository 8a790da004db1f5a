"""What only Codex's transcript tells: exit statuses, what the model was shown, who is there."""

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from leverframe.core.values import strings
from leverframe.hosts.transcript import new_rows

_BACKLOG_BYTES = 4 << 20
_WANTED = (b'_call"', b'_call_output"', b'"exit_code"', b'"token_usage_record"', b'_window"')
_ATTENDED = ("cli", "vscode")


@dataclass
class Rollout:
    """One agent's transcript, as far as its latest model response."""

    offset: int = 0
    context_window: int = 0
    exit_codes: dict[str, int] = field(default_factory=dict)
    tools: dict[str, str] = field(default_factory=dict)
    """The name of each call that the model made itself. A script is one such call."""
    outputs: dict[str, str] = field(default_factory=dict)
    """What the model is given for each of those."""

    def follow(self, path: str) -> None:
        """A transcript that cannot be read only leaves these things unknown."""
        with contextlib.suppress(OSError, ValueError):
            self.offset = max(self.offset, os.stat(path).st_size - _BACKLOG_BYTES)
            for row in new_rows(Path(path), self, *_WANTED):
                self._note(row)

    def take_outputs(self) -> dict[str, tuple[str, str]]:
        """By id, each call's tool and output. The turn is then forgotten."""
        taken = {id: (self.tools.get(id, "tool"), text) for id, text in self.outputs.items()}
        self.tools, self.outputs, self.exit_codes = {}, {}, {}
        return taken

    def _note(self, row: object) -> None:
        match row:
            case {"type": "token_usage_record"}:
                self.outputs = {}
            case {"payload": {"model_context_window": int(window)}}:
                self.context_window = window
            case {"payload": {"item": {"id": str(id), "exit_code": int(code)}}}:
                self.exit_codes[id] = code
            case {"type": "response_item", "payload": {"call_id": str(id), "output": output}}:
                parts = output if isinstance(output, list) else [{"text": output}]
                texts = strings([part.get("text") for part in parts if isinstance(part, dict)])
                self.outputs[id] = "\n".join(texts)
            case {"type": "response_item", "payload": {"call_id": str(id), "name": str(name)}}:
                self.tools[id] = name


def presence(path: str) -> dict[str, str]:
    """The hint `interactive`, from the row that opens a transcript."""
    with contextlib.suppress(OSError, ValueError):
        match next(new_rows(Path(path), Rollout(), b""), None):
            case {"type": "session_meta", "payload": {"source": str(source)}}:
                return {"interactive": "yes" if source in _ATTENDED else "no"}
    return {}
