"""Field-level patches, merged by each field's strategy."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from leverframe.core.events import Event, ToolCall, ToolResult
from leverframe.core.hooks import Hook
from leverframe.core.phases import Merge
from leverframe.core.records import Change, Conflict
from leverframe.core.redaction import Redactor
from leverframe.core.tools import ToolShape
from leverframe.core.verdicts import SEVERITY


def redact(text: str, marks: Mapping[str, str]) -> str:
    """Replace each key of `marks` in one pass, longest first, leaving earlier marks whole."""
    return Redactor(marks)(text)


class Draft:
    """An event with the patches accepted so far."""

    def __init__(self, event: Event, shape: ToolShape) -> None:
        self.original = event
        self.event = event
        self.shape = shape
        self.authors: dict[str, Hook] = {}
        """The last hook to change each field; a table's key is `table.key`."""
        self.changes: list[Change] = []
        self.redactions: dict[str, str] = {}
        self.conflicts: list[Conflict] = []

    def apply(self, hook: Hook, patches: Mapping[str, Any]) -> list[str]:
        """Merge one hook's patches and return the names of the fields that they changed."""
        changed: list[str] = []
        values: dict[str, Any] = {}
        for name, patch in self._in_host_terms(patches).items():
            field = hook.phase.fields[name]
            if name == "redact":
                self.redactions = {**patch, **self.redactions}
                changed += ["redact"] if patch else []
            elif field.type is dict:
                table = dict(getattr(self.event, name))
                for key, item in patch.items():
                    if self._wins(hook, f"{name}.{key}", field.merge, table.get(key), item):
                        changed.append(f"{name}.{key}")
                        table[key] = item
                        if item is None:
                            del table[key]
                values[name] = table
            elif self._wins(hook, name, field.merge, old := getattr(self.event, name), patch):
                changed.append(name)
                values[name] = f"{old}\n{patch}" if field.merge is Merge.APPEND and old else patch
        if changed:
            self.authors |= dict.fromkeys(changed, hook)
            self.event = self._with(values)
            # A redaction is recorded as the change that it made to the text.
            for name in dict.fromkeys("text" if name == "redact" else name for name in changed):
                head, _, key = name.partition(".")
                value = getattr(self.event, head)
                self.changes.append(
                    Change(by=str(hook), field=name, value=value.get(key) if key else value)
                )
        return changed

    @property
    def concerns_host(self) -> bool:
        """Whether there is anything to apply. A result's sensitivity is only for other hooks."""
        if isinstance(self.event, ToolResult) and isinstance(self.original, ToolResult):
            in_its_file = bool(self.event.saved and self.redactions)
            return in_its_file or self.event.text != self.original.text
        return bool(self.authors)

    def problem(self) -> str | None:
        """How the patches broke the tool's schema, if they did."""
        if self.authors and isinstance(self.event, ToolCall) and self.original.tool:
            return self.shape.problem(self.original.tool, self.event)
        return None

    def _in_host_terms(self, patches: Mapping[str, Any]) -> Mapping[str, Any]:
        if "command" not in patches:
            return patches
        return {"args": {**patches.get("args", {}), self.shape.command: patches["command"]}}

    def _wins(self, hook: Hook, name: str, merge: Merge, old: Any, new: Any) -> bool:
        if new == old and type(new) is type(old):
            return False
        author = self.authors.get(name)
        if merge is Merge.DENY_REPLACE:
            reason = "the field is protected"
        elif merge is Merge.REPLACE_IF_EMPTY and author:
            reason = f"{author} replaced it first"
        elif merge is Merge.MAX_RISK_WINS and SEVERITY[new] < SEVERITY[old]:
            reason = f"it is already {old}"
        else:
            return True
        self.conflicts.append(
            Conflict(plugin=hook.plugin, hook=hook.name, field=name, reason=reason)
        )
        return False

    def _with(self, values: dict[str, Any]) -> Event:
        if isinstance(self.event, ToolCall):
            return self.shape.with_args(self.event, values["args"])
        if isinstance(self.event, ToolResult):
            # After every patch, so that no later hook can bring redacted text back.
            values["text"] = redact(values.get("text", self.event.text), self.redactions)
        return replace(self.event, **values)
