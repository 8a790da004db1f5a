"""Standing answers from the operator. A grant lifts the named rules, for one target only."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from leverframe.core.events import ToolCall
from leverframe.core.outcome import Stance
from leverframe.core.values import encode, map_strings

Scope = Literal["retry", "session", "always"]


@dataclass(frozen=True, slots=True)
class Grant:
    id: str
    scope: Scope
    """`retry` lifts a refusal one time. The others lift asks: until the session ends or is
    resumed, or in the project for good."""
    rules: tuple[tuple[str, str], ...]
    """Each a plugin and one of its rules."""
    target: str
    subject: str
    session: str
    project: str
    time: float

    def reaches(self, session: str, project: str) -> bool:
        return self.project == project if self.scope == "always" else self.session == session

    def lifts(self, stance: Stance) -> bool:
        kinds = ("ask", "skip", "deny") if self.scope == "retry" else ("ask",)
        return stance.kind in kinds and (stance.by, stance.rule) in self.rules


def target_of(call: ToolCall, scope: Scope, mask: Callable[[str], str]) -> str:
    """What makes two calls the same for a grant. It is equal for a call and its journalled copy."""
    identity: object
    if call.command:
        identity = [call.cwd, mask(call.command)]
    elif call.paths and scope != "retry":
        identity = [call.kind, *map(mask, call.paths)]
    else:
        identity = [call.name, sorted(map_strings(call.args, mask, keys=True).items())]
    return hashlib.sha256(encode(identity)).hexdigest()
