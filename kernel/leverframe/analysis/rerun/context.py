"""A hook's context in a rerun. It answers from the record, and notes where it cannot."""

import functools
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from leverframe.analysis.rerun.past import Doubt, Past
from leverframe.core.context import FileInfo, GitState
from leverframe.core.hooks import Hook
from leverframe.core.usage import PastCall, Usage
from leverframe.core.values import freeze
from leverframe.engine.context import HookContext, Scene
from leverframe.engine.facts import DiskFacts
from leverframe.engine.past_settings import Places
from leverframe.engine.roster import Plugin
from leverframe.engine.store import PluginStore
from leverframe.journal.artifacts import Artifacts

T = TypeVar("T")
_KINDS: Mapping[str, Any] = {"stat": FileInfo, "git": GitState}
_ANSWERS_KEPT = 2000


@dataclass
class Evidence:
    """What there is to go on for one event."""

    past: Past
    facts: Mapping[str, Any]
    """The answers that its hooks were given then."""
    today: Callable[[Callable[[str], Any], str], Any]
    """Asks today's disk."""
    places: Places
    doubts: list[Doubt] = field(default_factory=list)


def todays_disk() -> Callable[[Callable[[str], Any], str], Any]:
    """Thousands of events ask about the same worktree, which git is slow to describe."""
    return functools.lru_cache(_ANSWERS_KEPT)(lambda find, path: find(path))


class RerunContext(HookContext):
    def __init__(self, scene: Scene, plugin: Plugin, hook: Hook, evidence: Evidence) -> None:
        super().__init__(scene, plugin, hook)
        self._evidence = evidence
        self.inline = True

    @property
    def interactive(self) -> bool:
        return bool(self._evidence.facts.get("interactive", super().interactive))

    @property
    def run(self) -> str:
        self._doubt_order()
        return super().run

    @property
    def home(self) -> str:
        self._check()
        return self._evidence.places["home"]

    @property
    def own_paths(self) -> tuple[str, ...]:
        self._check()
        return tuple(self._evidence.places["own"])

    @property
    def now(self) -> datetime:
        if (zone := self._evidence.facts.get("zone")) is None:
            return super().now
        return datetime.fromtimestamp(self._current.time, datetime.strptime(zone, "%z").tzinfo)

    @property
    def usage(self) -> Usage:
        return self._usage("usage")

    @property
    def history(self) -> tuple[PastCall, ...]:
        calls, evidence = super().history, self._evidence
        seen = self._scene.answers["history"]
        self._doubt_order()
        if evidence.past.is_masked or evidence.facts.get("history", seen) != seen:
            evidence.doubts.append(Doubt.SESSION)
        return calls

    @cached_property
    def store(self) -> PluginStore:
        past, name = self._evidence.past, self._hook.plugin
        self._doubt_order()
        if doubt := past.stores.get(name):
            self._evidence.doubts.append(doubt)
        return super().store

    @cached_property
    def facts(self) -> DiskFacts:
        answers, digest = self._scene.answers, self.secrets.digest
        facts = _RecordedFacts(self._readable(), answers, digest, self._check, lambda: None)
        facts.evidence = self._evidence
        return facts

    def fresh_usage(self, lag: int = 0) -> Usage:
        return self._usage(f"usage {lag}")

    def artifact(self, text: str) -> str:
        """The path that it would have had."""
        digest = hashlib.sha256(self.secrets.mask(text).encode(errors="replace")).hexdigest()
        return str(Artifacts(Path(self._evidence.places["artifacts"])).path(digest))

    def _usage(self, key: str) -> Usage:
        if key in self._evidence.facts:
            return Usage.restore(self._evidence.facts[key])
        self._evidence.doubts.append(Doubt.USAGE)
        return self._fact(key, self.state.usage)

    def _doubt_order(self) -> None:
        if not self._evidence.past.is_in_order:
            self._evidence.doubts.append(Doubt.SESSION)


class _RecordedFacts(DiskFacts):
    evidence: Evidence

    def read(self, path: str) -> str | None:
        """Today's text will do if it has the recorded digest."""
        key, then = f"read {self.resolve(path)}", self.evidence.facts
        if then.get(key, "") is None:
            return None
        text = super().read(path)
        if key not in then:
            self.evidence.doubts.append(Doubt.DISK)
        elif then[key] != self._answers[key]:
            self.evidence.doubts.append(Doubt.FILE_CHANGED)
        return text

    def _covers(self, real: str) -> bool:
        """A permission may have reached further then, as one for the host's transcript did."""
        if not (covers := super()._covers(real)):
            self.evidence.doubts.append(Doubt.DISK)
        return covers

    def _ask(self, question: str, path: str, find: Callable[[str], T], slow: bool = False) -> T:
        self._check()
        key, evidence = f"{question} {path}", self.evidence
        if key in evidence.facts:
            answer = freeze(evidence.facts[key])
            return cast(T, _KINDS[question](**answer) if isinstance(answer, dict) else answer)
        evidence.doubts.append(Doubt.DISK)
        self._answers[key] = evidence.today(find, path)
        return cast(T, self._answers[key])
