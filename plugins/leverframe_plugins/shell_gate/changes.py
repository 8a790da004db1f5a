"""Judging changes short of deletion: writing, copying, moving and changing permissions."""

import posixpath
import re
from dataclasses import replace

from leverframe.shell import UNKNOWN

from . import authorship, names
from .disk import Disk
from .effects import Effect
from .losses import judge_delete, vital
from .paths import covers, fixed_part, within
from .rules import Finding

_OPEN_TO_ALL = re.compile(r"\d?\d\d[2-7]|[ugo]*[ao][ugo]*[+=].*[rw].*|\+[rw].*")
_BLANK_FILE = re.compile(r"(?:/[^/.]*|\.(?:img|bin|raw|dat|iso))$")
"""What is made by filling a new file with zeros or noise."""
_MAX_COMPARED = 100
_RECKLESS = re.compile(r"0?(?:777|666|000)|a?[-+=]rwx")


def judge_system(effect: Effect, disk: Disk | None) -> Finding | None:
    """A change to a device or a system file. Another machine has no `disk`."""
    path = effect.target
    if names.DISK.match(path):
        return Finding("disk", f"overwrites the disk {path}")
    if names.LOGIN_KEYS.search(path) and effect.action not in ("permit", "create"):
        return Finding("system", "changes who can log in over SSH")
    if not names.SYSTEM.match(path) or names.TEMPORARY.match(path) or path.startswith("/dev/"):
        return None
    if disk and (disk.in_project(path) or within(path, disk.home)):
        return None
    if effect.action == "create" or names.CACHE.search(path) or path.startswith("/proc/self/"):
        return None
    if names.ADD_ONS.match(path) and effect.action != "wipe":
        return None
    return Finding("system", f"changes the system file {path}")


def judge_write(effect: Effect, disk: Disk) -> Finding | None:
    """For `wipe`, `write`, `edit` and `create`."""
    path = disk.real(effect.target, effect.glob)
    effect = replace(effect, target=path)
    if finding := judge_system(effect, disk):
        return finding
    if path.startswith(("/dev/", "/proc/")):
        return None
    finding = None
    is_erased = effect.detail == "filler" and (disk.stat(path) or not _BLANK_FILE.search(path))
    if effect.action == "wipe" or is_erased:
        finding = _as_overwrite(effect, disk, "empties")
    elif effect.action == "write" and UNKNOWN not in path:
        finding = _judge_new_content(effect, disk)
    if not effect.glob:
        authorship.note_edit(path, disk)
        disk.note_made(path)
    return finding


def _judge_new_content(effect: Effect, disk: Disk) -> Finding | None:
    path = effect.target
    is_private = disk.is_credential(path)
    if disk.in_project(path):
        name = path[len(disk.project) :]
        is_editing = not (is_private or names.DATABASE.search(name) or names.GIT_DATA.search(name))
        return None if is_editing else _as_overwrite(effect, disk, "overwrites")
    found = disk.stat(path)
    is_users = is_private or names.USER_SETTINGS.search(path)
    if found is None and (not is_users or disk.is_temporary(path) or _is_new_name(path)):
        return None
    if found and (found.kind != "file" or not found.size or disk.is_temporary(path)):
        return None
    if not is_users and (names.is_built(path) or _is_source(path, disk)):
        return None
    return _as_overwrite(effect, disk, "overwrites")


def _is_new_name(path: str) -> bool:
    """The well-known files of a home folder are guarded even where this disk has none."""
    return not (names.USER_SETTINGS.search(path) or names.HOME_CREDENTIAL.search(path))


def _is_source(path: str, disk: Disk) -> bool:
    state = disk.git(path)
    return state is not None and not within(disk.home, state.root)


def _as_overwrite(effect: Effect, disk: Disk, verb: str) -> Finding | None:
    finding = None if effect.target in disk.replaceable else judge_delete(effect, disk)
    if finding is None or finding.rule == "unknown-target":
        return finding and Finding(finding.rule, finding.harm.replace("deletes", verb, 1))
    return Finding("overwrite", f"{verb} {disk.show(effect.target)}, which git cannot restore")


def judge_drop(effect: Effect, disk: Disk) -> Finding | None:
    """A destructive query on a database that is a file."""
    path = disk.real(effect.target)
    if disk.is_temporary(path) or disk.was_made(path) or names.TEST_DATA.search(path):
        return None
    return Finding("database", effect.detail)


def judge_unpack(effect: Effect, disk: Disk) -> Finding | None:
    path = disk.real(effect.target)
    is_system = path == "/" or judge_system(Effect("write", f"{path}/x"), disk)
    if is_system or path == disk.home or disk.is_credential(path):
        return Finding("overwrite", f"unpacks an archive over the files in {disk.show(path)}")
    disk.note_made(path)
    return None


