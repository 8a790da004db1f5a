"""From what the hooks asked for to what this host is told, in words for the agent."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from leverframe.core.events import Event, ToolCall
from leverframe.core.outcome import KERNEL, NO_OBJECTION, OPERATOR, Outcome, Stance
from leverframe.core.values import encode
from leverframe.core.verdicts import REFUSALS, STOPS, Act, Contribution, Kind

# Where a host cannot carry a verdict out, the first of these that it can.
_NEAREST_SAFE: Mapping[Kind, tuple[Kind, ...]] = {
    "abort": ("abort", "deny", "skip"),
    "deny": ("deny", "skip", "abort"),
    "skip": ("skip", "deny", "abort"),
    "ask": ("ask", "deny", "skip", "abort"),
}
_WORDING: Mapping[Kind, str] = {
    "ask": "{who} asks for a person's approval: {reason}",
    "skip": "{who} skipped this, so nothing ran: {reason}",
    "deny": "{who} refused this: {reason}",
    "abort": "{who} ended this run: {reason}",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Ruling:
    """What an adapter turns into its host's reply. The host can do everything in it."""

    verdict: Kind = "continue"
    reason: str = ""
    """For the agent, when the verdict stops something."""
    patched: Event | None = None
    redactions: Mapping[str, str] = field(default_factory=dict)
    context: tuple[str, ...] = ()
    """For the agent, each labelled with its author. An injected message comes first."""
    offers: tuple[Contribution, ...] = ()
    """Contributions other than context."""
    approved: bool = False
    notice: str = ""
    """For the user."""
    unapplied: tuple[Act, ...] = ()


GO_ON = Ruling()


def rule(stance: Stance, outcome: Outcome, can: frozenset[Act], session: str) -> Ruling:
    """`stance` is the outcome's lead, or what a person or the kernel put in its place."""
    has_news = outcome.draft.authors or outcome.contributions or outcome.delivered
    if stance is NO_OBJECTION and not (has_news or outcome.approved):
        return GO_ON
    patched = outcome.event if outcome.draft.concerns_host else None
    unapplied: list[Act] = []
    if patched and "modify" not in can:
        unapplied.append("modify")
        # The gates judged the patched call, so the original must not run in its place.
        if isinstance(patched, ToolCall) and stance.kind not in REFUSALS:
            stance = Stance("deny", KERNEL, "A plugin rewrote it, which this host cannot apply.")
        patched = None

    verdict: Kind = "modify" if patched else "inject" if outcome.delivered else "continue"
    if stance.kind in STOPS:
        verdict = next((kind for kind in _NEAREST_SAFE[stance.kind] if kind in can), verdict)
        if verdict != stance.kind:
            unapplied.append(stance.kind)
    if verdict in REFUSALS and isinstance(patched, ToolCall):
        patched = None

    contributions = outcome.contributions
    if contributions and "contribute" not in can:
        unapplied.append("contribute")
        contributions = []
    context = [label(by, each.text) for by, each in contributions if each.kind == "context"]
    if isinstance(patched, ToolCall):
        context.insert(0, _rewrite_notice(patched, outcome))
    if outcome.delivered:
        context.insert(0, label(outcome.delivered.by, outcome.delivered.text))
    return Ruling(
        verdict=verdict,
        reason=_explain(stance, verdict, session) if verdict in STOPS else "",
        patched=patched,
        redactions=outcome.draft.redactions,
        context=tuple(context),
        offers=tuple(each for _, each in contributions if each.kind != "context"),
        approved=outcome.approved and "approve" in can and outcome.lead is NO_OBJECTION,
        unapplied=tuple(unapplied),
    )


def for_the_user(outcome: Outcome) -> list[str]:
    """What hooks noted as `tell_user`."""
    return [
        label(run["plugin"], str(text))
        for run in outcome.runs
        if "notes" in run and not run.get("shadow") and (text := run["notes"].get("tell_user"))
    ]


def label(author: str, text: str) -> str:
    return f"[Leverframe: {author}] {text}"


def _explain(stance: Stance, applied: Kind, session: str) -> str:
    source = ", ".join(filter(None, (stance.by, stance.rule and f"rule {stance.rule}")))
    who = "Leverframe" if stance.by == KERNEL else f"Leverframe ({source})"
    if stance.kind == "ask" and applied != "ask":
        return (
            f"{who} refused this because it needs a person's approval and none was given: "
            f"{stance.reason} The user can open the console with `leverframe` to approve a retry."
        )
    text = _WORDING[stance.kind].format(who=who, reason=stance.reason)
    if stance.kind == "abort" and stance.by == OPERATOR:
        return f"{text} The user can release it with `leverframe resume {session}`."
    return f"{text} A new prompt from the user releases it." if stance.kind == "abort" else text


def _rewrite_notice(call: ToolCall, outcome: Outcome) -> str:
    authors = outcome.draft.authors
    keys = [name.removeprefix("args.") for name in authors]
    changes = encode({key: call.args.get(key) for key in keys}).decode()
    shown = changes if len(changes) <= 2000 else ", ".join(keys)
    plugins = ", ".join(dict.fromkeys(hook.plugin for hook in authors.values()))
    return label(plugins, f"This call's arguments were changed before it ran: {shown}")
