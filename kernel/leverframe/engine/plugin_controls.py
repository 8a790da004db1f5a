"""What an operator can ask of the kernel about installed plugins. See `Controls` for the rest."""

import asyncio
from pathlib import Path
from typing import Any

from leverframe.config.document import Document
from leverframe.core.errors import LeverframeError, UnconfirmedError
from leverframe.core.switches import Mode, Switch, Target
from leverframe.engine.kernel import Kernel
from leverframe.engine.switchboard import require_unlocked
from leverframe.plugins.installation import Installation

_MODES = {"on": " It is on.", "shadow": " It runs in shadow.", "off": " It is switched off."}


class PluginControls:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    async def plugin_install(
        self,
        installation: dict[str, Any],
        staged: str,
        mode: Mode | None = None,
        variables: dict[str, str] | None = None,
    ) -> str:
        """Install what a client has reviewed. `staged` has to hold the files of that digest."""
        approved = Document(Path("The approval"), "").validate(Installation, installation)
        # A client that goes away must not leave this half done.
        return await asyncio.shield(self._install(approved, Path(staged), mode, variables or {}))

    async def plugin_remove(self, name: str, confirmed: bool = False) -> str:
        kernel = self._kernel
        if name in kernel.loader.built_in and name not in kernel.loader.shelf.names():
            raise LeverframeError(
                f"{name} is bundled, or listed in `trusted_plugins`. "
                f"Switch it off with `leverframe disable --plugin {name}`."
            )
        kernel.loader.shelf.require(name)
        hooks = [hook for hook in kernel.roster.hooks if hook.plugin == name]
        require_unlocked(Switch(Target(plugin=name), "off"), hooks, kernel.roster)
        if not confirmed:
            guards = any(hook.mandatory for hook in hooks)
            lost = " That ends its mandatory protection." if guards else ""
            raise UnconfirmedError(f"This removes {name}, and deletes its data and its log.{lost}")
        await asyncio.shield(kernel.installer.remove(name))
        await kernel.recorder.note(
            "action", f"Removed {name}.", command="plugin remove", plugin=name
        )
        return f"Removed {name}."

    async def plugin_variables(self) -> list[str]:
        """The names of the variables that installed plugins were approved to read."""
        return sorted(self._kernel.installer.wanted_variables)

    async def plugin_supply(self, values: dict[str, str]) -> None:
        installer = self._kernel.installer
        installer.supply(
            {name: values[name] for name in installer.wanted_variables & values.keys()}
        )

    async def _install(
        self, approved: Installation, staged: Path, mode: Mode | None, variables: dict[str, str]
    ) -> str:
        kernel, manifest = self._kernel, approved.approved()
        verb = "Updated" if approved.name in kernel.loader.shelf.names() else "Installed"
        await kernel.installer.install(approved, staged, mode, variables)
        text = f"{verb} {manifest.name} {manifest.version}.{_MODES[mode] if mode else ''}"
        await kernel.recorder.note(
            "action",
            text,
            command="plugin install",
            plugin=manifest.name,
            source=str(approved.source),
            digest=approved.digest,
            permissions=manifest.permissions.model_dump(exclude={"reasons"}),
        )
        # Starting its trial worker has raised this, if a variable is missing.
        missing = kernel.recorder.alerts.get(f"variables:{manifest.name}")
        return f"{text} {missing['text']}" if missing else text