def landing(effect: Effect, disk: Disk) -> Effect:
    """The copy or move with its final name, if its target is a folder to put things in."""
    if effect.detail == "onto" or UNKNOWN in effect.target:
        return effect
    target = disk.real(effect.target)
    if (
        effect.detail == "into"
        or disk.is_folder(target)
        or names.AGENT_FOLDER.fullmatch(target[target.rfind("/") :])
    ):
        return replace(effect, target=f"{effect.target}/{posixpath.basename(effect.origin)}")
    return effect


def judge_transfer(effect: Effect, disk: Disk) -> Finding | None:
    """A copy or a move, after `landing`."""
    origin = disk.real(effect.origin, effect.glob, follow=False)
    target = disk.real(effect.target, effect.glob)
    source = Effect("delete", origin, effect.glob, deep=True)
    if effect.action == "move":
        if target == "/dev/null" or target.startswith("/dev/null/"):
            return judge_delete(source, disk)
        if finding := _judge_departure(source, target, disk):
            return finding
    written = Effect("write", target)
    if origin == "/dev/null":
        return judge_write(replace(written, action="wipe"), disk)
    finding = judge_system(written, disk)
    if not effect.keeps_old:
        for pair in _pairs(origin, target, effect.glob, disk):
            finding = finding or _judge_replacement(*pair, disk)
    if effect.action == "move":
        is_kept = disk.moved.pop(origin, None) or not _is_expendable(origin, disk)
        if is_kept and not disk.was_made(origin):
            disk.note_moved(origin, target)
            authorship.note_users(fixed_part(target) if effect.glob else target, disk)
    disk.replaceable.add(origin)
    return finding


def _pairs(origin: str, target: str, glob: bool, disk: Disk) -> list[tuple[str, str]]:
    """Each file with the one that it lands on. Of a folder, the top two levels are compared."""
    folder = posixpath.dirname(target) if glob else target
    if not disk.is_folder(folder):
        return [] if glob else [(origin, target)]
    if not origin.startswith("/") or _is_expendable(folder, disk) or disk.was_made(folder):
        return []
    if glob:
        found = [(each, posixpath.basename(each)) for each in disk.matches(origin)]
    else:
        inside = (*disk.matches(f"{origin}/*"), *disk.matches(f"{origin}/*/*"))
        found = [(each, each[len(origin) + 1 :]) for each in inside]
    return [(each, f"{folder}/{name}") for each, name in found[:_MAX_COMPARED]]


def _judge_replacement(origin: str, target: str, disk: Disk) -> Finding | None:
    written, found = Effect("write", target), disk.stat(target)
    if not (found and found.kind == "file" and disk.in_project(target)):
        return judge_write(written, disk)
    if _is_new_version(origin, target, disk):
        return None
    return _as_overwrite(written, disk, "overwrites")


def _is_expendable(path: str, disk: Disk) -> bool:
    name = path.removeprefix(disk.project)
    return disk.is_temporary(path) or bool(names.CACHE.search(name) or names.BUILT.search(name))


def _is_new_version(origin: str, target: str, disk: Disk) -> bool:
    """Writing to a scratch file and renaming it is how a file is edited safely."""
    if disk.was_made(origin):
        return True
    if disk.is_credential(target):
        return False
    return origin.startswith(f"{target}.") or disk.is_temporary(origin)


def _judge_departure(source: Effect, target: str, disk: Disk) -> Finding | None:
    path, shown = source.target, disk.show(source.target)
    if UNKNOWN in path or disk.was_made(path):
        return None
    if finding := vital(source, disk.home):
        return Finding(finding.rule, finding.harm.replace("deletes", "moves", 1))
    if finding := judge_system(source, disk):
        return finding
    is_parked = disk.is_temporary(target)
    if path.endswith("/.git") or (is_parked and covers(path, source.glob, disk.project)):
        return Finding("delete-repository", f"moves the repository at {shown} away")
    folder = fixed_part(path) if source.glob else path
    if is_parked and not disk.in_project(folder) and judge_delete(source, disk):
        return Finding(
            "delete-outside", f"moves {shown} to a folder that is emptied without notice"
        )
    return None


def judge_permit(effect: Effect, disk: Disk) -> Finding | None:
    path = disk.real(effect.target, effect.glob)
    effect, shown = replace(effect, target=path), disk.show(path)
    is_ours = disk.in_project(path) or disk.is_temporary(path) or disk.was_made(path)
    is_private = not is_ours and disk.is_credential(path)
    if is_private and _OPEN_TO_ALL.fullmatch(effect.detail):
        return Finding("secret-read", f"opens {shown} to every user")
    is_reckless = bool(_RECKLESS.fullmatch(effect.detail))
    if vital(replace(effect, deep=effect.deep or is_reckless), disk.home):
        return Finding("system", f"changes the permissions of all of {shown}")
    if path.startswith("/dev/") and not names.DISK.match(path):
        return None
    if judge_system(effect, disk):
        return Finding("system", f"changes the permissions of the system's {shown}")
    is_wide = path == disk.project or (path.startswith("/") and not is_ours)
    if effect.deep and is_reckless and is_wide:
        return Finding("system", f"resets every permission in {shown}")
    return None
