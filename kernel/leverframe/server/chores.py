"""What a running kernel does between events."""

import asyncio
import logging
import os
import sqlite3
from pathlib import Path

import watchfiles

from leverframe.engine.kernel import Kernel
from leverframe.journal import upkeep

_CHECKPOINT_EVERY_S = 0.5
_PRUNE_EVERY_S = 60
_log = logging.getLogger(__name__)


async def checkpoint(kernel: Kernel) -> None:
    while True:
        await kernel.journal.wait_past(kernel.journal.last_id)
        await asyncio.sleep(_CHECKPOINT_EVERY_S)
        try:
            await kernel.pool.run(lambda: upkeep.checkpoint(kernel.home.journal))
        except sqlite3.Error as error:
            _log.warning("Cannot checkpoint the journal: %s", error)


async def prune(kernel: Kernel) -> None:
    while True:
        limits = kernel.settings.journal
        before = kernel.clock.wall() - limits.keep_days * 86_400
        try:
            more = upkeep.prune(kernel.journal, before, limits.max_mb * 1e6)
        except (sqlite3.Error, OSError) as error:
            _log.warning("Cannot prune the journal: %s", error)
            more = False
        await asyncio.sleep(0.005 if more else _PRUNE_EVERY_S)


async def watch_settings(kernel: Kernel) -> None:
    """Reload when the settings, or a plugin that they name, are saved."""
    while True:
        files, folders = _watched(kernel)

        def matters(_: watchfiles.Change, path: str, files: set[Path] = files) -> bool:
            changed = Path(path)
            in_plugin = any(map(changed.is_relative_to, kernel.loader.watched))
            return changed in files or (in_plugin and changed.suffix in (".py", ".toml"))

        # Editors replace a file rather than write to it, so it is the folders that are watched.
        changes = watchfiles.awatch(
            *folders, watch_filter=matters, recursive=False, rust_timeout=200, yield_on_timeout=True
        )
        try:
            # The first wake-up covers a save made before the watch began.
            await anext(changes)
            await kernel.reload()
            if (files, folders) != _watched(kernel):
                continue
            async for changed in changes:
                if changed:
                    await kernel.reload()
                    kernel.recorder.note("action", "Reloaded the settings.", command="reload")
                    if (files, folders) != _watched(kernel):
                        break
        except (OSError, RuntimeError) as error:
            kernel.recorder.alert("watch", f"Saved settings are not noticed at once: {error}")
            await asyncio.sleep(5)
            await kernel.reload()
        finally:
            await changes.aclose()


def _watched(kernel: Kernel) -> tuple[set[Path], set[Path]]:
    config = kernel.home.config
    files = {config, config.resolve(), config.parent.resolve() / config.name}
    folders = {file.parent for file in files}
    for plugin in kernel.loader.watched:
        for folder, inner, _ in os.walk(plugin):
            inner[:] = [name for name in inner if not name.startswith((".", "__pycache__"))]
            folders.add(Path(folder))
    return files, {folder for folder in folders if folder.is_dir()}
