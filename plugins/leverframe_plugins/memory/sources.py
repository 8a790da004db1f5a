"""What has reached the agent in this session, and so may be behind what it wants to remember."""

from fnmatch import fnmatchcase
from typing import Literal, TypedDict

from leverframe import Context, PastCall, Prompt, ToolCall
from leverframe.shell import NETWORK_PROGRAMS, Shell, ShellError, may_use_network

Origin = Literal["prompt", "web", "mcp", "subagent"]

_MAX_KEPT = 10
_MAX_PROMPT = 2000
_ORIGINS: dict[str, Origin] = {"fetch": "web", "mcp": "mcp", "agent": "subagent"}


class Source(TypedDict):
    origin: Origin
    id: str
    """The host's id for the call, or the run that the prompt began."""
    text: str


def keep_prompt(prompt: Prompt, ctx: Context) -> None:
    # Masked before it is cut, since half a secret would no longer be recognised.
    text = ctx.secrets.mask(prompt.text)[:_MAX_PROMPT]
    _keep("prompts", Source(origin="prompt", id=ctx.run, text=text), ctx)


def keep_if_untrusted(call: ToolCall, ctx: Context) -> None:
    if source := _untrusted(call, ctx):
        _keep("untrusted", source, ctx)


def prompts(ctx: Context) -> list[Source]:
    return ctx.store.get("prompts", list) or []


def untrusted(ctx: Context) -> list[Source]:
    """It lasts for the session: a summary carries such content through a compaction."""
    # The history covers a plugin that was switched on late, and calls that are still running.
    recent = (_untrusted(call, ctx) for call in ctx.history if not call.refused)
    sources: list[Source] = [*(ctx.store.get("untrusted", list) or []), *filter(None, recent)]
    if ctx.agent:
        sources.append(Source(origin="subagent", id=ctx.agent, text="the writer itself"))
    return list({(each["id"], each["text"]): each for each in sources}.values())[-_MAX_KEPT:]


def _untrusted(call: ToolCall | PastCall, ctx: Context) -> Source | None:
    origin = _ORIGINS.get(call.kind)
    if call.kind == "shell" and _goes_online(call.subject, ctx):
        origin = "web"
    if not origin or any(fnmatchcase(call.name, name) for name in ctx.settings["trusted_tools"]):
        return None
    return Source(origin=origin, id=call.id, text=ctx.secrets.mask(call.subject)[:200])


def _goes_online(command: str, ctx: Context) -> bool:
    if not may_use_network(command):
        return False
    try:
        commands = Shell(home=ctx.home).commands(command, ctx.project)
    except ShellError:
        return True
    return any(each.program in NETWORK_PROGRAMS for each in commands)


def _keep(key: str, source: Source, ctx: Context) -> None:
    ctx.store.set(key, [*(ctx.store.get(key, list) or []), source][-_MAX_KEPT:])
