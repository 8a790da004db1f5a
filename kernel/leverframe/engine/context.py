"""The context that one call of a hook is given."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from leverframe.client.home import Home
from leverframe.core.arrival import Arrival
from leverframe.core.errors import ExpiredContextError
from leverframe.core.hooks import Hook
from leverframe.core.secrets import Detector
from leverframe.core.session import Session
from leverframe.core.usage import PastCall, Usage
from leverframe.engine.facts import Answers, DiskFacts
from leverframe.engine.roster import Plugin, bundled_folder
from leverframe.engine.sessions import LiveSession
from leverframe.engine.store import PluginStore
from leverframe.journal.artifacts import Artifact
from leverframe.journal.writer import Journal
from leverframe.runners.reach import expand, transcript_of
from leverframe.runners.runner import WouldBlock

T = TypeVar("T")
IMPURE_USE = "used by an impure hook"
_CODE = (str(Path(__file__).parents[1]), str(bundled_folder()))
# Grows in each forked child. Asking for the pid instead would be a system call at every use.
_forks: list[None] = []
os.register_at_fork(after_in_child=lambda: _forks.append(None))


def own_paths(home: Home) -> tuple[str, ...]:
    return (str(home.config), str(home.state), *_CODE)


@dataclass(slots=True)
class Scene:
    """What the hooks of one dispatch share, and what they leave for its record."""

    home: Home
    journal: Journal
    live: LiveSession
    arrival: Arrival
    time: float
    answers: Answers = field(default_factory=dict)
    artifacts: list[Artifact] = field(default_factory=list)


class HookContext:
    """Implements `leverframe.Context` for hooks, and `Lease` for their runner."""

    def __init__(self, scene: Scene, plugin: Plugin, hook: Hook) -> None:
        self._scene = scene
        self._plugin = plugin
        self._hook = hook
        self._forks = len(_forks)
        self.cancelled = False
        self.inline = (
            hook.pure
            and hook.effect != "observe"
            and not (scene.arrival.large or hook.name in plugin.slow)
        )
        self.blocked = False
        self.waited_s = 0.0

    @property
    def arrival(self) -> Arrival:
        return self._current.arrival

    @property
    def state(self) -> Session:
        return self._current.live.state

    @property
    def host(self) -> str:
        return self._current.arrival.host

    @property
    def session(self) -> str:
        return self._current.live.state.id

    @property
    def run(self) -> str:
        return self._current.live.state.run

    @property
    def agent(self) -> str:
        return self._current.arrival.agent

    @property
    def interactive(self) -> bool:
        return self._fact("interactive", self.state.hints.get("interactive") == "yes")

    @property
    def project(self) -> str:
        return self._current.live.state.project

    @property
    def home(self) -> str:
        self._check()
        return os.path.expanduser("~")

    @property
    def own_paths(self) -> tuple[str, ...]:
        return own_paths(self._current.home)

    @property
    def phase(self) -> str:
        self._check()
        return self._hook.phase.name

    @property
    def now(self) -> datetime:
        now = datetime.fromtimestamp(self._current.time).astimezone()
        self._fact("zone", now.isoformat(timespec="minutes")[16:])
        return now

    @property
    def usage(self) -> Usage:
        return self._fact("usage", self.state.usage)

    @property
    def history(self) -> tuple[PastCall, ...]:
        calls = tuple(self._current.live.history.calls)
        self._fact("history", f"{len(calls)} calls, up to {calls[-1].id}" if calls else "")
        return calls

    @property
    def settings(self) -> Mapping[str, Any]:
        self._check()
        return self._plugin.settings

    @property
    def secrets(self) -> Detector:
        return self._current.journal.detector

    @cached_property
    def store(self) -> PluginStore:
        if not self._hook.pure:
            self._current.answers[f"store {self._hook.plugin}"] = IMPURE_USE
        return PluginStore(self._current.live.values, self._hook.plugin, self._check)

    @cached_property
    def facts(self) -> DiskFacts:
        answers, digest = self._scene.answers, self.secrets.digest
        return DiskFacts(self._readable(), answers, digest, self._check, self._before_slow_work)

    def fresh_usage(self, lag: int = 0) -> Usage:
        scene = self._current
        if (key := f"usage {lag}") not in scene.answers:
            scene.answers[key] = scene.live.meter.peek(scene.arrival, lag, self._before_slow_work)
        usage: Usage = scene.answers[key]
        return usage

    def artifact(self, text: str) -> str:
        journal = self._current.journal
        self._before_slow_work()
        kept = journal.artifacts.write(journal.detector.mask(text).encode(errors="replace"))
        self._scene.artifacts.append(kept)
        return str(journal.artifacts.path(kept.digest))

    @property
    def timeout_s(self) -> float:
        return self._hook.timeout_ms / 1000

    def leave_loop(self) -> None:
        if self.blocked:
            self.store.undo()
        self.inline = False

    @property
    def _current(self) -> Scene:
        self._check()
        return self._scene

    def _fact(self, name: str, value: T) -> T:
        """Note what a pure hook has seen of its session, so that it can be rerun on the same."""
        seen: T = self._scene.answers.setdefault(name, value) if self._hook.pure else value
        return seen

    def _readable(self) -> list[str]:
        declared = self._plugin.manifest.permissions
        paths = expand(declared.read + declared.write, self.project, transcript_of(self.arrival))
        return [path if path == "/" else os.path.realpath(path) for path in paths]

    def _check(self) -> None:
        if self.cancelled:
            raise ExpiredContextError("the hook used its context after its call had ended")
        if self._plugin.retired:
            raise ExpiredContextError("the plugin was reloaded while the hook ran")
        if self._forks != len(_forks):
            raise ExpiredContextError("the hook used its context in a forked process")

    def _before_slow_work(self) -> None:
        if self.inline:
            self.blocked = True
            raise WouldBlock
