"""The plugins that a rerun uses: today's, with what the operator wants to try.

Nothing here touches what is live. Installed plugins get scratch folders, and so does code that
nobody has approved, which can do no more than read and answer.
"""

import contextlib
import json
import os
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from leverframe.client.home import Home
from leverframe.config.document import Document, unknown
from leverframe.config.settings import Settings
from leverframe.core.errors import LeverframeError
from leverframe.core.status import SET_UP_ALERTS
from leverframe.core.values import freeze
from leverframe.engine.kernel import Kernel
from leverframe.engine.loader import SETTINGS_ALERT
from leverframe.engine.past_settings import Period, periods
from leverframe.engine.rehearsal import scratch_kernel
from leverframe.engine.roster import Plugin, Roster
from leverframe.journal.reader import Reader
from leverframe.plugins import admission, source
from leverframe.plugins.candidate import Candidate
from leverframe.plugins.files import Seal
from leverframe.plugins.installation import Installation
from leverframe.plugins.manifest import Permissions
from leverframe.sandbox import why_unenforced


@dataclass(frozen=True)
class Proposal:
    added: Sequence[str] = ()
    """The names of plugins, or sources as for `plugin install`."""
    removed: Sequence[str] = ()
    config: Path | None = None
    staged: Sequence[tuple[Installation, Path]] = ()
    """Plugins under review, each with its private copy."""


