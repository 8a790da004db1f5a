"""The one mechanism behind every guard: two inclusive levels, each of which speaks once."""

from typing import NamedTuple

from leverframe import Context

_PRESET_WINDOW = 128_000
_NAMES = ("default", "strict", "relaxed")
_PRESETS = {
    "turns_warn": (20, 10, 50),
    "turns_force": (30, 15, 80),
    "context_warn": (40_000, 25_000, 80_000),
    "context_force": (70_000, 40_000, 120_000),
    "tool_calls_warn": (60, 30, 150),
    "tool_calls_force": (100, 50, 250),
    "same_tool": (4, 3, 6),
    "same_call": (4, 3, 6),
}


class Guard(NamedTuple):
    rule: str
    settings: tuple[str, ...]
    """Those that hold its levels: the warning, then the force level if it has one."""
    messages: tuple[str, ...]


class Trip(NamedTuple):
    rule: str
    text: str
    forces: bool


_FINISH = "Stop using tools now, and give your final answer: what is done, and what is not."
TURNS = Guard(
    "turns",
    ("turns_warn", "turns_force"),
    (
        "You have taken {value} turns. Start nothing new, and work towards finishing.",
        "You have taken {value} turns, which is the limit. " + _FINISH,
    ),
)
CONTEXT = Guard(
    "context",
    ("context_warn", "context_force"),
    (
        "Your context holds about {value:,} tokens. Read only what you need, and be brief.",
        "Your context holds about {value:,} tokens, which is the limit. " + _FINISH,
    ),
)
TOOL_CALLS = Guard(
    "tool-calls",
    ("tool_calls_warn", "tool_calls_force"),
    (
        "You have made {value} tool calls. Make only those that you need in order to finish.",
        "You have made {value} tool calls, which is the limit. " + _FINISH,
    ),
)
SAME_TOOL = Guard(
    "same-tool",
    ("same_tool",),
    ("You have used {about} {value} turns running. If it is getting nowhere, try another way.",),
)
SAME_CALL = Guard(
    "same-call",
    ("same_call",),
    (
        "You are in a loop: you have repeated the same {about} call {value} times, with the same "
        "result. Change your approach, or say what is in your way.",
    ),
)


def threshold(setting: str, ctx: Context) -> int:
    """0 is never."""
    settings = ctx.settings
    if settings[setting] is not None:
        return int(settings[setting])
    preset = _PRESETS[setting][_NAMES.index(settings["preset"])]
    if setting in CONTEXT.settings:
        return preset * max(ctx.usage.context_window, _PRESET_WINDOW) // _PRESET_WINDOW
    return preset


def check(guard: Guard, value: int, ctx: Context, about: str = "", case: str = "") -> Trip | None:
    """The highest level reached, unless this agent has heard it or a higher one for this case."""
    for level in range(len(guard.settings), 0, -1):
        if 0 < threshold(guard.settings[level - 1], ctx) <= value:
            latch = _latch(guard, ctx, case)
            if ctx.store.count(latch) >= level:
                return None
            ctx.store.set(latch, level)
            text = guard.messages[level - 1].format(value=value, about=about)
            return Trip(guard.rule, text, forces=level == 2)
    return None


def next_threshold(guard: Guard, ctx: Context) -> int:
    """The lowest that has yet to speak, or 0."""
    unheard = guard.settings[ctx.store.count(_latch(guard, ctx)) :]
    return min(filter(None, (threshold(setting, ctx) for setting in unheard)), default=0)


def rearm(guard: Guard, ctx: Context) -> None:
    ctx.store.set(_latch(guard, ctx), None)


def _latch(guard: Guard, ctx: Context, case: str = "") -> str:
    return f"heard:{guard.rule}:{ctx.agent}:{case}"
