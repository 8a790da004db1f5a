"""Reading `config.toml`, the admin policy and the plugins.

The last texts that were good together are kept in the journal, so a broken edit changes nothing,
even across a restart. A kernel that starts without any such texts does not know the user's gates,
and refuses what they might have refused.
"""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from leverframe.client.home import Home
from leverframe.config.document import Document, unknown
from leverframe.config.policy import Policy
from leverframe.config.settings import Settings
from leverframe.core.errors import LeverframeError
from leverframe.core.hooks import Tier
from leverframe.core.phases import PHASES
from leverframe.engine.housing import Housing
from leverframe.engine.installed import Shelved, read_shelf
from leverframe.engine.policy import POLICY_ALERT, policy_in_force
from leverframe.engine.recorder import Recorder
from leverframe.engine.roster import Plugin, Roster, bundled_folder
from leverframe.journal.writer import Journal
from leverframe.plugins import admission, files
from leverframe.plugins.installation import Shelf
from leverframe.plugins.manifest import FILE_NAME, Manifest
from leverframe.plugins.risk import assess
from leverframe.runners.local import LocalRunner
from leverframe.runners.pool import Pool
from leverframe.runners.runner import Runner

SETTINGS_ALERT = "settings"
_DISK = Pool(2)


@dataclass(frozen=True)
class _Wanted:
    folder: Path
    tier: Tier
    manifest: Manifest
    shelved: Shelved | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)


