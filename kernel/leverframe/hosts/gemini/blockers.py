"""Where Gemini CLI's settings are, and what in them keeps hooks from running."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from leverframe.hosts import jsontext
from leverframe.hosts.payload import optional

NAME = "leverframe"
"""Of each of our entries, as Gemini CLI shows it."""


def user_settings() -> Path:
    folder = os.environ.get("GEMINI_CLI_HOME") or Path.home()
    return Path(os.path.abspath(folder), ".gemini/settings.json")


def blockers(folder: Path) -> Iterator[str]:
    """What would silence the hooks of a session started in `folder`."""
    switched_off_in, asks_for_trust = None, True
    for path in _settings_files(folder):
        settings = _read(path)
        hooks = optional(settings, "hooksConfig", dict[str, Any]())
        if "enabled" in hooks:
            switched_off_in = None if hooks["enabled"] else path
        if NAME in optional(hooks, "disabled", list[Any]()):
            yield f"{path} has {NAME} in hooksConfig.disabled. Take it out."
        match settings:
            case {"security": {"folderTrust": {"enabled": bool(asks_for_trust)}}}:
                pass
    if switched_off_in:
        yield f"{switched_off_in} sets hooksConfig.enabled to false, so no hook runs. Remove that."
    if _is_untrusted(folder, asks_for_trust):
        yield f"Gemini CLI does not trust {folder}, and runs no hooks there. See its /permissions."


def _settings_files(folder: Path) -> list[Path]:
    """A later one outranks an earlier."""
    usual = (
        "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
    )
    system = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{usual}/settings.json")
    own = dict.fromkeys((user_settings(), folder / ".gemini/settings.json"))
    return [system.parent / "system-defaults.json", *own, system]


def _is_untrusted(folder: Path, asks_for_trust: bool) -> bool:
    forced = os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")
    if forced == "false" or os.environ.get("GEMINI_RESTRICTED_MODE") == "true":
        return True
    if forced == "true" or not asks_for_trust:
        return False
    usual = user_settings().with_name("trustedFolders.json")
    rules = _read(Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or usual))
    covering = [
        (len(path), rule)
        for path, rule in rules.items()
        if folder.is_relative_to(Path(path).parent if rule == "TRUST_PARENT" else path)
    ]
    return bool(covering) and max(covering)[1] == "DO_NOT_TRUST"


def _read(path: Path) -> dict[str, Any]:
    try:
        settings = jsontext.parse(jsontext.without_comments(path.read_text(encoding="utf-8")))
    except (OSError, ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}
