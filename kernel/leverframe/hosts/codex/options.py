"""What in Codex's command line decides whether hooks run."""

import json
import os.path
import tomllib
from collections.abc import Iterator
from pathlib import Path

from leverframe.core.errors import LeverframeError
from leverframe.hosts.payload import optional


def folder_in(options: list[str]) -> str:
    """Where the session starts, and so whose project settings count."""
    return os.path.join("", *_values(options, "--cd", "-C"))


def settings_in(options: list[str], codex_home: Path) -> Iterator[str]:
    """As options of the app server, which takes no profile."""
    for profile in _values(options, "--profile", "-p"):
        yield from _of_profile(codex_home / f"{profile}.config.toml")
    for names in (("--config", "-c"), ("--enable",), ("--disable",)):
        yield from (f"{names[0]}={value}" for value in _values(options, *names))


def setting(key: str, value: object) -> tuple[str, str]:
    return "-c", f"{key}={_as_toml(value)}"


def _of_profile(path: Path) -> Iterator[str]:
    try:
        profile = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return
    except (OSError, ValueError) as error:
        raise LeverframeError(f"Cannot read the profile {path}: {error}") from None
    # An option outranks a project's settings, and a profile does not: so nothing is switched on.
    features = optional(profile, "features", dict[str, object]())
    yield from setting("features", {name: on for name, on in features.items() if on is False})
    match profile:
        case {"hooks": {"state": state}}:
            yield from setting("hooks.state", state)


def _values(options: list[str], long: str, short: str = "") -> Iterator[str]:
    words = iter(options)
    for word in words:
        if word and word in (long, short):
            yield next(words, "")
        elif word.startswith(f"{long}="):
            yield word.partition("=")[2]
        elif short and word.startswith(short):
            yield word.removeprefix(short).removeprefix("=")


def _as_toml(value: object) -> str:
    if isinstance(value, dict):
        members = (f"{_as_toml(key)}={_as_toml(each)}" for key, each in value.items())
        return f"{{{','.join(members)}}}"
    if isinstance(value, list):
        return f"[{','.join(map(_as_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)
