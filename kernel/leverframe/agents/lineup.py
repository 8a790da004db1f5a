"""The plugins and function hooks of an in-process kernel."""

import itertools
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

from leverframe.config.document import Document, unknown
from leverframe.config.policy import NAME_PATTERN
from leverframe.config.settings import Settings
from leverframe.core.errors import LeverframeError
from leverframe.core.phases import HighRiskGrant
from leverframe.core.switches import Switch, Target
from leverframe.engine.kernel import Kernel
from leverframe.engine.roster import Plugin, Roster
from leverframe.plugins.manifest import API_VERSION, HookEntry, Manifest, Permissions
from leverframe.runners.local import LocalRunner

APP = "app"
"""The plugin that function hooks belong to."""
_ARGUMENTS = Document(Path("in_process()"), "")


class Lineup:
    def __init__(
        self,
        plugins: Iterable[str | os.PathLike[str]],
        settings: Mapping[str, Mapping[str, Any]],
        defaults: bool,
    ) -> None:
        wanted = [plugins] if isinstance(plugins, str | os.PathLike) else list(plugins)
        self._names = [e for e in wanted if isinstance(e, str) and re.match(NAME_PATTERN, e)]
        folders = (each for each in wanted if each not in self._names)
        given = {
            "trusted_plugins": [os.path.abspath(os.path.expanduser(each)) for each in folders],
            "plugins": {name: dict(values) for name, values in settings.items()},
        }
        self._settings = _ARGUMENTS.validate(Settings, given)
        self._defaults = defaults
        self._entries: list[HookEntry] = []
        self._runner = LocalRunner()

    async def load(self, kernel: Kernel) -> None:
        """Raises for whatever a running kernel would raise an alert about: nobody would see it."""
        kernel.loader.give(self._settings, _ARGUMENTS)
        await kernel.reload()
        found, locks = kernel.roster.plugins, kernel.roster.locks
        if broken := [name for name, plugin in found.items() if plugin.problem]:
            raise LeverframeError(kernel.recorder.alerts[f"load:{broken[0]}"]["text"])
        for name in self._names:
            if name not in found:
                problem = unknown("bundled plugin", name, found).removesuffix(".")
                raise LeverframeError(f'{problem} (For a folder, write "./{name}".)')
        if APP in found:
            raise LeverframeError(f"The name `{APP}` is for function hooks. Rename that plugin.")
        named = {*self._names, *self._settings.plugins}
        named |= {name for name, plugin in found.items() if plugin.tier != "bundled"}
        locked = {hook.plugin for hook in kernel.roster.hooks if kernel.roster.lock_on(hook)}
        usual = {name for name in found if self._defaults and found[name].manifest.on_by_default}
        kept = named | locked | usual
        for name in found.keys() - kept:
            found[name].retire()
        chosen = (found[name] for name in found if name in kept)
        kernel.roster = Roster(chosen, locks, kernel.roster.unread)
        for name in named & found.keys():
            if not found[name].manifest.on_by_default:
                kernel.switchboard.flip(Switch(Target(name), "on"))

    def add(self, kernel: Kernel, function: Callable[..., Any], fields: Mapping[str, Any]) -> None:
        name = self._name_for(function)
        entry = Document(Path(f"hook {name}"), "").validate(HookEntry, {"name": name, **fields})
        # The program's own code could do all that a grant allows without asking.
        grants = list(get_args(HighRiskGrant))
        manifest = Manifest(
            name=APP,
            version="0",
            api=f"=={API_VERSION}",
            grants=grants,
            hooks=[*self._entries, entry],
            permissions=Permissions(read=["/"]),
        )
        self._entries.append(entry)
        self._runner.adopt(name, function)
        settings = manifest.settings_from(_ARGUMENTS, {})
        plugin = Plugin(manifest, Path.cwd(), "user", settings, self._runner, "", None)
        old = kernel.roster
        kernel.roster = Roster([*old.plugins.values(), plugin], old.locks, old.unread)

    def _name_for(self, function: Callable[..., Any]) -> str:
        name = getattr(function, "__name__", "")
        name = name if name.isascii() and name.isidentifier() else "hook"
        taken = {entry.name for entry in self._entries}
        names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        return next(each for each in names if each not in taken)
