"""Adding Leverframe's hooks and shell prefix to Claude Code's user settings, and removing them."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from leverframe.client.files import write_atomically
from leverframe.client.home import Home
from leverframe.client.launch import write_launcher
from leverframe.core.errors import LeverframeError
from leverframe.hosts import jsontext
from leverframe.hosts.claude import prefix
from leverframe.hosts.claude.blockers import user_settings
from leverframe.hosts.claude.entries import Handler, Version, handlers, is_ours
from leverframe.hosts.claude.events import REGISTERED

_EMPTY = "{}\n"


@dataclass
class Receipt:
    """What the settings were like before, as far as removing our entries cannot tell.

    It holds none of their text, which may contain keys.
    """

    made_folder: bool = False
    made_file: bool = False
    blank: str | None = None
    """The file's whitespace, if it held nothing else."""
    empty: list[list[str]] = field(default_factory=list)
    """Containers that were already empty, and so must stay."""


def connect(home: Home, version: Version | None) -> bool:
    """Returns whether the settings had to change."""
    path, wanted = user_settings(), handlers(home, version)
    original = read_settings(path)
    write_launcher(home)
    script = path.with_name(prefix.FILE_NAME)
    wanted_prefix = str(script) if prefix.can_run(script) else None
    if connected_handlers(path) == wanted and connected_prefix(path) == wanted_prefix:
        _write_prefix(home, script)
        return False
    receipts = _receipts(home)
    if str(path) not in receipts or not is_connected(path):
        hooks = _parsed(original).get("hooks")
        empty = [["hooks", name] for name, groups in (hooks or {}).items() if groups == []]
        receipts[str(path)] = Receipt(
            made_folder=not path.parent.exists(),
            made_file=not path.exists(),
            blank=original if _is_blank(original) else None,
            empty=[["hooks"]] if hooks == {} else empty,
        )
        if _parsed(original).get("env") == {}:
            receipts[str(path)].empty.append(["env"])
    text = _EMPTY if _is_blank(original) else _without_ours(original, receipts[str(path)])
    if "hooks" not in _parsed(text):
        text = jsontext.append(text, [], {}, "hooks")
    for name, handler in wanted.items():
        if name in _parsed(text)["hooks"]:
            text = jsontext.append(text, ["hooks", name], {"hooks": [handler]})
        else:
            text = jsontext.append(text, ["hooks"], [{"hooks": [handler]}], name)
    if wanted_prefix:
        text = prefix.add_to(text, script)
    _save(home, receipts)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _write_prefix(home, script)
    write_atomically(path, text.encode())
    return True


def disconnect(home: Home) -> bool:
    """Returns whether there was anything to remove. It needs no kernel and no state folder."""
    path, receipts = user_settings(), _receipts(home)
    if not is_connected(path):
        return False
    receipt = receipts.pop(str(path), Receipt())
    text = _without_ours(read_settings(path), receipt)
    if receipt.made_file and not _parsed(text):
        path.resolve().unlink()
    else:
        restored = text if receipt.blank is None or _parsed(text) else receipt.blank
        write_atomically(path, restored.encode())
    prefix.retire_script(path.with_name(prefix.FILE_NAME))
    if receipt.made_folder:
        with contextlib.suppress(OSError):
            path.parent.rmdir()
    with contextlib.suppress(OSError):
        _save(home, receipts)
    return True


def is_connected(path: Path) -> bool:
    return bool(connected_handlers(path) or connected_prefix(path))


def connected_prefix(path: Path) -> str | None:
    found = _parsed(read_settings(path)).get("env", {}).get(prefix.VARIABLE)
    return found if prefix.is_ours(found) else None


def connected_handlers(path: Path) -> dict[str, Handler]:
    return {name: handler for name, _, _, handler in _ours(_parsed(read_settings(path)))}


def read_settings(path: Path) -> str:
    """The file's text, empty if there is none. Raises if it is not a settings file."""
    try:
        text = path.read_bytes().decode()
        settings = _parsed(text)
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise _unreadable(path, "it is not UTF-8 text") from None
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}, column {error.colno}: {error.msg}"
        raise _unreadable(path, f"{cause} (JSON allows no comments or trailing commas)") from None
    if not isinstance(settings, dict):
        raise _unreadable(path, "it is not a JSON object")
    for key in ("hooks", "env"):
        if not isinstance(settings.get(key, {}), dict):
            raise _unreadable(path, f"`{key}` is not an object")
    hooks = settings.get("hooks", {})
    for name in hooks.keys() & REGISTERED.keys():
        if not isinstance(hooks[name], list):
            raise _unreadable(path, f"`hooks.{name}` is not a list")
    return text


def _write_prefix(home: Home, script: Path) -> None:
    """Settings outrank the environment, so a prefix that the user exports has to be remembered."""
    if prefix.can_run(script):
        exported = os.environ.get(prefix.VARIABLE, "")
        inherited = prefix.inherited_by(script) if prefix.is_ours(exported) else exported
        prefix.write_script(script, home, inherited)


def _unreadable(path: Path, cause: str) -> LeverframeError:
    return LeverframeError(
        f"Cannot use {path}: {cause}. Nothing was changed; fix it and try again."
    )


def _is_blank(text: str) -> bool:
    return not text.removeprefix("\ufeff").strip()


def _parsed(text: str) -> Any:
    return {} if _is_blank(text) else jsontext.parse(text)


def _ours(settings: Any) -> Iterator[tuple[str, int, int, Handler]]:
    for name, groups in settings.get("hooks", {}).items():
        for group_index, group in enumerate(groups if isinstance(groups, list) else ()):
            match group:
                case {"hooks": list(members)}:
                    for index, handler in enumerate(members):
                        if is_ours(handler):
                            yield name, group_index, index, handler


def _without_ours(text: str, receipt: Receipt) -> str:
    """Remove each of our entries with whatever held nothing else."""
    text = prefix.remove_from(text, keep_env=["env"] in receipt.empty)
    while found := next(_ours(settings := _parsed(text)), None):
        name, group, index, _ = found
        hooks = settings["hooks"]
        place: list[str | int] = ["hooks", name, group, "hooks", index]
        if len(hooks[name][group]["hooks"]) == 1:
            place = place[:3]
            if len(hooks[name]) == 1 and place[:2] not in receipt.empty:
                place = place[:2]
                if len(hooks) == 1 and place[:1] not in receipt.empty:
                    place = place[:1]
        text = jsontext.remove(text, place)
    return text


def _receipts(home: Home) -> dict[str, Receipt]:
    try:
        saved = json.loads((home.state / "claude.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return {path: Receipt(**receipt) for path, receipt in saved.items()}


def _save(home: Home, receipts: dict[str, Receipt]) -> None:
    saved = {path: asdict(receipt) for path, receipt in receipts.items()}
    write_atomically(home.state / "claude.json", json.dumps(saved).encode())
