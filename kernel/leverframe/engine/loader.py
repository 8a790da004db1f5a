"""Reading `config.toml` and the plugins that it names.

The last texts that were good together are kept in the journal, so a broken edit changes nothing,
even across a restart.
"""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leverframe.config.document import Document, unknown
from leverframe.config.settings import Settings
from leverframe.core.errors import LeverframeError
from leverframe.core.hooks import Tier
from leverframe.engine.recorder import Recorder
from leverframe.engine.roster import Plugin, Roster, bundled_folder
from leverframe.journal.writer import Journal
from leverframe.plugins.manifest import FILE_NAME, Manifest
from leverframe.runners.local import LocalRunner

SETTINGS_ALERT = "settings"


@dataclass(frozen=True)
class _Wanted:
    folder: Path
    tier: Tier
    manifest: Manifest
    settings: Mapping[str, Any]


class Loader:
    def __init__(self, config: Path, journal: Journal, recorder: Recorder) -> None:
        self._config = config
        self._journal = journal
        self._recorder = recorder
        self.watched: set[Path] = set()
        """The folders of the user's plugins, including those that did not load."""

    async def load(self, current: Roster) -> tuple[Settings, Roster]:
        """Plugins whose files are unchanged keep their code. Every problem becomes an alert."""
        settings, wanted = self._last_good()
        plugins = [
            await self._plugin(each, current.plugins.get(each.manifest.name)) for each in wanted
        ]
        return settings, Roster(plugins)

    def _last_good(self) -> tuple[Settings, list[_Wanted]]:
        texts: dict[str, str] = {}

        def from_disk(path: Path) -> Document:
            if path != self._config:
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
            return result

        saved = self._journal.saved("last-good")
        if saved is not None:
            with contextlib.suppress(LeverframeError):
                result = self._read(lambda path: Document(path, saved.get(str(path), "")))
                self._recorder.alert(
                    SETTINGS_ALERT, f"{problem} The last good settings are in use."
                )
                return result
        self._recorder.alert(SETTINGS_ALERT, f"{problem} The default settings are in use.")
        return self._read(lambda path: Document(path, ""))

    def _read(self, fetch: Callable[[Path], Document]) -> tuple[Settings, list[_Wanted]]:
        """`fetch` supplies the files that the user writes."""
        config = fetch(self._config)
        settings = config.parse(Settings)
        wanted: dict[str, _Wanted] = {}
        for folder, tier in self._folders(settings):
            manifest = (Document.read if tier == "bundled" else fetch)(folder / FILE_NAME).parse(
                Manifest
            )
            if manifest.name in wanted:
                other = wanted[manifest.name].folder
                problem = f"{folder} and {other} are both named `{manifest.name}`; rename one"
                raise config.error(["trusted_plugins"], problem)
            values = manifest.settings_from(config, settings.plugins.get(manifest.name, {}))
            wanted[manifest.name] = _Wanted(folder, tier, manifest, values)
        for name in settings.plugins.keys() - wanted.keys():
            raise config.error(["plugins", name], unknown("plugin", name, wanted))
        return settings, list(wanted.values())

    def _folders(self, settings: Settings) -> Iterator[tuple[Path, Tier]]:
        for manifest in sorted(bundled_folder().glob(f"*/{FILE_NAME}")):
            yield manifest.parent, "bundled"
        for named in settings.trusted_plugins:
            yield Path(os.path.normpath(self._config.parent / os.path.expanduser(named))), "user"

    async def _plugin(self, wanted: _Wanted, old: Plugin | None) -> Plugin:
        manifest, folder = wanted.manifest, wanted.folder
        stamp = (folder, manifest, _files(folder) if wanted.tier == "user" else None)
        key = f"load:{manifest.name}"
        if old and old.stamp == stamp and not old.problem:
            self._recorder.clear(key)
            old.settings = wanted.settings
            return old
        runner = LocalRunner()
        failure = await runner.load(folder, manifest.module, (hook.name for hook in manifest.hooks))
        plugin = Plugin(manifest, folder, wanted.tier, wanted.settings, runner, "", stamp)
        if failure is None:
            self._recorder.clear(key)
            return plugin
        runner.close()
        if old and not old.problem:
            meanwhile, plugin = "Its last good code runs", old
        else:
            guards = any(hook.mandatory for hook in manifest.hooks)
            meanwhile = "What its mandatory hooks guard is refused" if guards else "It does nothing"
            plugin.problem = failure.cause
        text = f"{manifest.name} failed to load: {failure.cause}. {meanwhile} until it is fixed."
        self._recorder.alert(key, f"{text}\n{failure.traceback}".strip())
        return plugin


def _files(folder: Path) -> set[tuple[Path, int, int]]:
    found = ((path, path.stat()) for path in folder.rglob("*.py") if path.is_file())
    return {(path, stat.st_mtime_ns, stat.st_size) for path, stat in found}