class Loader:
    def __init__(self, home: Home, journal: Journal, recorder: Recorder) -> None:
        self._home = home
        self._journal = journal
        self._recorder = recorder
        self.shelf = Shelf.of(home)
        self.housing = Housing(home, journal.detector, recorder.alert)
        self.watched: set[Path] = set()
        """The folders of the user's trusted plugins, including those that did not load."""
        self.shelved: list[Shelved] = []
        self.built_in: dict[str, Path] = {}
        """The folders of the bundled and the trusted plugins, by name."""
        self._once_installed: set[str] = set()
        self._given: tuple[Settings, Document] | None = None
        self._policy: Policy | None = None
        """`None` while it is broken and has never been good."""
        self._unread = {SETTINGS_ALERT, POLICY_ALERT}
        """The alerts of the files that this kernel has had no good version of."""

    def give(self, settings: Settings, source: Document) -> None:
        """Use these in place of `config.toml`. A mistake then raises, naming `source`."""
        self._given = settings, source
        self._unread.discard(SETTINGS_ALERT)

    @property
    def policy(self) -> Policy:
        return self._policy or Policy()

    async def load(self, current: Roster) -> tuple[Settings, Roster]:
        """Plugins whose files are unchanged keep their code. Every problem becomes an alert."""
        self._policy = policy_in_force(
            self._home, self._journal, self._recorder, starting=POLICY_ALERT in self._unread
        )
        if self._policy:
            self._unread.discard(POLICY_ALERT)
        self.shelved, self._once_installed = read_shelf(self.shelf, self._journal)
        settings, wanted = self._last_good()
        unread = " ".join(self._recorder.alerts[key]["text"] for key in sorted(self._unread))
        self.built_in = {each.manifest.name: each.folder for each in wanted if not each.shelved}
        linked = (each.installation for each in self.shelved if each.installation)
        self.housing.limits = settings.workers
        self.housing.unreviewed = [*self.watched, *(Path(e.watched) for e in linked if e.linked)]
        plugins, stale = [], {key for key in self._recorder.alerts if key.startswith("load:")}
        for each in wanted:
            name = each.manifest.name
            plugin, problems = await self._admit(each, current.plugins.get(name))
            plugins += [plugin] if plugin else []
            if problems:
                stale.discard(f"load:{name}")
                self._recorder.alert(f"load:{name}", " ".join(problems))
        for key in stale:
            self._recorder.clear(key)
        return settings, Roster(plugins, self.policy.locks, unread)

    def _last_good(self) -> tuple[Settings, list[_Wanted]]:
        if self._given:
            return self._wanted(*self._given, Document.read)
        texts: dict[str, str] = {}

        def from_disk(path: Path) -> Document:
            if path != self._home.config:
                self.watched.add(path.parent)
            elif not os.path.lexists(path):
                return Document(path, "")
            document = Document.read(path)
            texts[str(path)] = document.text
            return document

        self.watched = set()
        try:
            result = self._read(from_disk)
        except LeverframeError as error:
            problem = str(error)
        else:
            self._recorder.clear(SETTINGS_ALERT)
            self._journal.save("last-good", texts)
            self._unread.discard(SETTINGS_ALERT)
            return result

        saved = self._journal.saved("last-good")
        # Having had no file is a good version only for the kernel that ran without one.
        if saved is not None and (saved or SETTINGS_ALERT not in self._unread):
            with contextlib.suppress(LeverframeError):
                result = self._read(lambda path: Document(path, saved.get(str(path), "")))
                self._recorder.alert(
                    SETTINGS_ALERT, f"{problem} The last good settings are in use."
                )
                self._unread.discard(SETTINGS_ALERT)
                return result
        self._unread.add(SETTINGS_ALERT)
        meanwhile = f"Calls are refused until {self._home.config} is fixed or removed."
        self._recorder.alert(SETTINGS_ALERT, f"{problem} {meanwhile}")
        return self._read(lambda path: Document(path, ""))

    def _read(self, fetch: Callable[[Path], Document]) -> tuple[Settings, list[_Wanted]]:
        """`fetch` supplies the files that the user writes."""
        config = fetch(self._home.config)
        return self._wanted(config.parse(Settings), config, fetch)

    def _wanted(
        self, settings: Settings, config: Document, fetch: Callable[[Path], Document]
    ) -> tuple[Settings, list[_Wanted]]:
        wanted: dict[str, _Wanted] = {}
        for each in self._declared(settings, fetch):
            name = each.manifest.name
            if other := wanted.get(name):
                problem = f"{each.folder} and {other.folder} are both named `{name}`; rename one"
                raise config.error(["trusted_plugins"], problem)
            given = {} if each.shelved and each.shelved.problem else settings.plugins.get(name, {})
            wanted[name] = replace(each, settings=self.values(each.manifest, config, given))
        # The table of a plugin that was removed is no mistake; the plugin may come back.
        for name in settings.plugins.keys() - wanted.keys() - self._once_installed:
            raise config.error(["plugins", name], unknown("plugin", name, wanted))
        return settings, list(wanted.values())

    @cached_property
    def _bundled(self) -> list[_Wanted]:
        """Read once, so that a reload in the middle of an upgrade drops no guard."""
        paths = sorted(bundled_folder().glob(f"*/{FILE_NAME}"))
        return [
            _Wanted(path.parent, "bundled", Document.read(path).parse(Manifest)) for path in paths
        ]

    def _declared(self, settings: Settings, fetch: Callable[[Path], Document]) -> Iterator[_Wanted]:
        yield from self._bundled
        bundled = {each.manifest.name for each in self._bundled}
        for named in settings.trusted_plugins:
            folder = Path(os.path.normpath(self._home.config.parent / os.path.expanduser(named)))
            yield _Wanted(folder, "user", fetch(folder / FILE_NAME).parse(Manifest))
        for each in self.shelved:
            name, installation = each.manifest.name, each.installation
            if name in bundled:
                text = f"The installed {name} does not run: a bundled plugin now has that name."
                self._recorder.alert(
                    f"name:{name}", f"{text} Run `leverframe plugin remove {name}`."
                )
                continue
            folder = self.shelf.code(installation) if installation else self.shelf.folder / name
            yield _Wanted(folder, "user", each.manifest, each)

    def values(
        self, manifest: Manifest, config: Document, given: Mapping[str, Any]
    ) -> Mapping[str, Any]:
        """A plugin's settings: those given, under what the admin policy imposes."""
        values = manifest.settings_from(config, given)
        for document, rules in reversed(self.policy.files):
            if imposed := rules.plugins.get(manifest.name):
                try:
                    values = manifest.settings_from(document, given := {**given, **imposed})
                except LeverframeError as error:
                    self._recorder.alert(POLICY_ALERT, f"{error} That table is not in use.")
        return values

    async def _admit(self, wanted: _Wanted, old: Plugin | None) -> tuple[Plugin | None, list[str]]:
        """The plugin as far as the policy lets it run, and what is amiss."""
        manifest, policy, bundled = wanted.manifest, self.policy, wanted.tier == "bundled"
        name, problems = manifest.name, list(manifest.warnings())
        problem = "" if self._policy or bundled else "the admin policy cannot be read"
        if not bundled and policy.files:
            used = {phase for hook in manifest.hooks for phase in hook.phase}
            bans = {
                phase: ban for phase in PHASES if phase in used if (ban := policy.phase_ban(phase))
            }
            problems += [f"{ban} {name} runs without it." for ban in bans.values()]
            wanted = replace(wanted, manifest=manifest.without(bans))
        if wanted.shelved:
            problem = problem or await self._flaw(wanted.shelved)
        judged = policy.files and not (wanted.shelved and problem)
        if judged and (bars := await _DISK.run(lambda: _bars(wanted, policy))):
            return None, [f"{name} does not run.", *bars]
        if problem or wanted.shelved:
            plugin = self._installed(wanted, old, problem)
            trouble = plugin.problem and _not_loaded(plugin)
        else:
            plugin, trouble = await self._local(wanted, old)
        return plugin, [*filter(None, [trouble]), *problems]

    async def _flaw(self, shelved: Shelved) -> str:
        if shelved.problem or not shelved.installation:
            return shelved.problem
        try:
            await _DISK.run(self.shelf.seal(shelved.installation).check)
        except files.TamperedError as error:
            return str(error)
        return ""

    def _installed(self, wanted: _Wanted, old: Plugin | None, problem: str) -> Plugin:
        manifest, name = wanted.manifest, wanted.manifest.name
        installation = wanted.shelved.installation if wanted.shelved else None
        stamp = (installation, manifest, self.housing.limits, self.housing.unreviewed)
        if old and old.stamp == stamp and old.problem == problem:
            old.settings = wanted.settings
            return old
        runner: Runner = LocalRunner()
        if installation and not problem:
            seal, shelf = self.shelf.seal(installation), self.shelf
            runner = self.housing.runner(manifest, seal, shelf.data(name), shelf.log(name))
        installed = wanted.shelved is not None
        return Plugin(
            manifest, wanted.folder, "user", wanted.settings, runner, problem, stamp, installed
        )

    async def _local(self, wanted: _Wanted, old: Plugin | None) -> tuple[Plugin, str]:
        manifest, folder = wanted.manifest, wanted.folder
        stamp = (folder, manifest, _files(folder) if wanted.tier == "user" else None)
        if old and old.stamp == stamp and not old.problem:
            old.settings = wanted.settings
            return old, ""
        runner = LocalRunner(own_libraries=wanted.tier != "bundled")
        failure = await runner.load(folder, manifest.module, (hook.name for hook in manifest.hooks))
        plugin = Plugin(manifest, folder, wanted.tier, wanted.settings, runner, "", stamp)
        if failure is None:
            return plugin, ""
        runner.close()
        plugin.problem = failure.cause
        kept = old if old and not (old.problem or old.installed) else None
        return kept or plugin, f"{_not_loaded(plugin, kept)}\n{failure.traceback}".strip()


def _bars(wanted: _Wanted, policy: Policy) -> list[str]:
    if wanted.shelved:
        return admission.bars(wanted.manifest, wanted.folder, policy)
    name, (risk, _) = wanted.manifest.name, assess(wanted.manifest, confined=False)
    return list(policy.objections(name, risk, bundled=wanted.tier == "bundled", trusted=True))


def _not_loaded(plugin: Plugin, kept: Plugin | None = None) -> str:
    name, guards = plugin.manifest.name, any(hook.mandatory for hook in plugin.manifest.hooks)
    meanwhile = "What its mandatory hooks guard is refused" if guards else "It does nothing"
    until = "it is fixed"
    if plugin.installed:
        until = f"you run `leverframe plugin update {name}` or `leverframe plugin remove {name}`"
    text = f"{name} failed to load: {plugin.problem}."
    return f"{text} {'Its last good code runs' if kept else meanwhile} until {until}."


def _files(folder: Path) -> set[tuple[Path, int, int]]:
    found = ((path, path.stat()) for path in folder.rglob("*.py") if path.is_file())
    return {(path, stat.st_mtime_ns, stat.st_size) for path, stat in found}
