"""A Claude Code marketplace: a list of plugins, each with the place where it lives."""

import posixpath
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leverframe.config.document import unknown
from leverframe.core.errors import LeverframeError
from leverframe.plugins.claude.layout import MARKETPLACE, read_json


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    hooks: object
    path: str
    url: str = ""
    """Empty for a folder of the marketplace itself."""
    ref: str = ""


def is_one(folder: Path) -> bool:
    return (folder / MARKETPLACE).is_file()


def entry(folder: Path, name: str) -> Entry | None:
    """`None` if `name` is one of its folders instead."""
    market = read_json(folder / MARKETPLACE)
    listed = market.get("plugins")
    plugins = {
        str(each.get("name")): each
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, dict)
    }
    name = name or (next(iter(plugins)) if len(plugins) == 1 else "")
    if not name:
        some = ", ".join(list(plugins)[:20]) + (", ..." if len(plugins) > 20 else "")
        raise LeverframeError(
            f"This is a marketplace of {len(plugins)} plugins. Name one as SOURCE#NAME: {some}"
        )
    if name in plugins:
        return _located(name, plugins[name], market)
    if (folder / name).is_dir():
        return None
    raise LeverframeError(unknown("plugin in this marketplace named", name, plugins))


def _located(name: str, listed: dict[str, Any], market: dict[str, Any]) -> Entry:
    source: Any = listed.get("source")
    hooks = listed.get("hooks")
    match source, market.get("metadata"):
        case str(), {"pluginRoot": str(root)} if not source.startswith("."):
            return Entry(name, hooks, posixpath.join(root, source))
        case str(), _:
            return Entry(name, hooks, source)
        case (
            {"source": "github", "repo": str(url)}
            | {"source": "url" | "git-subdir" | "archive", "url": str(url)},
            _,
        ):
            url = url if ":" in url else f"https://github.com/{url}"
            ref = source.get("sha") or source.get("ref") or ""
            return Entry(name, hooks, str(source.get("path", "")), url, str(ref))
    raise LeverframeError(
        f"{MARKETPLACE}: {name}: source: Leverframe fetches folders, repositories and archives, "
        "and runs no package manager or command. Fetch it yourself, and install that folder."
    )
