"""Where Leverframe keeps its files."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from leverframe.client.files import write_atomically


@dataclass(frozen=True)
class Home:
    config: Path
    """The settings file."""
    state: Path
    """An owner-only folder. One kernel runs for each."""

    @classmethod
    def at(cls, folder: Path) -> "Home":
        return cls(folder / "config.toml", folder / "state")

    @classmethod
    def find(cls) -> "Home":
        if folder := os.environ.get("LEVERFRAME_HOME"):
            return cls.at(Path(os.path.abspath(os.path.expanduser(folder))))
        if sys.platform == "darwin":
            return cls.at(Path.home() / "Library/Application Support/leverframe")
        return cls(
            _xdg("XDG_CONFIG_HOME", ".config") / "leverframe/config.toml",
            _xdg("XDG_STATE_HOME", ".local/state") / "leverframe",
        )

    @property
    def control_socket(self) -> Path:
        return self.state / "control.sock"

    @property
    def hook_socket(self) -> Path:
        return self.state / "hook.sock"

    @property
    def lock(self) -> Path:
        return self.state / "kernel.lock"

    @property
    def log(self) -> Path:
        return self.state / "kernel.log"

    @property
    def last_stack(self) -> Path:
        """Where a kernel was when it crashed or hung."""
        return self.state / "last-stack"

    @property
    def journal(self) -> Path:
        return self.state / "journal.db"

    @property
    def rollups(self) -> Path:
        """The scorecards' figures. They can be made again from the journal."""
        return self.state / "rollups.db"

    @property
    def artifacts(self) -> Path:
        return self.state / "artifacts"

    @property
    def launcher(self) -> Path:
        """Tells hook entries where the install is, so that they need not change when it moves."""
        return self.state / "hook.sh"

    @property
    def install(self) -> Path:
        """The same for entries in JavaScript: it holds the path of the `leverframe` package."""
        return self.state / "install"

    def prepare(self) -> None:
        for folder in (self.config.parent, self.state):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.state.chmod(0o700)

    def secret(self, name: str) -> str:
        """A random value that is made once and then kept."""
        return self.kept(name, os.urandom(24).hex())

    def kept(self, name: str, first_value: str) -> str:
        """The value in a state file, which whoever asks first gets to set."""
        path = self.state / name
        if not path.exists():
            self.prepare()
            write_atomically(path, first_value.encode(), replace=False)
        return path.read_text()


def _xdg(variable: str, default: str) -> Path:
    folder = Path(os.environ.get(variable, ""))
    return folder if folder.is_absolute() else Path.home() / default
