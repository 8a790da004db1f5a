"""Claude Code, as the command line sees it."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from leverframe.client.home import Home
from leverframe.hosts.claude import connect, links, prefix_check, run
from leverframe.hosts.claude.blockers import blockers, user_settings
from leverframe.hosts.claude.entries import FAILS_CLOSED_SINCE
from leverframe.hosts.connector import Finding
from leverframe.hosts.handlers import version_of


class ClaudeConnector:
    title = "Claude Code"
    check_links = staticmethod(links.check_links)
    command_line = staticmethod(run.command_line)

    def is_installed(self) -> bool:
        return shutil.which("claude") is not None

    def is_connected(self) -> bool:
        return connect.is_connected(user_settings())

    def files_with_the_token(self, home: Home) -> Iterator[str | Path]:
        yield user_settings()
        yield from connect.hook_file(user_settings()).receipts(home)

    def connect(self, home: Home) -> Iterator[Finding]:
        version, path = version_of("claude"), user_settings()
        done = "Connected" if connect.connect(home, version) else "Already connected"
        yield Finding("ok", self.title, f"{done} in {path}")
        if version is None or version < FAILS_CLOSED_SINCE:
            cause = (
                "This version cannot fail closed over HTTP"
                if version
                else "No `claude` is on the PATH"
            )
            yield Finding(
                "warn",
                self.title,
                f"{cause}, so tool calls go through the slower command client. "
                "With 2.1.295 or later installed, connect again.",
            )
        yield from prefix_check.gaps(path)
        yield from (Finding("fail", self.title, problem) for problem in blockers(Path.cwd()))

    def disconnect(self, home: Home) -> Finding:
        done = "Disconnected from" if connect.disconnect(home) else "Was not connected in"
        return Finding("ok", self.title, f"{done} {user_settings()}")
