"""Whether the code on disk is still the code that this process started with."""

import os
from collections.abc import Iterator
from pathlib import Path

from leverframe.client import hook
from leverframe.engine.roster import bundled_folder

_FOLDERS = (str(Path(hook.__file__).parents[1]), str(bundled_folder()))


def installed() -> str:
    """What clients of this install know it by. Empty once it has been changed or moved."""
    try:
        return _INSTALLED if _files() == _AT_START else ""
    except (FileNotFoundError, NotADirectoryError):
        return ""


def _files() -> set[tuple[str, int]]:
    return {each for folder in _FOLDERS for each in _sources(folder)}


def _sources(folder: str) -> Iterator[tuple[str, int]]:
    for entry in list(os.scandir(folder)):
        if entry.name.endswith((".py", ".toml")):
            yield entry.path, entry.stat(follow_symlinks=False).st_mtime_ns
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _sources(entry.path)


_INSTALLED, _AT_START = hook.installed(), _files()
