"""An agent that leans on one tool, or goes round the same calls."""

import zlib
from collections.abc import Iterator

from leverframe import Context, ToolBatch, ToolCall
from leverframe.shell import Command, Shell, ShellError

from .levels import SAME_CALL, SAME_TOOL, Trip, check, threshold

_LONGEST_CYCLE = 3
# These set the scene for the program that a command is about.
_INCIDENTAL = frozenset(
    {"cd", "pushd", "export", "set", "source", ".", "sleep", "echo", "printf", "true", "<"}
)


def repeats_in(batch: ToolBatch, ctx: Context) -> Iterator[Trip]:
    tools = dict.fromkeys(_tool(result.call, ctx) for result in batch.results)
    key = f"recent:{ctx.agent}"
    recent = ctx.store.get(key, dict) or {"streaks": {}, "turns": []}
    streaks = {tool: recent["streaks"].get(tool, 0) + 1 for tool in tools}
    kept = _LONGEST_CYCLE * threshold("same_call", ctx)
    turns = [*recent["turns"], _fingerprint(batch)][-kept:] if kept else []
    ctx.store.set(key, {"streaks": streaks, "turns": turns})

    times, cycle = _repeats(turns)
    loop = check(SAME_CALL, times, ctx, " and ".join(tools), str(sorted(cycle)))
    hints = [check(SAME_TOOL, streak, ctx, tool, tool) for tool, streak in streaks.items()]
    # A loop says all that the hints would.
    return filter(None, [loop] if loop else hints)


def _tool(call: ToolCall, ctx: Context) -> str:
    """For the shell, the program that the command is about."""
    if not call.command:
        return call.name[:100]
    try:
        commands = Shell(home=ctx.home).commands(call.command, call.cwd)
    except ShellError:
        return call.name
    programs = [each.program for each in commands if _is_program(each)]
    main = next((name for name in programs if name not in _INCIDENTAL), None)
    return f"`{(main or next(reversed(programs), call.name))[:100]}`"


def _is_program(command: Command) -> bool:
    """Not a wrapper such as `sudo` or `uv run`, nor whatever an unread script holds."""
    stands_aside = command.wraps and not command.script and command.program != "find"
    return not stands_aside and bool(command.argv) and command.argv[0].known


def _fingerprint(batch: ToolBatch) -> int:
    total = 0
    for result in batch.results:
        call = result.call
        # A model words a command's description anew each time.
        text = f"{call.name} {call.command or call.args} {result.text}"
        total += zlib.crc32(text.encode(errors="replace"))
    return total


def _repeats(turns: list[int]) -> tuple[int, list[int]]:
    """The cycle of turns that has just come round most often, and how often."""
    best: tuple[int, list[int]] = 0, []
    for length in range(1, min(_LONGEST_CYCLE, len(turns)) + 1):
        cycle, times = turns[-length:], 1
        while turns[-(times + 1) * length : -times * length] == cycle:
            times += 1
        if times > best[0]:
            best = times, cycle
    return best
