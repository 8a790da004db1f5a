"""What is kept of installed plugins. Every later version has to open this.

plugins/NAME.json        the approval; writing it is what installs a plugin
plugins/NAME/DIGEST/     the files that were reviewed
plugins/NAME/data/       the plugin's own folder
plugins/NAME/log         what its workers printed
"""

import contextlib
import functools
import json
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import Field

from leverframe.client.files import write_atomically
from leverframe.client.home import Home
from leverframe.config.document import Document, Table, unknown
from leverframe.config.policy import NAME_PATTERN, PhaseName
from leverframe.core.errors import LeverframeError
from leverframe.core.phases import HighRiskGrant
from leverframe.plugins.claude.manifest import HandlerManifest
from leverframe.plugins.files import Seal
from leverframe.plugins.manifest import Manifest, PermittedPath, VariableName

FORMAT = 1
_seal = functools.lru_cache(256)(Seal)
M = TypeVar("M", bound=Manifest)


class Source(Table):
    location: str
    """An absolute path or a URL."""
    part: str = ""
    """A folder inside it, or a plugin in its marketplace."""
    ref: str = ""
    name: str = ""
    """What the operator named a Claude Code plugin."""

    def __str__(self) -> str:
        return "#".join(filter(None, (self.location, self.part))) + (self.ref and f" at {self.ref}")


class Choices(Table):
    """What the operator changed about a manifest. Updates keep it."""

    without: list[PhaseName] = []
    mandatory: bool = False
    network: bool = False
    read: list[PermittedPath] = []
    write: list[PermittedPath] = []
    env: list[VariableName] = []
    grants: list[HighRiskGrant] = []

    def applied(self, manifest: M) -> M:
        declared = manifest.permissions
        wider: dict[str, Any] = {
            kind: list(dict.fromkeys(getattr(declared, kind) + getattr(self, kind)))
            for kind in ("read", "write", "env")
        }
        wider["network"] = declared.network or self.network
        hooks = [
            hook.model_copy(update={"mandatory": True}) if self.mandatory and hook.refuses else hook
            for hook in manifest.hooks
        ]
        update = {
            "hooks": hooks,
            "permissions": declared.model_copy(update=wider),
            "grants": list(dict.fromkeys(manifest.grants + self.grants)),
        }
        return manifest.model_copy(update=update).without(self.without)


class Installation(Table):
    format: Literal[1]
    name: str = Field(pattern=NAME_PATTERN)
    kind: Literal["leverframe", "claude"]
    source: Source
    watched: str = ""
    """The local file or folder that it came from."""
    linked: bool = False
    """Whether changes there go live by themselves, as long as they ask for no more."""
    digest: str = Field(pattern=r"^[0-9a-f]{64}$")
    manifest: dict[str, Any]
    """As declared or derived when it was reviewed."""
    choices: Choices = Choices()
    since: float = 0
    """When it was first installed, which is its place in the load order."""

    def declared(self) -> Manifest:
        """Raises if this Leverframe cannot run what it asks for."""
        model = HandlerManifest if self.kind == "claude" else Manifest
        data = self.manifest | {"name": self.name}
        return Document(Path(f"{self.name}'s manifest"), "").validate(model, data)

    def approved(self) -> Manifest:
        return self.choices.applied(self.declared())


@dataclass(frozen=True)
class Shelf:
    folder: Path

    @classmethod
    def of(cls, home: Home) -> "Shelf":
        return cls(home.state / "plugins")

    def names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("[!.]*.json"))

    def record(self, name: str) -> Path:
        return self.folder / f"{name}.json"

    def code(self, installation: Installation) -> Path:
        return self.folder.resolve() / installation.name / installation.digest[:16]

    def seal(self, installation: Installation) -> Seal:
        """The same one each time, since it remembers what it has found intact."""
        return _seal(self.code(installation), installation.digest)

    def data(self, name: str) -> Path:
        return self.folder.resolve() / name / "data"

    def log(self, name: str) -> Path:
        return self.folder / name / "log"

    def require(self, name: str) -> None:
        if name not in (names := self.names()):
            raise LeverframeError(unknown("installed plugin", name, names))

    def read(self, name: str) -> Installation:
        self.require(name)
        document = Document.read(self.record(name))
        try:
            data = json.loads(document.text)
            newer = data["format"] > FORMAT
        except (ValueError, TypeError, KeyError):
            raise LeverframeError(f"{document.path} is damaged. Install {name} again.") from None
        if newer:
            raise LeverframeError(f"{document.path} was written by a later Leverframe.")
        return document.validate(Installation, data | {"name": name})

    def find(self, name: str) -> Installation | None:
        """`None` also where the record is damaged, since installing again is the way out."""
        with contextlib.suppress(LeverframeError):
            return self.read(name)
        return None

    def write(self, installation: Installation) -> None:
        data = json.dumps(installation.model_dump(mode="json"), indent=2)
        write_atomically(self.record(installation.name), data.encode())

    def sweep(self, name: str) -> None:
        """Delete what the plugin's record does not refer to; everything, if there is no record."""
        kept: Collection[Path] = ()
        if installation := self.find(name):
            kept = (self.code(installation), self.data(name), self.log(name).resolve())
        elif self.record(name).exists():
            return
        for path in (self.folder.resolve() / name).glob("*"):
            if path not in kept:
                shutil.rmtree(path, ignore_errors=True)
        if not kept:
            shutil.rmtree(self.folder / name, ignore_errors=True)
