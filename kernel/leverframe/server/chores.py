"""What a running kernel does between events."""

import asyncio
import logging
import os
import sqlite3
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import watchfiles

from leverframe.config.policy import Policy
from leverframe.engine.kernel import Kernel
from leverframe.journal import upkeep
from leverframe.plugins.files import LEFT_BEHIND

_CHECKPOINT_EVERY_S = 0.5
_PRUNE_EVERY_S = 60
_LOOK_EVERY_S = 1
# `stats` counts this many records by itself in about a tenth of a second.
_ROLL_UP_AFTER = 8000
# For one plugin. Beyond it, changed files are still found when a worker starts.
_MAX_FOLDERS = 500
_log = logging.getLogger(__name__)


async def checkpoint(kernel: Kernel) -> None:
    while True:
        await kernel.journal.wait_past(kernel.journal.last_id)
        await asyncio.sleep(_CHECKPOINT_EVERY_S)
        try:
            await kernel.pool.run(lambda: upkeep.checkpoint(kernel.home.journal))
        except sqlite3.Error as error:
            _log.warning("Cannot checkpoint the journal: %s", error)
            kernel.journal.examine(error)


async def prune(kernel: Kernel) -> None:
    while True:
        limits = kernel.settings.journal
        before = kernel.timekeeper.ago(limits.keep_days * 86_400)
        try:
            more = upkeep.prune(kernel.journal, before, limits.max_mb * 1e6)
        except (sqlite3.Error, OSError) as error:
            _log.warning("Cannot prune the journal: %s", error)
            if isinstance(error, sqlite3.Error):
                kernel.journal.examine(error)
            more = False
        await asyncio.sleep(0.005 if more else _PRUNE_EVERY_S)


async def roll_up(kernel: Kernel) -> None:
    """Keep the scorecards' rollups near the end of the journal.

    Another process does the work, since a thread would compete with decisions for the interpreter.
    """
    home, reached = kernel.home, 0
    argv = (sys.executable, "-P", "-m", "leverframe.analysis.scorecards", home.config, home.state)
    while True:
        await asyncio.sleep(_LOOK_EVERY_S)
        if kernel.journal.last_id - reached < _ROLL_UP_AFTER:
            continue
        reached = kernel.journal.last_id
        try:
            # The loop's own way to start a process forks, which holds up every decision.
            worker = await kernel.pool.run(lambda: subprocess.Popen(argv, stderr=subprocess.PIPE))
        except OSError as error:
            _log.warning("Cannot update the scorecards: %s", error)
            continue
        try:
            while worker.poll() is None:
                await asyncio.sleep(_LOOK_EVERY_S)
        finally:
            worker.kill()
        if said := worker.communicate()[1]:
            _log.warning("Cannot update the scorecards: %s", said.decode(errors="replace").strip())


@dataclass(frozen=True)
class _Interest:
    files: frozenset[Path]
    trusted: frozenset[Path]
    """Folders in which only code and manifests matter."""
    installed: frozenset[Path]
    """Folders in which every file is part of a digest."""

    @classmethod
    def of(cls, kernel: Kernel) -> "_Interest":
        home, shelf = kernel.home, kernel.loader.shelf
        named = {home.config, *Policy.paths(home), *kernel.loader.policy.signers()}
        installations = [each.installation for each in kernel.loader.shelved if each.installation]
        sources = {Path(each.watched) for each in installations if each.watched}
        named |= {shelf.record(each.manifest.name) for each in kernel.loader.shelved}
        named |= set(filter(Path.is_file, sources))
        aliases = (
            alias for path in named for alias in (path.resolve(), path.parent.resolve() / path.name)
        )
        installed = {*map(shelf.code, installations), *(sources - named)}
        return cls(
            frozenset({*named, *aliases}), frozenset(kernel.loader.watched), frozenset(installed)
        )

    def matters(self, change: watchfiles.Change, path: str) -> bool:
        changed = Path(path)
        if changed in self.files:
            return True
        if any(map(changed.is_relative_to, self.trusted)) and changed.suffix in (".py", ".toml"):
            return True
        return any(map(changed.is_relative_to, self.installed)) and changed.name not in LEFT_BEHIND

    def folders(self) -> set[Path]:
        """Editors replace a file rather than write to it, so it is the folders that are watched."""
        folders = {file.parent for file in self.files if file.parent.is_dir()}
        for plugin in self.trusted | self.installed:
            for count, (folder, inner, _) in enumerate(os.walk(plugin)):
                inner[:] = [name for name in inner if name not in LEFT_BEHIND]
                folders.add(Path(folder))
                if count == _MAX_FOLDERS:
                    break
        return folders


async def watch_settings(kernel: Kernel) -> None:
    """Reload when the settings, the policy or a plugin's files are saved."""
    while True:
        interest = _Interest.of(kernel)
        folders = interest.folders()
        # Looked for and not watched for: a watch on /etc wakes whenever any program starts.
        missing = {file.parent for file in interest.files} - folders
        changes = watchfiles.awatch(
            *folders,
            watch_filter=interest.matters,
            recursive=False,
            rust_timeout=200,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        try:
            # The first wake-up covers a save made before the watch began.
            await anext(changes)
            await _catch_up(kernel)
            roster = None
            async for changed in changes:
                if any(map(Path.is_dir, missing)):
                    break
                if changed:
                    await _catch_up(kernel)
                    if any(_is_settings(kernel, Path(path)) for _, path in changed):
                        kernel.recorder.note("action", "Reloaded the settings.", command="reload")
                # Each reload makes a new roster, also one that an install caused.
                if roster is not kernel.roster:
                    roster, now = kernel.roster, _Interest.of(kernel)
                    if (now, now.folders()) != (interest, folders):
                        break
        except FileNotFoundError:
            await asyncio.sleep(0.05)
        except (OSError, RuntimeError) as error:
            kernel.recorder.alert("watch", f"Saved settings are not noticed at once: {error}")
            await asyncio.sleep(5)
            await _catch_up(kernel)
        finally:
            await changes.aclose()


async def _catch_up(kernel: Kernel) -> None:
    await kernel.reload()
    await kernel.installer.follow_sources()


def _is_settings(kernel: Kernel, path: Path) -> bool:
    """Changes to installed plugins get records of their own."""
    installed = [each.installation for each in kernel.loader.shelved if each.installation]
    theirs = [
        kernel.loader.shelf.folder,
        *(Path(each.watched) for each in installed if each.watched),
    ]
    return not any(map(path.is_relative_to, theirs))
