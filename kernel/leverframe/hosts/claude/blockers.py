"""Where Claude Code's settings are, and what in them keeps hooks from running."""

import json
import os
import sys
from pathlib import Path

_SILENCERS = ("disableAllHooks", "allowManagedHooksOnly")


def user_settings() -> Path:
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude"
    return Path(os.path.abspath(folder), "settings.json")


def blockers(folder: Path) -> list[str]:
    """What would silence or block the hooks of a session started in `folder`."""
    managed = (
        "/Library/Application Support/ClaudeCode"
        if sys.platform == "darwin"
        else "/etc/claude-code"
    )
    project = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    files = [user_settings(), Path(managed, "managed-settings.json")]
    for root in (folder, project):
        files += [root / ".claude/settings.json", root / ".claude/settings.local.json"]
    return [problem for path in dict.fromkeys(files) for problem in blockers_in(path)]


def blockers_in(path: Path) -> list[str]:
    try:
        settings = json.loads(path.read_bytes()) if path.is_file() else None
    except (OSError, ValueError, RecursionError):
        return []  # Claude Code drops such a file too.
    if not isinstance(settings, dict):
        return []
    problems = [
        f"{path} sets {key}, so Claude Code runs unsupervised. Remove that key."
        for key in _SILENCERS
        if settings.get(key) is True
    ]
    urls = settings.get("allowedHttpHookUrls")
    if isinstance(urls, list) and not any(url == "*" or "//127.0.0.1" in str(url) for url in urls):
        problems.append(
            f"{path} sets allowedHttpHookUrls, so every tool call is blocked. "
            'Add "http://127.0.0.1:*" to it.'
        )
    return problems
