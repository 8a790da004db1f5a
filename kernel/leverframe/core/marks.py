"""The operator's word that a decision was wrong, and the test case that it makes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from leverframe.core.authors import Author, acted
from leverframe.core.errors import LeverframeError
from leverframe.core.hooks import Hook
from leverframe.core.records import Decision, HookRun
from leverframe.core.verdicts import STOPS, Kind

MarkKind = Literal["false-alarm", "miss"]


class Blamed(TypedDict):
    plugin: str
    hook: str
    rule: str
    shadow: bool


class Mark(TypedDict):
    """It holds what a scorecard needs of its decision, which retention will remove."""

    decision: int
    mark: MarkKind
    hooks: list[Blamed]
    """Those that should have let it through, or the one that should have caught it."""
    note: str
    time: float
    decided: float
    host: str
    session: str
    imported: bool
    phase: str
    subject: str
    verdict: str
    no_case: str
    """Why it makes no test case, if it does not."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    """A marked decision's event, with what its hooks saw of the world. Secrets are masked."""

    decision: int
    mark: MarkKind
    hooks: list[str]
    """Whom it tests, each as `plugin` or `plugin/hook`. With none, every hook."""
    acted: dict[str, Kind]
    """What hooks said at the time. It takes more than that to catch a miss."""
    note: str
    host: str
    phases: list[str]
    time: float
    home: str
    project: str
    event: dict[str, Any]
    facts: dict[str, Any]

    def tests(self, plugin: str) -> bool:
        return not self.hooks or plugin in (name.partition("/")[0] for name in self.hooks)

    def concerns(self, run: HookRun) -> bool:
        names = {run["plugin"], f"{run['plugin']}/{run['hook']}"}
        return not self.hooks or not names.isdisjoint(self.hooks)


def false_alarms(decision: Decision, plugin: str = "", hook: str = "") -> list[Author]:
    """The hooks that acted. Unless some are named, those whose verdict led."""
    runs = [
        run
        for run in decision["hooks"]
        if acted(run) and plugin in ("", run["plugin"]) and hook in ("", run["hook"])
    ]
    if not runs:
        who = Author(plugin, hook) if plugin else "No hook"
        did = "did nothing" if plugin else "acted"
        raise LeverframeError(
            f"{who} {did} in decision {decision['id']}, so that was no false alarm."
        )
    led = [run for run in runs if run["verdict"] == decision["verdict"] and "shadow" not in run]
    return list(dict.fromkeys(map(Author.of, runs if plugin else led or runs)))


def missed_by(decision: Decision, hooks: Sequence[Hook]) -> list[Author]:
    """Of one plugin's `hooks`, the one best placed to have caught it. With none, nobody."""
    if not hooks:
        if decision["verdict"] in STOPS:
            raise LeverframeError(
                f"{decision['by']} stopped decision {decision['id']}. To mark it as a miss, "
                "name another plugin that should have."
            )
        return []
    plugin = hooks[0].plugin
    names = {hook.name for hook in hooks}
    runs = [run for run in decision["hooks"] if run["plugin"] == plugin and run["hook"] in names]
    if any(run["verdict"] in STOPS for run in runs):
        raise LeverframeError(f"{plugin} did catch decision {decision['id']}, so that was no miss.")
    # Gates run last.
    if runs:
        return [Author.of(runs[-1])._replace(rule="")]
    placed = [each for each in hooks if each.phase.name in decision["phases"]]
    deciders = [each.name for each in placed if each.effect != "observe"]
    return [Author(plugin, deciders[-1] if deciders else hooks[0].name if len(names) == 1 else "")]
