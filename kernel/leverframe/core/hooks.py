"""What a hook declares, what that allows it, and its place in the chain."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, get_args

from leverframe.core.errors import BadReplyError
from leverframe.core.events import Event, ToolKind
from leverframe.core.phases import HighRiskGrant, Phase
from leverframe.core.values import encode
from leverframe.core.verdicts import SEVERITY, Act, Verdict

Effect = Literal["observe", "contribute", "transform", "gate"]
Tier = Literal["bundled", "user"]

MAX_NOTES_BYTES = 64 << 10
EFFECT_ACTS: Mapping[Effect, frozenset[Act]] = {
    "observe": frozenset({"annotate"}),
    "contribute": frozenset({"annotate", "contribute", "inject"}),
    "transform": frozenset({"annotate", "contribute", "inject", "modify"}),
    "gate": frozenset(
        {"annotate", "contribute", "inject", "approve", "ask", "skip", "deny", "abort"}
    ),
}
_ORDER_REASONS = (
    "gates run last",
    "its priority is higher",
    "its tier comes first",
    "its plugin was loaded first",
    "it is declared first",
)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Hook:
    """One function of a plugin in one phase."""

    chooses_by_kind: ClassVar[bool] = True
    """Whether `wants` looks at nothing but the kind of tool, so that its answer can be kept."""

    plugin: str
    name: str
    phase: Phase
    effect: Effect
    timeout_ms: int
    version: str = ""
    tools: frozenset[ToolKind] = frozenset()
    priority: int = 0
    mandatory: bool = False
    pure: bool = False
    sample: float = 1.0
    grants: frozenset[HighRiskGrant] = frozenset()
    tier: Tier = "user"
    load_order: int = 0
    declared_order: int = 0
    fails_open: bool = False
    """Its failure holds nothing up, even if it is a gate. Claude Code's handlers are like that."""
    second_look: bool = False
    """A gate that runs only if the event was patched after its namesake had judged it."""

    def __str__(self) -> str:
        return f"{self.plugin}/{self.name}"

    @property
    def order(self) -> tuple[int, ...]:
        """Sorts the hooks of one phase."""
        return (
            self.effect == "gate",
            -self.priority,
            get_args(Tier).index(self.tier),
            self.load_order,
            self.declared_order,
        )

    @property
    def acts(self) -> frozenset[Act]:
        """All that its verdicts may do."""
        return self.phase.accepts & EFFECT_ACTS[self.effect]

    def why_before(self, later: "Hook") -> str:
        differences = zip(self.order, later.order, _ORDER_REASONS, strict=True)
        return next(reason for mine, theirs, reason in differences if mine != theirs)

    def wants(self, event: Event) -> bool:
        return not self.tools or event.tool is None or event.tool.kind in self.tools

    def check(self, reply: object, event: Event) -> Verdict:
        """The reply as a verdict. Raises `BadReplyError` if it goes beyond the manifest."""
        if not isinstance(reply, Verdict):
            raise BadReplyError(f"it returned a {type(reply).__name__}, not a verdict or None")
        for act in reply.acts:
            if act not in self.phase.accepts:
                raise BadReplyError(f"{self.phase.name} does not accept {act}")
            if act not in EFFECT_ACTS[self.effect]:
                raise BadReplyError(f"a hook whose effect is {self.effect} may not {act}")
        if reply.notes and len(encode(reply.notes)) > MAX_NOTES_BYTES:
            raise BadReplyError("its annotation is over 64 kB; keep it with ctx.artifact()")
        if "command" in reply.patches and not (event.tool and event.tool.kind == "shell"):
            raise BadReplyError("only a shell call has a `command` to patch")
        if reply.approves:
            self._require("approve")
        for contribution in reply.contributions:
            if contribution.kind not in self.phase.offers:
                raise BadReplyError(f"{self.phase.name} takes no {contribution.kind}")
            if contribution.kind == "mcp_server":
                self._require("mcp_server")
        for name, value in reply.patches.items():
            self._check_patch(name, value)
        return reply

    def _check_patch(self, name: str, value: Any) -> None:
        field = self.phase.fields.get(name)
        if field is None:
            raise BadReplyError(f"{self.phase.name} has no field `{name}` to patch")
        if not issubclass(type(value), field.type):
            raise BadReplyError(f"`{name}` cannot be a {type(value).__name__}")
        if name == "sensitivity" and value not in SEVERITY:
            raise BadReplyError(f"`sensitivity` must be one of {', '.join(SEVERITY)}")
        if name == "redact" and not all(text and isinstance(value[text], str) for text in value):
            raise BadReplyError("`redact` maps each text to the mark that replaces it")
        # Providers lay options over the request, so one could stand in for a guarded field.
        if name == "options" and (guarded := value.keys() & self.phase.fields.keys()):
            raise BadReplyError(f"`{min(guarded)}` is a field of the request, not an option")
        if field.grant:
            self._require(field.grant)

    def _require(self, grant: HighRiskGrant) -> None:
        if grant not in self.grants:
            raise BadReplyError(f"its manifest lacks the `{grant}` grant")
