"""Calling one plugin's hooks outside any kernel, with a real context that leaves nothing behind."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from leverframe.client.home import Home
from leverframe.config.document import Document
from leverframe.core.arrival import Arrival
from leverframe.core.chain import Call, Reply
from leverframe.core.events import Event
from leverframe.core.hooks import Hook
from leverframe.core.secrets import Detector
from leverframe.engine.context import HookContext, Scene
from leverframe.engine.driver import attempt
from leverframe.engine.roster import Plugin
from leverframe.engine.sessions import Sessions
from leverframe.journal.artifacts import Artifacts
from leverframe.journal.schema import open_for_writing
from leverframe.journal.writer import Journal
from leverframe.plugins.manifest import Manifest
from leverframe.runners.runner import Runner


class Trial:
    def __init__(
        self, manifest: Manifest, folder: Path, runner: Runner, settings: Mapping[str, Any]
    ) -> None:
        values = manifest.settings_from(Document(Path("settings"), ""), settings)
        self.plugin = Plugin(manifest, folder, "user", values, runner, "", None)
        self._scratch = tempfile.TemporaryDirectory(prefix="leverframe-")
        self.home = Home.at(Path(self._scratch.name, "leverframe"))
        artifacts = Artifacts(self.home.artifacts)
        self.journal = Journal(open_for_writing(None), artifacts, Detector(b"trial"))
        self._sessions = Sessions(self.journal)
        self.project = Path(self._scratch.name, "project").resolve()
        """An empty folder, unless it is set to another before the first call."""
        self.project.mkdir()

    async def call(self, hook: Hook, event: Event, session: str, now: float) -> Reply:
        arrival = Arrival(
            host="test",
            session=session,
            phase=hook.phase.name,
            event=event,
            cwd=str(self.project),
            can=hook.phase.accepts,
        )
        live = self._sessions.enter(arrival, now)
        scene = Scene(self.home, self.journal, live, arrival, now)
        context = HookContext(scene, self.plugin, hook)
        return await attempt(Call(hook, event, hook.timeout_ms), self.plugin, context)

    def close(self) -> None:
        self.plugin.retire()
        self.journal.close()
        self._scratch.cleanup()
