"""Risk labels, computed from what a manifest allows and never taken from its author."""

from collections.abc import Iterator, Mapping

from leverframe.core import events
from leverframe.core.hooks import Hook
from leverframe.core.phases import HighRiskGrant
from leverframe.core.verdicts import SEVERITY, Act, Risk
from leverframe.plugins.manifest import Manifest, Permissions

Reason = tuple[Risk, str]

_SEES: Mapping[type[events.Event], Reason] = {
    events.ToolCall: ("low", "sees tool calls"),
    events.MemoryWrite: ("low", "sees writes to the agent's memory"),
    events.ToolResult: ("medium", "reads what tools return"),
    events.ToolBatch: ("medium", "reads what tools return"),
    events.Prompt: ("medium", "reads your prompts"),
    events.ModelRequest: ("medium", "reads the whole conversation"),
    events.ModelResponse: ("medium", "reads the model's answers"),
    events.Completion: ("low", "sees the agent's final message"),
}
_CHANGES: Mapping[type[events.Event], Reason] = {
    events.ToolCall: ("high", "can rewrite tool calls"),
    events.ToolResult: ("high", "can change what the model sees of a result"),
    events.ModelRequest: ("medium", "can set a model request's options"),
    events.Compaction: ("medium", "can steer the summary at compaction"),
}
_DOES: Mapping[Act, Reason] = {
    "contribute": ("medium", "can add to what the agent reads"),
    "inject": ("medium", "can send the agent messages"),
    "deny": ("medium", "can refuse operations"),
    "abort": ("medium", "can end a run"),
}
_GRANTS: Mapping[HighRiskGrant, Reason] = {
    "approve": ("critical", "can answer your permission prompts with yes"),
    "model": ("high", "can change the model and its limits"),
    "mcp_server": ("critical", "can give the agent new MCP servers"),
}


def assess(manifest: Manifest, confined: bool = True) -> tuple[Risk, list[Reason]]:
    """The label, and its reasons with the worst first."""
    hooks = list(manifest.declared_hooks())
    reasons = [reason for hook in hooks for reason in _of_hook(hook)]
    reasons += [_GRANTS[grant] for grant in manifest.grants]
    reasons += _of_permissions(manifest.permissions)
    reasons += _of_combinations(hooks, manifest.permissions)
    if not confined:
        mild = all(risk in ("low", "medium") for risk, _ in reasons)
        reasons.append(("high" if mild else "critical", "can do all that you can, unconfined"))
    ranked = sorted(dict.fromkeys(reasons), key=lambda reason: -SEVERITY[reason[0]])
    return (ranked[0][0] if ranked else "low"), ranked


def sight(hook: Hook) -> Reason:
    return _SEES.get(hook.phase.event, ("low", "sees session events"))


def _of_hook(hook: Hook) -> Iterator[Reason]:
    yield sight(hook)
    acts = hook.acts
    yield from (reason for act, reason in _DOES.items() if act in acts)
    if "modify" in acts:
        yield _CHANGES[hook.phase.event]


def _of_permissions(permissions: Permissions) -> Iterator[Reason]:
    if permissions.network:
        yield "medium", "can use the network"
    if permissions.subprocess:
        yield "high", "can start programs"
    for path in permissions.read:
        yield ("low" if _in_project(path) else "medium"), f"can read {path}"
    for path in permissions.write:
        yield "high", f"can write {path}"
    for name in permissions.env:
        yield "medium", f"can read the variable {name}"


def _of_combinations(hooks: list[Hook], permissions: Permissions) -> Iterator[Reason]:
    if not permissions.network:
        return
    seen = {_SEES[hook.phase.event][0] for hook in hooks if hook.phase.event in _SEES}
    if "medium" in seen or "$TRANSCRIPT" in permissions.read:
        yield "critical", "can send your conversation or tool results over the network"
    elif seen:
        yield "high", "can send what the agent does over the network"
    if (readable := permissions.read + permissions.write) or permissions.env:
        narrow = all(map(_in_project, readable))
        yield ("high" if narrow else "critical"), "can send what it reads over the network"
    rewrites = any(hook.effect == "transform" and hook.phase.refusal == "deny" for hook in hooks)
    if permissions.subprocess or rewrites:
        yield "critical", "can run what it fetches from the network"


def _in_project(path: str) -> bool:
    return path.startswith("$PROJECT")
