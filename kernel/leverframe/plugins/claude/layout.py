"""Where Claude Code keeps hooks: in a plugin's files, or in a settings file."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from leverframe.config.document import Document
from leverframe.core.errors import LeverframeError
from leverframe.plugins.manifest import FILE_NAME

HOOKS = "hooks/hooks.json"
MANIFEST = ".claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"
_FROM_MARKETPLACE = ".claude-plugin/marketplace-hooks.json"
# How `leverframe connect` begins its own entries. They hold the token, and would call the kernel.
_OURS = ("leverframe=", "/leverframe/claude/")


def read_json(path: Path, shown: Path | None = None) -> dict[str, Any]:
    document = Document.read(path, shown)
    try:
        value = json.loads(document.text)
        json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise LeverframeError(
            f"{document.path}:{error.lineno}: {error.msg}. Write it as JSON, which has no "
            "comments and no trailing commas."
        ) from None
    except (RecursionError, ValueError):
        raise LeverframeError(f"{document.path}: it is nested too deeply, or not text.") from None
    if not isinstance(value, dict):
        raise LeverframeError(f"{document.path}: it should hold one JSON object.")
    return value


def root_of(path: Path) -> Path | None:
    """The folder that a manifest speaks for; `None` for any other file."""
    for name in (FILE_NAME, HOOKS, MANIFEST, MARKETPLACE):
        if path.match(name):
            return path.parents[name.count("/")]
    return None


def lift_hooks(settings: Path, target: Path) -> str:
    """Make a plugin of a settings file's `hooks`, and of nothing else in it. Returns a name."""
    hooks = read_json(settings).get("hooks")
    if not isinstance(hooks, dict):
        raise LeverframeError(f"{settings}: hooks: There is no `hooks` object in it to install.")
    for groups in hooks.values():
        for group in groups if isinstance(groups, list) else ():
            if isinstance(group, dict) and isinstance(group.get("hooks"), list):
                group["hooks"] = [each for each in group["hooks"] if not _is_ours(each)]
    _write(target / HOOKS, {"description": f"The hooks of {settings}", "hooks": hooks})
    owner = settings.parents[1] if settings.parent.name == ".claude" else None
    prefix = "" if owner is None else "claude" if owner == Path.home() else owner.name
    return f"{prefix}-{settings.stem}"


def add_marketplace_hooks(folder: Path, hooks: object) -> None:
    """Kept among the files, so that the digest covers them."""
    _write(folder / _FROM_MARKETPLACE, {"hooks": hooks})


def configurations(folder: Path, shown: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each object that has `hooks` or `modules`, with the file that it is reported under."""
    named: list[tuple[str, Any]] = [(HOOKS, HOOKS)] if (folder / HOOKS).is_file() else []
    for file in (MANIFEST, _FROM_MARKETPLACE):
        if (folder / file).is_file():
            given = read_json(folder / file, shown / file).get("hooks") or []
            named += [(file, each) for each in (given if isinstance(given, list) else [given])]
    seen = set()
    for file, value in named:
        if isinstance(value, dict):
            wrapped = "hooks" in value or "modules" in value
            yield shown / file, value if wrapped else {"hooks": value}
            continue
        path = Path(os.path.normpath(folder / str(value).removeprefix("${CLAUDE_PLUGIN_ROOT}/")))
        if not (path.is_relative_to(folder) and os.path.isfile(path)):
            raise LeverframeError(f"{shown / file}: hooks: {value} is not a file in the plugin.")
        if path not in seen:
            seen.add(path)
            name = shown if shown.is_file() else shown / path.relative_to(folder)
            yield name, read_json(path, name)


def _is_ours(handler: object) -> bool:
    if not isinstance(handler, dict):
        return False
    return str(handler.get("command")).startswith(_OURS[0]) or _OURS[1] in str(handler.get("url"))


def _write(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(json.dumps(value, indent=2))
