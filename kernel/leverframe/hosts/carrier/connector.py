"""Putting the entry file where a host loads it, and proving that it does."""

import json
import os
import re
import string
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from leverframe.client import launch
from leverframe.client.files import write_atomically
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.hosts.connecting import ProgramConnector
from leverframe.hosts.connector import Finding

FILE_NAME = "leverframe.js"
_OPENING = "// Leverframe's entry for "
_PATIENCE_S = 120


class CarriedConnector(ProgramConnector, ABC):
    """The entry only finds the install and loads the carrier there, so upgrades leave it alone."""

    refusal: str
    """JavaScript that makes `host` refuse prompts and tool calls, for a `reason`."""
    loading: tuple[str, ...]
    """Arguments with which the program loads its extensions and exits, without asking a model."""
    usual_cause: str
    """What to try when it does not load the entry, and does not say why."""

    @abstractmethod
    def entry_path(self) -> Path: ...

    @abstractmethod
    def starting(self, program: str, entry: Path, arguments: list[str], scratch: Path) -> list[str]:
        """What starts the program with `entry`. If it has that file anyway, it loads it once."""

    def obstacles(self) -> Iterator[str]:
        """What is known to keep the program from loading the entry."""
        return iter(())

    def is_connected(self) -> bool:
        return self._installed_entry().startswith(_OPENING)

    def connect(self, home: Home) -> Iterator[Finding]:
        path = self.entry_path()
        if os.path.lexists(path) and not self.is_connected():
            raise LeverframeError(f"{path} is not Leverframe's. Rename it, and connect again.")
        launch.write_launcher(home)
        if self._installed_entry() == self._entry(home, path):
            yield Finding("ok", self.title, f"Already connected in {path}")
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, self._entry(home, path).encode())
            yield Finding("ok", self.title, f"Connected in {path}. Restart any open session.")
        if not self.is_installed():
            yield self.version()
        yield from (Finding("fail", self.title, problem) for problem in self.obstacles())

    def disconnect(self, home: Home) -> Finding:
        path = self.entry_path()
        if not self.is_connected():
            return Finding("ok", self.title, f"Was not connected in {path.parent}")
        path.unlink()
        return Finding("ok", self.title, f"Removed {path}. Restart any open session.")

    def check_links(self, home: Home) -> Iterator[Finding]:
        yield self.version()
        yield self._entry_state(home)
        problems = [Finding("fail", self.title, problem) for problem in self.obstacles()]
        yield from problems
        if self.is_connected() and self.is_installed() and not problems:
            yield from self._round_trips(self.program())

    def command_line(self, home: Home, arguments: list[str], scratch: Path) -> list[str]:
        program, path = self.program(), self.entry_path()
        for problem in self.obstacles():
            raise LeverframeError(problem)
        # A second copy beside the installed one would judge everything twice.
        if not self.is_connected():
            path = scratch / FILE_NAME
            write_atomically(path, self._entry(home, path).encode())
        elif (entry := self._entry_state(home)).result != "ok":
            raise LeverframeError(entry.text)
        return self.starting(program, path, arguments, scratch)

    def _entry_state(self, home: Home) -> Finding:
        path = self.entry_path()
        if self._installed_entry() == self._entry(home, path):
            return Finding("ok", "Entry", str(path))
        edited = f"{path} was edited, or made for another version or state folder."
        problem = edited if self.is_connected() else f"None in {path.parent}."
        return Finding("fail", "Entry", f"{problem} Run `leverframe connect {self.name}`.")

    def _entry(self, home: Home, path: Path) -> str:
        template = Path(__file__).with_name("entry.js").read_text(encoding="utf-8")
        return string.Template(template).substitute(
            title=self.title,
            host=self.name,
            state=json.dumps(str(home.state)),
            path=json.dumps(str(path)),
            refusal=self.refusal,
        )

    def _installed_entry(self) -> str:
        path = self.entry_path()
        return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""

    def _round_trips(self, program: str) -> Iterator[Finding]:
        # In an empty folder, because a project's own extensions would run too.
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe")
            complaint = self._load(program, probe)
            answers = json.loads(probe.read_bytes()) if probe.exists() else None
        if answers is None:
            text = f"`{self.name} {' '.join(self.loading)}` did not load {self.entry_path()}."
            yield Finding("fail", self.title, f"{text} {complaint or self.usual_cause}")
            return
        for link, key in (("Start link", "start"), ("Event link", "socket")):
            if answers[key] == f"journalled {probe}":
                yield Finding("ok", link, f"{self.title} loaded the entry; answered and journalled")
            else:
                yield Finding("fail", link, f"Wrong answer: {answers[key][:500]}")

    def _load(self, program: str, probe: Path) -> str:
        """Returns the last thing that the program complained of."""
        try:
            errors = subprocess.run(
                [program, *self.loading],
                cwd=probe.parent,
                env=os.environ | {"LEVERFRAME_PROBE": str(probe), "PWD": str(probe.parent)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                timeout=_PATIENCE_S,
                check=False,
            ).stderr.decode(errors="replace")
        except subprocess.TimeoutExpired:
            return f"It did not end in {_PATIENCE_S} s."
        except OSError as error:
            return f"It cannot be started: {error.strerror}."
        return " ".join(re.sub(r"\x1b\[[\d;]*m", "", errors).split())[-500:]
