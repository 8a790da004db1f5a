"""What the connectors of agent programs share, and all of one that uses command hooks alone."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from leverframe.client.home import Home
from leverframe.client.launch import write_launcher
from leverframe.core.errors import LeverframeError
from leverframe.hosts.connector import Finding
from leverframe.hosts.handlers import Handler, round_trips, version_of
from leverframe.hosts.hookfile import HookFile
from leverframe.hosts.profile import HostEvent


class ProgramConnector:
    name: str
    """Of the host, and of its program."""
    title: str

    def is_installed(self) -> bool:
        return shutil.which(self.name) is not None

    def files_with_the_token(self, home: Home) -> Iterable[Path]:
        return ()

    def program(self) -> str:
        if found := shutil.which(self.name):
            return found
        raise LeverframeError(f"There is no `{self.name}` on the PATH. Install {self.title} first.")

    def version(self) -> Finding:
        if version := version_of(self.name):
            return Finding("ok", self.title, f"version {'.'.join(map(str, version))}")
        return Finding("warn", self.title, f"There is no `{self.name}` on the PATH.")


class CommandConnector(ProgramConnector, ABC):
    events: Mapping[str, HostEvent]

    @abstractmethod
    def hook_file(self) -> HookFile: ...

    @abstractmethod
    def handlers(self, home: Home) -> dict[str, Handler]:
        """One for each event."""

    @abstractmethod
    def shell(self) -> str:
        """What the host runs a hook's command with."""

    @abstractmethod
    def activity(self) -> Iterator[Finding]:
        """Whether a session that starts in this folder would run the entries."""

    def is_connected(self) -> bool:
        return bool(self.hook_file().handlers())

    def connect(self, home: Home) -> Iterator[Finding]:
        file, wanted = self.hook_file(), self.handlers(home)
        if problem := self._unloadable():
            raise LeverframeError(f"{problem} Nothing was changed.")
        is_new = file.handlers() != wanted
        write_launcher(home)
        if is_new:
            file.add(home, wanted)
        done = "Connected" if is_new else "Already connected"
        yield Finding("ok", self.title, f"{done} in {file.path}. Restart any open session.")

    def disconnect(self, home: Home) -> Finding:
        file = self.hook_file()
        if not self.is_connected():
            return Finding("ok", self.title, f"Was not connected in {file.path}")
        file.remove(home)
        return Finding(
            "ok", self.title, f"Disconnected from {file.path}. Restart any open session."
        )

    def check_links(self, home: Home) -> Iterator[Finding]:
        yield self.version()
        try:
            entries = self.hook_file().handlers()
        except (LeverframeError, OSError) as error:
            yield Finding("fail", "Hook entries", str(error))
            return
        yield self._entries(home)
        if entries:
            yield from self.activity()
            yield from round_trips(entries, self.events, self.shell())

    def require_supervision(self, home: Home, findings: Iterable[Finding], advice: str) -> None:
        """Refuse to start a session whose hooks would not run. `advice` is for want of entries."""
        if (entries := self._entries(home)).result != "ok":
            raise LeverframeError(f"Hook entries: {entries.text} {advice}")
        if problems := [finding.text for finding in findings if finding.result != "ok"]:
            raise LeverframeError(" ".join(problems))

    def _unloadable(self) -> str:
        file = self.hook_file()
        if not file.read().startswith("\ufeff"):
            return ""
        return (
            f"{self.title} cannot read {file.path}, which starts with a byte-order mark. "
            "Save it as UTF-8 without one."
        )

    def _entries(self, home: Home) -> Finding:
        file = self.hook_file()
        if problem := self._unloadable():
            return Finding("fail", "Hook entries", problem)
        if (entries := file.handlers()) == self.handlers(home):
            return Finding("ok", "Hook entries", f"{len(entries)} events in {file.path}")
        edited = f"Those in {file.path} were edited, or made for another version or state folder."
        problem = edited if entries else f"None in {file.path}."
        return Finding("fail", "Hook entries", f"{problem} Run `leverframe connect {self.name}`.")
