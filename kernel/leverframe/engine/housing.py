"""What the workers of installed plugins are given: their folders, limits and variables."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from leverframe.client.door import HookDoor
from leverframe.client.home import Home
from leverframe.config.policy import SYSTEM_POLICY
from leverframe.config.settings import WorkerSettings
from leverframe.core.secrets import Detector
from leverframe.engine.handlers.runner import HandlerRunner
from leverframe.engine.roster import bundled_folder
from leverframe.hosts.known import CONNECTORS
from leverframe.plugins.claude.manifest import HandlerManifest
from leverframe.plugins.files import Seal
from leverframe.plugins.manifest import Manifest
from leverframe.runners.confined import ConfinedRunner
from leverframe.runners.crew import Crew, Quarters
from leverframe.runners.output import Output
from leverframe.runners.reach import Preserve
from leverframe.runners.usage import Limits

WorkerRunner = ConfinedRunner | HandlerRunner
# A shorter value is a flag or a level, and masking it would garble the log.
_SECRET_FROM_LENGTH = 8


class Housing:
    def __init__(self, home: Home, detector: Detector, warn: Callable[[str, str], None]) -> None:
        """`warn` takes an alert's key and text."""
        self._warn = warn
        self._home = home
        self._detector = detector
        self.limits = WorkerSettings()
        self.variables: dict[str, str] = {}
        """Values that clients supplied for the variables that plugins declare. Never saved."""
        self.unreviewed: Iterable[Path] = ()
        """Folders whose code runs without a review, so that no plugin may change them."""

    def runner(self, manifest: Manifest, seal: Seal, data: Path, log: Path) -> WorkerRunner:
        """It starts no worker until it is called. The plugin need not be installed."""
        output = Output(log, self._mask)
        key = f"{self._home.secret('fingerprint-key')} {manifest.name}"
        quarters = Quarters(
            seal=seal,
            data=data,
            output=output,
            detector_key=hashlib.sha256(key.encode()).digest(),
            preserve=self._preserve,
            variables=lambda: self._values(manifest),
            limits=self._limits(manifest),
        )
        kind = HandlerRunner if isinstance(manifest, HandlerManifest) else ConfinedRunner
        return kind(Crew(manifest, quarters))

    def _limits(self, manifest: Manifest) -> Limits:
        given = self.limits
        memory_mb = given.program_memory_mb if manifest.permissions.subprocess else given.memory_mb
        return Limits(memory_mb=memory_mb, threads=given.threads, data_mb=given.data_mb)

    def _values(self, manifest: Manifest) -> Mapping[str, str]:
        known, wanted = os.environ | self.variables, manifest.permissions.env
        if missing := [name for name in wanted if name not in known]:
            self._warn(
                f"variables:{manifest.name}",
                f"{manifest.name} has no value for {', '.join(missing)}. "
                "To give it one, run `leverframe start` in a shell where that is set.",
            )
        return {name: known[name] for name in wanted if name in known}

    def _mask(self, text: str) -> str:
        for name, value in self.variables.items():
            text = text.replace(value, f"${name}") if len(value) >= _SECRET_FROM_LENGTH else text
        return self._detector.mask(text)

    def _preserve(self) -> Preserve:
        home = self._home
        code = (bundled_folder(), *self.unreviewed)
        tokens = (file for host in CONNECTORS.values() for file in host.files_with_the_token(home))
        return Preserve(
            hidden=tuple(map(str, (home.state, home.config, *tokens))),
            frozen=tuple(map(str, (home.config.parent, SYSTEM_POLICY.parent, *code))),
            port=HookDoor.of(home).port,
        )
