"""The state before a prompt's first change is the baseline, so only the agent's own work counts.

The hooks are coroutines, which spares a thread each call that they have no work for.
"""

import asyncio
import os
import re
import time
from collections.abc import Iterator

from leverframe import Completion, Context, ToolCall, ToolResult, Verdict, annotate, inject
from leverframe.shell import Command, Shell, ShellError, only_reads

from .checks import NOT_FOUND, TIMED_OUT, Result, run_all
from .pairing import role_of, untested
from .runners import may_run_tests, runner_was_missing, runs_tests
from .tree import Snapshot

_MAX_TIMEOUT_S = 540
_MAX_NAMED = 30
_EDITS = re.compile(r"write|edit|replace|insert|patch|rename|move|create.*file", re.IGNORECASE)


async def before_change(call: ToolCall, ctx: Context) -> Verdict | None:
    if ctx.store.get("run", str) == ctx.run or not _may_write(call, ctx):
        return None
    return await asyncio.to_thread(_take_baseline, ctx)


async def after_command(result: ToolResult, ctx: Context) -> None:
    own, call = ctx.settings["test_commands"], result.call
    if not may_run_tests(call.command, own) or runner_was_missing(result.text):
        return
    if any(runs_tests(command, own) for command in _commands(call, ctx) or ()):
        # The clock that stamps the files.
        ctx.store.set("tested", time.time())


async def before_finishing(completion: Completion, ctx: Context) -> Verdict | None:
    if ctx.store.get("run", str) != ctx.run:
        return None
    if not (missing := await asyncio.to_thread(lambda: dict(_missing(ctx)))):
        return None
    text = "\n- ".join(("Before you finish:", *missing))
    return inject(text, rule="+".join(dict.fromkeys(missing.values())))


def _may_write(call: ToolCall, ctx: Context) -> bool:
    if call.kind == "mcp":
        return _EDITS.search(call.name.rpartition("__")[2]) is not None
    if call.kind != "shell":
        return True
    commands = _commands(call, ctx)
    return commands is None or not all(map(only_reads, commands))


def _commands(call: ToolCall, ctx: Context) -> list[Command] | None:
    try:
        return Shell(home=ctx.home).commands(call.command, call.cwd)
    except ShellError:
        return None


def _take_baseline(ctx: Context) -> Verdict | None:
    store, unusable = ctx.store, []
    # First, so that a baseline that fails is not tried again before every call.
    store.set("snapshot", None)
    store.set("run", ctx.run)
    snapshot = Snapshot.take(ctx.project)
    if ctx.settings["commands"] and store.get("measured", str) != _state(snapshot, ctx):
        results = _run_commands(ctx)
        unusable = [name for name, each in results.items() if each.status in (NOT_FOUND, TIMED_OUT)]
        snapshot = _keep_as_baseline(results, ctx)
    snapshot.save(store)
    return annotate(badge="check cannot run", cannot_run=unusable) if unusable else None


def _missing(ctx: Context) -> Iterator[tuple[str, str]]:
    """Each thing that is missing, with its rule."""
    root, settings = ctx.project, ctx.settings
    if (start := Snapshot.load(ctx.store)) is None:
        return
    now = Snapshot.take(root)
    if not (changed := now.changed_since(start, root)):
        return
    present = [path for path in changed if os.path.isfile(os.path.join(root, path))]
    sources = [path for path in present if role_of(path, settings) == "source"]
    tests = [path for path in present if role_of(path, settings) == "test"]
    in_need = [path for path in sources if not start.own_tests_changed(path, root)]
    if settings["require_tests"] and (bare := untested(in_need, tests, root)):
        more = f" and {len(bare) - _MAX_NAMED} more" if len(bare) > _MAX_NAMED else ""
        yield f"Add or update tests for {', '.join(bare[:_MAX_NAMED])}{more}.", "untested"
    edits = (os.path.getmtime(os.path.join(root, path)) for path in sources + tests)
    tested = ctx.store.get("tested", float) or 0
    if settings["require_test_run"] and any(edit > tested for edit in edits):
        yield "Run the tests: they have not run since your last edit.", "not-run"
    if settings["commands"] and ctx.store.get("measured", str) != _state(now, ctx):
        yield from ((text, "regression") for text in _regressions(ctx))


def _regressions(ctx: Context) -> list[str]:
    results = _run_commands(ctx)
    worse = [
        f"`{command}` {news}"
        for command, result in results.items()
        if (baseline := ctx.store.get(f"baseline:{command}", list))
        and (news := result.news(baseline))
    ]
    if not worse:
        # It serves the next prompt too, if nothing changes in between.
        _keep_as_baseline(results, ctx)
    return worse


def _run_commands(ctx: Context) -> dict[str, Result]:
    timeout_s = min(ctx.settings["timeout_s"], _MAX_TIMEOUT_S)
    return dict(run_all(ctx.settings["commands"], ctx.project, timeout_s, lambda: ctx.cancelled))


def _keep_as_baseline(results: dict[str, Result], ctx: Context) -> Snapshot:
    """Returns the project as the commands have left it, since they may write files too."""
    for command, result in results.items():
        ctx.store.set(f"baseline:{command}", result.remembered())
    snapshot = Snapshot.take(ctx.project)
    ctx.store.set("measured", _state(snapshot, ctx))
    return snapshot


def _state(snapshot: Snapshot, ctx: Context) -> str:
    """While this stays the same, the commands would say the same."""
    return f"{snapshot.digest} {ctx.settings['commands']}"
