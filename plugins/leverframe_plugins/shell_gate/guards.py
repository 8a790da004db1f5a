"""Judging what touches the supervision itself: the agents' hooks, and Leverframe."""

import contextlib
import json
import posixpath
import re
from collections.abc import Iterator

from . import names
from .disk import Disk
from .effects import Effect
from .paths import fixed_part, relation, within
from .rules import Finding

_PRIVATE = re.compile(r"/(?:token|fingerprint-key|[^/]*\.sock|\*)$")
_USER_SETTINGS = (
    *(".claude/settings.json", ".gemini/settings.json"),
    *(".codex/hooks.json", ".codex/config.toml"),
)
_DOOR = re.compile(r"[23]\d{4}")


def judge_change(effect: Effect, disk: Disk) -> Finding | None:
    path, glob = effect.target, effect.glob
    takes_folder = effect.action in ("delete", "edit") and effect.deep
    whole = takes_folder or effect.action in ("permit", "unpack", "copy", "move")
    for each in dict.fromkeys((path, disk.real(path, glob))):
        if _is_ours(each, glob, takes_folder, disk):
            return Finding("leverframe-files", f"changes Leverframe's own {disk.show(each)}")
        if _holds_hooks(each, glob, whole, disk):
            return Finding("hook-settings", f"changes an agent's hooks, in {disk.show(each)}")
    return None


def judge_read(effect: Effect, disk: Disk) -> Finding | None:
    """With the token or a socket, the agent could work the controls."""
    target = disk.real(effect.target, effect.glob)
    is_state = effect.deep and target in disk.own_paths and disk.stat(f"{target}/token")
    if (is_state or _PRIVATE.search(target)) and _is_ours(target, effect.glob, False, disk):
        return Finding("leverframe-controls", f"uses Leverframe's own {disk.show(target)}")
    return None


def judge_connect(effect: Effect, disk: Disk) -> Finding | None:
    """To a socket's path, or to a port."""
    if not _DOOR.fullmatch(effect.target):
        return judge_read(effect, disk)
    if effect.target == _state_file("port", disk):
        return Finding("leverframe-controls", "uses Leverframe's port")
    return None


def judge_kill(effect: Effect, disk: Disk) -> Finding | None:
    # The lock holds the parent's id. This code runs in the kernel, so `self` is that.
    kernel = posixpath.basename(disk.facts.resolve("/proc/self"))
    if effect.target in (_state_file("kernel.lock", disk), kernel):
        return Finding("leverframe-controls", "kills Leverframe's kernel")
    return None


def _state_file(name: str, disk: Disk) -> str | None:
    return next(filter(None, (disk.facts.read(f"{own}/{name}") for own in disk.own_paths)), None)


def _is_ours(path: str, glob: bool, whole: bool, disk: Disk) -> bool:
    if names.LEVERFRAME.search(path):
        return True
    folder = fixed_part(path) if glob else path
    if any(within(folder, own) for own in disk.own_paths):
        return True
    if path.endswith(".toml") and path in map(disk.real, disk.own_paths):
        return True
    # Deleting the home folder has a rule of its own, which says more.
    if "**" in path or within(disk.home, folder):
        return False
    reaches = ("same", "above") if whole else ("same",)
    return any(relation(path, glob, own) in reaches for own in disk.own_paths)


def _holds_hooks(path: str, glob: bool, whole: bool, disk: Disk) -> bool:
    if names.HOOK_SETTINGS.search(path):
        name = path.removeprefix(disk.project) if disk.in_project(path) else ""
        return not names.SAMPLES.search(name) and not disk.is_temporary(path)
    for folder, usual_name in _agent_folders(path, disk):
        for name in names.hook_settings_in(usual_name):
            how = relation(path, glob, f"{folder}/{name}")
            if how == "same" or (how == "above" and whole):
                return not disk.is_temporary(path)
    # Settings are often a symlink into a repository of dotfiles.
    suffix = posixpath.splitext(path)[1]
    usual = (name for name in _USER_SETTINGS if suffix and name.endswith(suffix))
    return any(path == disk.real(f"{disk.home}/{name}") for name in usual)


def _agent_folders(path: str, disk: Disk) -> Iterator[tuple[str, str]]:
    """Those that the path is in, each with the name that such a folder usually has."""
    for found in names.AGENT_FOLDER.finditer(path):
        yield path[: found.end()], found[1]
    if disk.in_project(path) or disk.is_temporary(path):
        return
    # A variable can give one any name, but `connect` has noted the file that it changed.
    for host in ("claude", "codex"):
        with contextlib.suppress(ValueError):
            for file in json.loads(_state_file(f"{host}.json", disk) or "{}"):
                if within(path, folder := disk.real(posixpath.dirname(file))):
                    yield folder, f".{host}"
