"""Where Claude Code's settings are, and what in them keeps hooks from running."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_SILENCERS = ("disableAllHooks", "allowManagedHooksOnly")
# What --bare and --safe-mode set.
_HOOKLESS_MODES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")


def user_settings() -> Path:
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude"
    return Path(os.path.abspath(folder), "settings.json")


def settings_files(folder: Path) -> list[tuple[str, Path]]:
    """Those of a session started in `folder`, by source. A later one outranks an earlier."""
    managed = (
        "/Library/Application Support/ClaudeCode"
        if sys.platform == "darwin"
        else "/etc/claude-code"
    )
    project = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    sources = {user_settings(): "user"}
    for source, name in (("project", "settings.json"), ("local", "settings.local.json")):
        for root in (project, folder):
            sources.setdefault(root / ".claude" / name, source)
    sources[Path(managed, "managed-settings.json")] = "managed"
    return [(source, path) for path, source in sources.items()]


def blockers(folder: Path) -> list[str]:
    """What would silence or block the hooks of a session started in `folder`."""
    in_files = (problem for _, path in settings_files(folder) for problem in blockers_in(path))
    return [*hookless_modes(os.environ, "The environment"), *in_files]


def hookless_modes(variables: Mapping[str, Any], where: object) -> list[str]:
    return [
        f"{where} sets {name}, so Claude Code runs unsupervised. Remove that variable."
        for name in _HOOKLESS_MODES
        if str(variables.get(name, "")).strip().lower() in ("1", "true", "yes", "on")
    ]


def variables_in(path: Path) -> dict[str, Any]:
    env = _settings_in(path).get("env")
    return env if isinstance(env, dict) else {}


def _settings_in(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes()) if path.is_file() else None
    except (OSError, ValueError, RecursionError):
        return {}  # Claude Code drops such a file too.
    return settings if isinstance(settings, dict) else {}


def blockers_in(path: Path) -> list[str]:
    settings = _settings_in(path)
    problems = [
        f"{path} sets {key}, so Claude Code runs unsupervised. Remove that key."
        for key in _SILENCERS
        if settings.get(key) is True
    ]
    problems += hookless_modes(variables_in(path), path)
    urls = settings.get("allowedHttpHookUrls")
    if isinstance(urls, list) and not any(url == "*" or "//127.0.0.1" in str(url) for url in urls):
        problems.append(
            f"{path} sets allowedHttpHookUrls, so every tool call is blocked. "
            'Add "http://127.0.0.1:*" to it.'
        )
    return problems
