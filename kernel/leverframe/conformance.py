"""`plugin test`: a plugin, confined as if installed, against sample events of its phases."""

import ast
import asyncio
import contextlib
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from leverframe import testing
from leverframe.analysis.cases import Stand
from leverframe.client import variables
from leverframe.client.home import Home
from leverframe.core.chain import Reply
from leverframe.core.errors import LeverframeError
from leverframe.core.hooks import Hook
from leverframe.core.marks import Case
from leverframe.core.records import Status
from leverframe.core.secrets import Detector
from leverframe.core.switches import Board, Switch, Target
from leverframe.engine.housing import Housing
from leverframe.engine.roster import Roster
from leverframe.engine.trial import Trial
from leverframe.plugins.candidate import Candidate
from leverframe.plugins.files import Seal

_CHECKS: dict[Status, str] = {"error": "runs", "bad-reply": "verdicts", "timeout": "timeouts"}
# Calls whose answer comes from neither the event nor the context.
_IMPURE = (
    *("open", "input", "time.time", "time.monotonic", "time.localtime", "time.strftime"),
    *("datetime.datetime.now", "datetime.datetime.today", "datetime.date.today", "uuid.uuid4"),
    *("os.getenv", "os.environ", "os.listdir", "os.stat", "os.walk", "os.urandom", "glob"),
    *("os.path.exists", "os.path.isfile", "os.path.isdir", "os.path.realpath"),
    *("random", "secrets", "socket", "subprocess", "urllib.request"),
)


@dataclass(frozen=True, slots=True)
class Check:
    hook: str
    check: str
    result: Literal["ok", "warn", "fail"]
    text: str


def check(home: Home, candidate: Candidate, cases: Sequence[Case] = ()) -> list[Check]:
    with tempfile.TemporaryDirectory(prefix="leverframe-") as scratch:
        return asyncio.run(_check(home, candidate, Path(scratch), cases))


async def _check(
    home: Home, candidate: Candidate, scratch: Path, cases: Sequence[Case]
) -> list[Check]:
    manifest = candidate.installation.approved()
    warnings = set(manifest.warnings())
    housing = Housing(home, Detector(b"trial"), lambda _, text: warnings.add(text))
    housing.variables = variables.values(manifest.permissions.env)
    seal = Seal(candidate.folder, candidate.installation.digest)
    runner = housing.runner(manifest, seal, scratch / "data", scratch / "log")
    with contextlib.closing(Trial(manifest, candidate.folder, runner, {})) as trial:
        try:
            await runner.crew.try_out(str(trial.project))
        except LeverframeError as error:
            return [Check("", "loads", "fail", str(error))]
        checks = [Check("", "manifest", "warn", text) for text in sorted(warnings)]
        for hook in manifest.declared_hooks():
            if not hook.second_look:
                checks += await _try(trial, hook, candidate.folder / manifest.module)
        if cases:
            checks += await _try_cases(trial, cases)
    return checks


async def _try_cases(trial: Trial, cases: Sequence[Case]) -> list[Check]:
    name = trial.plugin.manifest.name
    board = Board((Switch(Target(name), "on"),))
    stand = Stand(trial.home, trial.journal, Roster([trial.plugin]), board)
    own = [case for case in cases if case.hooks and case.tests(name)]
    results = [await stand.run(case) for case in own]
    return [
        Check(
            f"decision {each.decision}",
            each.mark,
            each.result,
            f"{each.text}, for {each.subject[:40]!r}",
        )
        for each in results
    ] or [Check("", "cases", "warn", f"none of them is about {name}")]


async def _try(trial: Trial, hook: Hook, module: Path) -> list[Check]:
    now, name = time.time(), f"{hook.name} in {hook.phase.name}"
    wanted = list(filter(hook.wants, testing.samples(hook.phase.name, trial.project)))
    failures: dict[str, str] = {}
    replies: list[Reply] = []
    for index, event in enumerate(wanted):
        replies.append(reply := await trial.call(hook, event, f"{name} {index}", now))
        about = f"for {event.subject[:40]!r}"
        if reply.status != "ok":
            failures.setdefault(_CHECKS[reply.status], f"{reply.cause}, {about}")
        elif hook.pure:
            again = await trial.call(hook, event, f"{name} {index} again", now)
            if again.verdict != reply.verdict:
                failures.setdefault("purity", f"two calls gave different verdicts, {about}")
        if reply.status == "timeout":
            break
    if hook.pure and (used := next(_impure_calls(module, hook.name), None)):
        failures.setdefault("purity", f"it uses {used}; use ctx.now and ctx.facts, or drop `pure`")
    if failures:
        return [Check(name, kind, "fail", text) for kind, text in failures.items()]
    if not replies:
        return [Check(name, "runs", "warn", "no sample event is one that it takes")]
    slowest = max(reply.duration_ms for reply in replies)
    text = f"{len(replies)} events, the slowest {slowest:.1f} of {hook.timeout_ms} ms"
    return [Check(name, "verdicts, timeouts" + ", purity" * hook.pure, "ok", text)]


def _impure_calls(module: Path, function: str) -> Iterator[str]:
    """In the function, and in those of its module that it names."""
    tree = ast.parse(module.read_bytes())
    imported = {"open": "open", "input": "input"}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for each in node.names:
                top = each.name.partition(".")[0]
                imported[each.asname or top] = each.name if each.asname else top
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported |= {e.asname or e.name: f"{node.module}.{e.name}" for e in node.names}
    unseen = {
        node.name: node
        for node in tree.body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    }
    waiting = [function]
    while waiting:
        body = unseen.pop(waiting.pop(), None)
        for node in ast.walk(body) if body else ():
            if isinstance(node, ast.Name | ast.Attribute):
                first, dot, rest = ast.unparse(node).partition(".")
                waiting.append(first)
                used = imported.get(first, "") + dot + rest
                if any(f"{used}.".startswith(f"{each}.") for each in _IMPURE):
                    yield f"{used} at {module.name}:{node.lineno}"
