"""A plugin on its way to being installed: a private copy, which is what gets reviewed."""

import tempfile
from pathlib import Path

from leverframe.client import variables
from leverframe.config.document import Document
from leverframe.core.errors import LeverframeError
from leverframe.core.switches import Mode
from leverframe.plugins import files
from leverframe.plugins.claude.derive import derive
from leverframe.plugins.installation import Choices, Installation, Shelf, Source
from leverframe.plugins.manifest import FILE_NAME, Manifest
from leverframe.plugins.source import fetch, without_credentials


class Candidate:
    """Making one runs none of the plugin's code. Closing it deletes the copy."""

    def __init__(self, source: Source, linked: bool = False) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="leverframe-")
        self.folder = Path(self._scratch.name, "plugin").resolve()
        self.notes: list[str] = []
        """What the operator should know that a manifest does not say."""
        self.unsupported: list[str] = []
        try:
            self.installation = self._stage(source, linked)
        except BaseException:
            self.close()
            raise

    @classmethod
    def update_of(cls, shelf: Shelf, name: str, ref: str = "") -> "Candidate":
        """What an installed plugin's source holds now."""
        old = shelf.read(name)
        candidate = cls(old.source.model_copy(update={"ref": ref or old.source.ref}), old.linked)
        if (renamed := candidate.installation.name) != name:
            candidate.close()
            raise LeverframeError(
                f"{old.source} now holds {renamed}. Install that, and remove {name}."
            )
        return candidate

    def __enter__(self) -> "Candidate":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._scratch.cleanup()

    def keep_choices(self, shelf: Shelf) -> None:
        """An update starts from what the operator chose before."""
        if (old := shelf.find(self.installation.name)) and old.kind == self.installation.kind:
            self.choose(old.choices)

    def is_installed(self, shelf: Shelf) -> bool:
        """Whether exactly this is installed, with its files intact."""
        old = shelf.find(self.installation.name)
        if old is None or old.model_copy(update={"since": 0}) != self.installation:
            return False
        try:
            shelf.seal(old).check()
        except files.TamperedError:
            return False
        return True

    def request(self, mode: Mode | None) -> dict[str, object]:
        """The arguments of the control that installs it."""
        return {
            "installation": self.installation.model_dump(mode="json"),
            "staged": str(self.folder),
            "mode": mode,
            "variables": variables.values(self.installation.approved().permissions.env),
        }

    def choose(self, choices: Choices) -> None:
        self.installation = self.installation.model_copy(update={"choices": choices})

    def _stage(self, source: Source, linked: bool) -> Installation:
        local, name = fetch(source, self.folder)
        source = without_credentials(source)
        if linked and local is None:
            raise LeverframeError(f"This needs a folder on this machine, which {source} is not.")
        shown = local or Path(name)
        native = (self.folder / FILE_NAME).is_file()
        if native:
            manifest = self._declared(shown)
            if source.name not in ("", manifest.name):
                raise LeverframeError(
                    f"Its {FILE_NAME} names it {manifest.name}; leave out --name."
                )
        else:
            derived = derive(self.folder, shown, source.name, name)
            manifest, self.notes, self.unsupported = derived
        self.notes += manifest.warnings()
        self.files = files.listing(self.folder)
        return Installation(
            format=1,
            name=manifest.name,
            kind="leverframe" if native else "claude",
            source=source,
            watched=str(local or ""),
            linked=linked,
            digest=files.digest(self.files),
            manifest=manifest.model_dump(mode="json", exclude_defaults=True),
        )

    def _declared(self, shown: Path) -> Manifest:
        """Mistakes are reported under the author's path, not the copy's."""
        document = Document.read(self.folder / FILE_NAME, shown / FILE_NAME)
        manifest = document.parse(Manifest)
        if not (self.folder / manifest.module).is_file():
            problem = f"There is no {manifest.module}. Add it, or name the file that has the hooks"
            raise document.error(["module"], problem)
        return manifest
