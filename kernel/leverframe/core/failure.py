"""What happens to an event when a hook gives no usable answer. It follows the hook's role."""

from leverframe.core.hooks import Hook
from leverframe.core.outcome import Outcome
from leverframe.core.phases import Policy
from leverframe.core.verdicts import Kind

FAILED_RULE = "hook-failed"


def failure_policy(hook: Hook) -> Policy:
    refusal = hook.phase.refusal
    guards = hook.effect == "gate" or (hook.effect == "transform" and hook.mandatory)
    if refusal is None or not guards or hook.fails_open:
        return "continue"
    if not hook.mandatory and "ask" in hook.phase.accepts:
        return "ask"
    return refusal


def fail(hook: Hook, cause: str, outcome: Outcome) -> Kind:
    """Apply the hook's failure policy, and return the verdict that stands in for its own."""
    policy = failure_policy(hook)
    if policy == "continue":
        return policy
    reason = (
        f"{hook} could not check this: {cause}. The user can look into it with "
        f"`leverframe status`, or go on without it: `leverframe disable --plugin {hook.plugin}`."
    )
    kind: Kind = "modify" if policy == "withhold" else policy
    outcome.take_from(hook, kind, reason, FAILED_RULE, "high")
    if policy == "withhold":
        notice = f"The tool ran, but Leverframe withheld its result. {reason}"
        outcome.draft.apply(hook, {"text": notice})
    return kind
