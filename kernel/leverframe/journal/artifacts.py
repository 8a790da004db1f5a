"""Large bodies, kept as files named by their SHA-256."""

import hashlib
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Artifact:
    digest: str
    size: int


@dataclass(frozen=True, slots=True)
class Artifacts:
    folder: Path

    def path(self, digest: str) -> Path:
        return self.folder / digest[:2] / digest

    def write(self, masked: bytes) -> Artifact:
        digest = hashlib.sha256(masked).hexdigest()
        path = self.path(digest)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # No fsync: like the journal's own commits, this survives a killed process, not a power cut.
        descriptor, draft = tempfile.mkstemp(dir=path.parent)
        try:
            with open(descriptor, "wb") as file:
                file.write(masked)
            os.replace(draft, path)
        except OSError:
            os.unlink(draft)
            raise
        return Artifact(digest, len(masked))

    def intact(self, digest: str) -> bool:
        try:
            with self.path(digest).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == digest
        except OSError:
            return False
