"""Comparing absolute paths, which may be patterns."""

import itertools
import re
from fnmatch import fnmatchcase
from typing import Literal

_WILDCARD = re.compile(r"[*?[]")
Relation = Literal["same", "above", "below", "apart"]


def within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def fixed_part(pattern: str) -> str:
    """The folder that holds every match."""
    names = itertools.takewhile(lambda name: not _WILDCARD.search(name), pattern.split("/"))
    return "/".join(names) or "/"


def relation(target: str, glob: bool, path: str) -> Relation:
    """Whether the target is the path, a folder above it, or possibly something below it."""
    if not glob:
        if within(path, target):
            return "same" if path == target else "above"
        return "below" if within(target, path) else "apart"
    wanted = target.split("/")
    positions, above = {0}, False
    for name in path.rstrip("/").split("/"):
        above = above or len(wanted) in positions
        following = set()
        for at in positions - {len(wanted)}:
            if wanted[at] == "**":
                following.add(at)
                at += at + 1 < len(wanted)
            shows_hidden = wanted[at].startswith(".") or "**" in wanted[max(at - 1, 0) : at + 1]
            if fnmatchcase(name, wanted[at]) and (shows_hidden or not name.startswith(".")):
                following.add(at + 1)
        positions = following
    if len(wanted) in positions:
        return "same"
    return "above" if above else "below" if positions else "apart"


def covers(target: str, glob: bool, path: str) -> bool:
    return relation(target, glob, path) in ("same", "above")
