"""The command line of one supervised Claude Code session that leaves its settings files alone."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from leverframe.client.files import write_atomically
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.hosts import jsontext
from leverframe.hosts.claude import prefix
from leverframe.hosts.claude.blockers import (
    blockers_in,
    hookless_modes,
    settings_files,
    user_settings,
    variables_in,
)
from leverframe.hosts.claude.entries import handlers
from leverframe.hosts.handlers import version_of

_HOOKLESS = ("--bare", "--safe-mode")


def command_line(home: Home, arguments: list[str], scratch: Path) -> list[str]:
    """Our settings go in a file under `scratch`, since other users can read a command line."""
    program = shutil.which("claude")
    if program is None:
        raise LeverframeError("There is no `claude` on the PATH. Install Claude Code first.")
    rest, given = _split(arguments)
    settings = _load(given)
    _require_hooks(settings.get("env", {}))
    # This outranks a project's own file, which could otherwise switch the hooks off mid-session.
    settings["disableAllHooks"] = False
    # The entries equal those of `connect`, and Claude Code runs identical handlers once.
    for name, handler in handlers(home, version_of("claude")).items():
        settings.setdefault("hooks", {}).setdefault(name, []).append({"hooks": [handler]})
    if prefix.can_run(script := scratch / prefix.FILE_NAME):
        env = settings.setdefault("env", {})
        prefix.write_script(script, home, _users_prefix(env, rest))
        env |= {prefix.VARIABLE: str(script), prefix.NEXT: ""}
    write_atomically(scratch / "settings.json", json.dumps(settings).encode())
    return [program, "--settings", str(scratch / "settings.json"), *rest]


def _require_hooks(given: dict[str, Any]) -> None:
    """Refuse to start where our own settings could not keep the hooks on."""
    problems = [
        *hookless_modes(os.environ, "The environment"),
        *hookless_modes(given, "--settings"),
        *hookless_modes(variables_in(user_settings()), user_settings()),
        *blockers_in(dict(settings_files(Path.cwd()))["managed"]),
    ]
    if problems:
        raise LeverframeError(" ".join(problems))


def _users_prefix(given: dict[str, Any], arguments: list[str]) -> str:
    """The shell prefix that the session would have had without us."""
    line = "=".join(arguments)
    _, chosen, rest = line.rpartition("--setting-sources=")
    sources = rest.partition("=")[0].split(",") if chosen else ("user", "project", "local")
    files = [variables_in(path) for source, path in settings_files(Path.cwd()) if source in sources]
    found = [prefix.users_prefix(env) for env in (os.environ, *files, given)]
    remembered = prefix.inherited_by(user_settings().with_name(prefix.FILE_NAME))
    return next(filter(None, reversed(found)), remembered)


def _split(arguments: list[str]) -> tuple[list[str], str]:
    """Claude Code takes only the last `--settings`, so the user's is merged into ours."""
    rest, given = [], "{}"
    words = iter(arguments)
    for word in words:
        if word in _HOOKLESS:
            raise LeverframeError(f"With {word}, Claude Code runs no hooks. Leave it out.")
        if word == "--settings":
            given = next(words, "")
        elif word.startswith("--settings="):
            given = word.partition("=")[2]
        else:
            rest += [word, *words] if word == "--" else [word]
    return rest, given


def _load(given: str) -> dict[str, Any]:
    try:
        inline = given.lstrip().startswith("{")
        settings = jsontext.parse(given if inline else Path(given).read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise LeverframeError(f"Cannot use --settings: {error}") from None
    match settings:
        case {"env": env} if not isinstance(env, dict):
            pass
        case dict() if isinstance(hooks := settings.get("hooks", {}), dict) and all(
            isinstance(groups, list) for groups in hooks.values()
        ):
            return settings
    raise LeverframeError("Cannot use --settings: it is not a Claude Code settings object.")
