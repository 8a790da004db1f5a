"""Adding Leverframe's hooks and shell prefix to Claude Code's user settings, and removing them."""

import os
from pathlib import Path

from leverframe.client.home import Home
from leverframe.client.launch import write_launcher
from leverframe.hosts.claude import prefix
from leverframe.hosts.claude.blockers import user_settings
from leverframe.hosts.claude.entries import handlers
from leverframe.hosts.claude.events import REGISTERED
from leverframe.hosts.handlers import Handler, Version
from leverframe.hosts.hookfile import HookFile, Receipt


def hook_file(path: Path) -> HookFile:
    return HookFile("claude", path, REGISTERED, ("hooks", "env"))


def connect(home: Home, version: Version | None) -> bool:
    """Returns whether the settings had to change."""
    path, wanted = user_settings(), handlers(home, version)
    script = path.with_name(prefix.FILE_NAME)
    wanted_prefix = str(script) if prefix.can_run(script) else None
    is_new = connected_handlers(path) != wanted or connected_prefix(path) != wanted_prefix

    def with_prefix(text: str) -> str:
        text = prefix.remove_from(text, keep_env=True)
        # The script comes first, since sessions that are open take up the settings at once.
        _write_prefix(home, script)
        return prefix.add_to(text, script) if wanted_prefix else text

    write_launcher(home)
    if is_new:
        hook_file(path).add(home, wanted, with_prefix)
    else:
        _write_prefix(home, script)
    return is_new


def disconnect(home: Home) -> bool:
    """Returns whether there was anything to remove."""
    if not is_connected(path := user_settings()):
        return False

    def without_prefix(text: str, receipt: Receipt) -> str:
        prefix.retire_script(path.with_name(prefix.FILE_NAME))
        return prefix.remove_from(text, keep_env=["env"] in receipt.empty)

    hook_file(path).remove(home, without_prefix)
    return True


def is_connected(path: Path) -> bool:
    return bool(connected_handlers(path) or connected_prefix(path))


def connected_prefix(path: Path) -> str | None:
    found = hook_file(path).settings().get("env", {}).get(prefix.VARIABLE)
    return found if prefix.is_ours(found) else None


def connected_handlers(path: Path) -> dict[str, Handler]:
    return hook_file(path).handlers()


def _write_prefix(home: Home, script: Path) -> None:
    """Settings outrank the environment, so a prefix that the user exports has to be remembered."""
    if prefix.can_run(script):
        exported = os.environ.get(prefix.VARIABLE, "")
        inherited = prefix.inherited_by(script) if prefix.is_ours(exported) else exported
        prefix.write_script(script, home, inherited)