@dataclass
class SetUp:
    kernel: Kernel
    """A scratch one. It has loaded today's plugins, and never decides anything."""
    history: list[Period]
    roster: Roster
    forced: set[str] = field(default_factory=set)
    """On, whatever their switches were."""
    removed: set[str] = field(default_factory=set)
    proposed: set[str] = field(default_factory=set)
    """They keep the settings that they have now, where the rest get those of the day."""
    configured: set[str] = field(default_factory=set)
    """They have a table in the proposed settings."""
    new_code: set[str] = field(default_factory=set)
    curbed: set[str] = field(default_factory=set)
    """They run without some permission that they declare."""
    altered: set[str] = field(default_factory=set)
    """Their code or settings differ from the current period's, so their records do not hold."""
    known_then: set[str] = field(default_factory=set)
    outdated: set[str] = field(default_factory=set)
    """They were given settings of the day that differ from today's."""
    on_trial: set[str] = field(default_factory=set)
    """Those under review. If there are any, only what they change counts."""
    problems: list[str] = field(default_factory=list)
    """What keeps a part of the set-up from loading."""
    period: Period = field(init=False)
    _present: dict[str, Mapping[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.period = self.history[0]._replace()  # A copy, so that the first `go_to` does its work.

    def go_to(self, id: int, time: float) -> None:
        """Give the plugins the settings that a record was decided with."""
        begun = (each for each in reversed(self.history) if each.after < id and each.since <= time)
        period = next(begun, self.history[0])
        if period is self.period:
            return
        self.period, self.known_then = period, set(period.settings)
        self.altered = set(self.new_code)
        for name, plugin in self.roster.plugins.items():
            plugin.settings = present = self._present.setdefault(name, plugin.settings)
            masked = json.loads(self.kernel.journal.detector.masked_json(present))
            then = masked | period.settings.get(name, {})
            if then != masked and name in self.proposed:
                self.altered.add(name)
            elif then != masked:
                plugin.settings = freeze(then)
                self.outdated.add(name)


@contextlib.asynccontextmanager
async def set_up(home: Home, journal: Reader, proposal: Proposal) -> AsyncIterator[SetUp]:
    async with scratch_kernel(home, journal) as kernel:
        with contextlib.ExitStack() as stack:
            history = periods(journal) or periods(kernel.journal)
            builder = _Builder(SetUp(kernel, history, kernel.roster), stack)
            yield await builder.build(proposal)


class _Builder:
    def __init__(self, result: SetUp, stack: contextlib.ExitStack) -> None:
        self._result = result
        self._kernel = result.kernel
        self._stack = stack
        self._plugins = dict(result.roster.plugins)
        self._scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="leverframe-")))

    async def build(self, proposal: Proposal) -> SetUp:
        result, kernel = self._result, self._kernel
        problems = {
            key: alert["text"]
            for key, alert in kernel.recorder.alerts.items()
            if key.startswith(SET_UP_ALERTS) and not (proposal.config and key == SETTINGS_ALERT)
        }
        for installed in kernel.loader.shelved:
            plugin = self._plugins.get(installed.manifest.name)
            if plugin and plugin.installed and installed.installation and not plugin.problem:
                await self._confine(installed.installation, plugin.folder, plugin.settings)
        for named in proposal.added:
            result.forced.add(named if named in self._plugins else await self._add(named))
        for installation, folder in proposal.staged:
            result.on_trial.add(await self._admit(installation, folder))
        result.forced |= result.on_trial
        result.proposed |= result.forced
        if proposal.config:
            await self._configure(Document.read(proposal.config))
        known = dict.fromkeys([*self._plugins, *(n for e in result.history for n in e.settings)])
        for name in proposal.removed:
            if name not in known:
                raise LeverframeError(unknown("plugin", name, known))
            if name in result.forced:
                raise LeverframeError(f"{name} cannot be both added and left out.")
            result.removed.add(name)
        for name in result.forced:
            if problem := self._plugins[name].problem:
                raise LeverframeError(f"{name} does not load: {problem}.")
        for name, plugin in self._plugins.items():
            if plugin.problem:
                problems.setdefault(f"load:{name}", f"{name} does not load: {plugin.problem}.")
        replaced = {f"load:{name}" for name in result.removed | result.new_code}
        result.problems = [text for key, text in problems.items() if key not in replaced]
        loaded = (plugin for plugin in self._plugins.values() if not plugin.problem)
        result.roster = Roster(loaded, kernel.roster.locks)
        return result

    async def _add(self, named: str) -> str:
        """Returns the plugin's name."""
        where = source.parse(named)
        if not any(mark in named for mark in "/:#") and not os.path.lexists(where.location):
            raise LeverframeError(unknown("plugin", named, self._plugins))
        for name, plugin in self._plugins.items():
            if os.path.realpath(plugin.folder) == os.path.realpath(where.location):
                return name
        candidate = self._stack.enter_context(Candidate(where))
        candidate.keep_choices(self._kernel.loader.shelf)
        return await self._admit(candidate.installation, candidate.folder)

    async def _admit(self, installation: Installation, folder: Path) -> str:
        name, manifest, loader = installation.name, installation.approved(), self._kernel.loader
        old = loader.shelf.find(name)
        is_same = old and (old.digest, old.choices) == (installation.digest, installation.choices)
        if is_same and name in self._plugins:
            return name
        if why := why_unenforced():
            raise LeverframeError(f"{name} is not approved, and cannot be confined here: {why}")
        if loader.policy.files and (bars := admission.bars(manifest, folder, loader.policy)):
            raise LeverframeError(f"{name} may not run. {' '.join(bars)}")
        given = self._kernel.settings.plugins.get(name, {})
        settings = loader.values(manifest, Document(self._kernel.home.config, ""), given)
        await self._confine(installation, folder, settings)
        self._result.new_code.add(name)
        return name

    async def _confine(
        self, installation: Installation, folder: Path, settings: Mapping[str, Any]
    ) -> None:
        """A pure hook needs nothing but facts, and this one is shown the user's history."""
        name, manifest = installation.name, installation.approved()
        asked = manifest.permissions
        if asked.network or asked.write or asked.env or asked.subprocess:
            self._result.curbed.add(name)
        reading = Permissions(read=[*asked.read, *asked.write])
        manifest = manifest.model_copy(update={"permissions": reading})
        own = Path(tempfile.mkdtemp(dir=self._scratch))
        seal = Seal(folder, installation.digest)
        runner = self._kernel.loader.housing.runner(manifest, seal, own / "data", own / "log")
        self._stack.callback(runner.close)
        plugin = Plugin(manifest, folder, "user", settings, runner, "", None, installed=True)
        if replaced := self._plugins.get(name):
            plugin.tier = replaced.tier
        self._plugins[name] = plugin
        if any(hook.pure for hook in manifest.hooks):
            try:
                await runner.crew.try_out()
            except LeverframeError as error:
                plugin.problem = str(error)

    async def _configure(self, config: Document) -> None:
        result, loader = self._result, self._kernel.loader
        settings = config.parse(Settings)
        listed = set()
        for named in settings.trusted_plugins:
            folder = config.path.absolute().parent / os.path.expanduser(named)
            before = set(self._plugins)
            listed.add(name := await self._add(str(folder)))
            if name not in before and self._plugins[name].manifest.on_by_default:
                result.forced.add(name)
        for name, plugin in self._plugins.items():
            is_trusted = plugin.tier != "bundled" and not plugin.installed
            if is_trusted and name not in listed | result.forced:
                result.removed.add(name)
            if not plugin.problem:
                values = loader.values(plugin.manifest, config, settings.plugins.get(name, {}))
                self._plugins[name] = replace(plugin, settings=values)
        result.proposed |= self._plugins.keys()
        for name in settings.plugins.keys() - self._plugins.keys():
            if not any(name in period.settings for period in result.history):
                raise config.error(["plugins", name], unknown("plugin", name, self._plugins))
        result.configured = set(settings.plugins)
