"""The manifest that is derived for a Claude Code plugin, and the hooks that it declares."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from pydantic import field_validator

from leverframe.config.document import unknown
from leverframe.core.events import Event, Notice, ToolResult
from leverframe.core.hooks import Hook, Tier
from leverframe.core.phases import PHASES
from leverframe.core.verdicts import Act, Verdict
from leverframe.plugins.claude import matching
from leverframe.plugins.claude.events import SLOTS, Slot
from leverframe.plugins.manifest import HookEntry, Manifest

CARRY_ALLOW = "carry_allow"
"""The hook that answers the permission prompt for a call that a PreToolUse handler allowed."""


class Handler(HookEntry):
    event: str
    matcher: str = ""
    condition: str = ""
    command: str = ""
    args: list[str] | None = None
    shell: Literal["sh", "bash"] = "sh"
    url: str = ""
    headers: dict[str, str] = {}
    header_variables: list[str] = []
    rewakes: bool = False

    def __str__(self) -> str:
        command = self.command if self.args is None else shlex.join([self.command, *self.args])
        when = " ".join(filter(None, (self.event, self.matcher, self.condition)))
        return f"{when}: {command or f'POST {self.url}'}"

    @field_validator("event")
    @classmethod
    def _is_known(cls, event: str) -> str:
        if event not in SLOTS:
            raise ValueError(unknown("event", event, SLOTS))
        return event

    @property
    def slot(self) -> Slot:
        return SLOTS[self.event]

    @property
    def refuses(self) -> bool:
        return self.effect != "observe" and bool({"deny", "skip"} & set(self.slot.acts))


@dataclass(frozen=True, kw_only=True, eq=False)
class HandlerHook(Hook):
    chooses_by_kind = False

    handler: Handler

    @property
    def acts(self) -> frozenset[Act]:
        if self.effect == "observe":
            return frozenset({"annotate", "inject"} if self.handler.slot.acts else {"annotate"})
        return frozenset({"annotate", *self.handler.slot.acts})

    def wants(self, event: Event) -> bool:
        """`if` waits for the call itself, since a patch can still change what it is tried on."""
        handler = self.handler
        if isinstance(event, ToolResult):
            fired = "PostToolUse" if event.ok else "PostToolUseFailure"
            if event.partial or fired != handler.event:
                return False
        shared_phase = self.phase.name in ("host.other", "run.end")
        if shared_phase and isinstance(event, Notice) and event.name != handler.event:
            return False
        if handler.condition and event.tool is None:
            return False
        field = handler.slot.match_on
        return not field or matching.matches(handler.matcher, matching.subject(event, field))

    def check(self, reply: object, event: Event) -> Verdict:
        """The kernel itself makes a handler's verdict, out of what `acts` allows."""
        assert isinstance(reply, Verdict)
        return reply


class HandlerManifest(Manifest):
    module: Literal[""] = ""
    hooks: Sequence[Handler] = []

    def declared_hooks(self, tier: Tier = "user", load_order: int = 0) -> Iterator[Hook]:
        carrier = None
        for plain in super().declared_hooks(tier, load_order):
            handler = self.hooks[plain.declared_order]
            values: dict[str, Any] = {
                each.name: getattr(plain, each.name) for each in fields(plain)
            }
            values["fails_open"] = not plain.mandatory
            hook = HandlerHook(**values, handler=handler)
            yield hook
            if handler.event == "PreToolUse" and hook.effect == "transform":
                yield replace(hook, effect="gate", second_look=True)
                carrier = plain
        if carrier and "approve" in self.grants:
            yield replace(
                carrier,
                name=CARRY_ALLOW,
                phase=PHASES["permission.request"],
                effect="gate",
                mandatory=False,
                fails_open=True,
                declared_order=len(self.hooks),
            )
