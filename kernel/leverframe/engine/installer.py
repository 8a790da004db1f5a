"""Putting a reviewed plugin into service, taking one out, and following the sources of the rest."""

import asyncio
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from leverframe.config.document import Document
from leverframe.config.policy import Policy
from leverframe.core.errors import LeverframeError
from leverframe.core.switches import Mode, Switch, Target
from leverframe.engine.housing import WorkerRunner
from leverframe.engine.pocket import Pocket
from leverframe.engine.roster import Roster
from leverframe.engine.switchboard import require_unlocked
from leverframe.plugins import admission, files
from leverframe.plugins.candidate import Candidate
from leverframe.plugins.installation import Installation
from leverframe.plugins.manifest import Manifest
from leverframe.plugins.review import review

if TYPE_CHECKING:
    from leverframe.engine.kernel import Kernel


class Installer:
    def __init__(self, kernel: "Kernel") -> None:
        self._kernel = kernel
        self._shelf = kernel.loader.shelf
        self._changing = asyncio.Lock()
        self._followed: dict[str, object] = {}
        self._pocket: Pocket | None = None

    async def install(
        self, installation: Installation, staged: Path, mode: Mode | None, values: Mapping[str, str]
    ) -> None:
        """With no `mode`, switches stay as they are. If this raises, nothing has changed."""
        kernel, name = self._kernel, installation.name
        async with self._changing:
            manifest, policy = installation.approved(), Policy.read(kernel.home)
            old = self._shelf.find(name)
            kernel.recorder.clear(f"variables:{name}")
            self._require_room(manifest, mode, policy)
            try:
                await kernel.pool.run(lambda: self._shelve(installation, staged, policy))
                self.supply({key: values[key] for key in manifest.permissions.env if key in values})
                if mode != "off":
                    await self._try_out(installation, manifest)
                self._switch(manifest, mode, fresh=old is None)
                since = old.since if old else kernel.clock.wall()
                self._shelf.write(installation.model_copy(update={"since": since}))
                await kernel.reload()
                # Where the same files were put back, its workers still hold on to the old ones.
                self._refresh(lambda each: each.name == name)
                kernel.recorder.clear(f"review:{name}")
            except (OSError, files.TamperedError) as error:
                raise LeverframeError(f"{name} was not installed: {error}.") from None
            finally:
                await self._tidy(name)

    async def remove(self, name: str) -> None:
        kernel = self._kernel
        async with self._changing:
            self._shelf.record(name).unlink(missing_ok=True)
            await kernel.reload()
            if name not in kernel.roster.plugins:
                kernel.switchboard.forget(name)
            await self._tidy(name)

    @property
    def wanted_variables(self) -> set[str]:
        shelved = self._kernel.loader.shelved
        return {name for each in shelved for name in each.manifest.permissions.env}

    def keep_variables_in(self, pocket: Pocket) -> None:
        """Take over what an earlier kernel was supplied with, and leave the same for the next."""
        self._pocket = pocket
        self.supply(pocket.peek())

    def supply(self, values: Mapping[str, str]) -> None:
        """Workers that hold other values make way for new ones."""
        held = self._kernel.loader.housing.variables
        changed = {name for name, value in values.items() if held.get(name) != value}
        held.update(values)
        self._pocket_variables()
        for each in self._kernel.loader.shelved:
            if held.keys() >= set(each.manifest.permissions.env):
                self._kernel.recorder.clear(f"variables:{each.manifest.name}")
        self._refresh(lambda manifest: not changed.isdisjoint(manifest.permissions.env))

    async def follow_sources(self) -> None:
        """Bring changed sources up for review. A linked one goes live if it asks for no more."""
        for each in self._kernel.loader.shelved:
            if (old := each.installation) and old.watched:
                try:
                    await self._follow(old)
                except (LeverframeError, OSError) as error:
                    self._needs_review(old, f"cannot be used as it is now: {error}")

    async def _follow(self, old: Installation) -> None:
        kernel, source = self._kernel, Path(old.watched)
        if not source.exists():
            return
        state = (old, await kernel.pool.run(lambda: files.stamp(source, files.LEFT_BEHIND)))
        if self._followed.get(old.name) == state:
            return
        self._followed[old.name] = state
        with await kernel.pool.run(lambda: Candidate(old.source, old.linked)) as candidate:
            candidate.choose(old.choices)
            new = candidate.installation
            if new.digest == old.digest:
                kernel.recorder.clear(f"review:{old.name}")
            elif not old.linked or new.name != old.name:
                self._needs_review(old, "has changed.")
            elif (await kernel.pool.run(lambda: review(kernel.home, candidate))).asks_for_more:
                self._needs_review(old, "now asks for more.")
            elif self._shelf.find(old.name) == old:
                await self.install(new, candidate.folder, None, {})
                text = f"Reloaded {old.name} from {source}."
                kernel.recorder.note("action", text, command="plugin reload", digest=new.digest)

    def _pocket_variables(self) -> None:
        if self._pocket:
            self._pocket.put(self._kernel.loader.housing.variables)

    def _refresh(self, outdated: Callable[[Manifest], bool]) -> None:
        for plugin in self._kernel.roster.plugins.values():
            if isinstance(plugin.runner, WorkerRunner) and outdated(plugin.manifest):
                plugin.runner.crew.refresh()

    def _needs_review(self, old: Installation, what: str) -> None:
        self._kernel.recorder.alert(
            f"review:{old.name}",
            f"{old.watched} {what} The approved {old.name} keeps running. "
            f"Review the change with `leverframe plugin update {old.name}`.",
        )

    def _require_room(self, manifest: Manifest, mode: Mode | None, policy: Policy) -> None:
        kernel, name = self._kernel, manifest.name
        if folder := kernel.loader.built_in.get(name):
            way_out = "Rename it in its manifest, or for a Claude Code plugin, add --name."
            raise LeverframeError(f"The plugin in {folder} is already named {name}. {way_out}")
        if given := kernel.settings.plugins.get(name):
            manifest.settings_from(Document.read(kernel.home.config), given)
        # An update must not do by leaving a hook out what a switch may not.
        kept = {(hook.name, hook.phase.name) for hook in manifest.declared_hooks()}
        running = (hook for hook in kernel.roster.hooks if hook.plugin == name)
        dropped = (hook for hook in running if (hook.name, hook.phase.name) not in kept)
        require_unlocked(Switch(Target(plugin=name), "off"), dropped, kernel.roster)
        if mode:
            switch = Switch(Target(plugin=name), mode)
            require_unlocked(switch, manifest.declared_hooks(), Roster(locks=policy.locks))

    def _shelve(self, installation: Installation, staged: Path, policy: Policy) -> None:
        seal = self._shelf.seal(installation)
        try:
            seal.check()
        except files.TamperedError:
            files.Seal(staged, installation.digest).check()
            shutil.rmtree(seal.folder, ignore_errors=True)
            files.copy(staged, seal.folder)
            seal.check()
        if found := admission.objections(installation, seal.folder, policy):
            raise LeverframeError(f"{installation.name} was not installed. {' '.join(found)}")

    async def _try_out(self, installation: Installation, manifest: Manifest) -> None:
        shelf, name = self._shelf, manifest.name
        runner = self._kernel.loader.housing.runner(
            manifest, shelf.seal(installation), shelf.data(name), shelf.log(name)
        )
        try:
            await runner.crew.try_out()
        except LeverframeError as error:
            raise LeverframeError(
                f"{name} was not installed, as it fails to load: {error}."
            ) from None
        finally:
            runner.close()

    def _switch(self, manifest: Manifest, mode: Mode | None, fresh: bool) -> None:
        """Before the plugin loads, so that it enforces nothing that it was not meant to."""
        as_it_comes = mode == "on" and fresh and manifest.on_by_default
        if mode and not as_it_comes:
            self._kernel.switchboard.flip(Switch(Target(plugin=manifest.name), mode))
            self._kernel.journal.flush()

    async def _tidy(self, name: str) -> None:
        held = self._kernel.loader.housing.variables
        for variable in held.keys() - self.wanted_variables:
            del held[variable]
        self._pocket_variables()
        if name not in self._shelf.names():
            for topic in ("review", "failing", "name", "variables"):
                self._kernel.recorder.clear(f"{topic}:{name}")
        await self._kernel.pool.run(lambda: self._shelf.sweep(name))
