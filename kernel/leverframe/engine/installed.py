"""Loading the plugins that were installed. One that cannot run still has its guards refuse."""

from dataclasses import dataclass
from typing import Any

from leverframe.core.errors import LeverframeError
from leverframe.core.phases import PHASES
from leverframe.journal.writer import Journal
from leverframe.plugins.installation import Installation, Shelf
from leverframe.plugins.manifest import HookEntry, Manifest

_SAVED = "installed"


@dataclass(frozen=True)
class Shelved:
    manifest: Manifest
    installation: Installation | None
    problem: str = ""
    """Why its record cannot be used. `manifest` then holds only its mandatory hooks."""


def read_shelf(shelf: Shelf, journal: Journal) -> tuple[list[Shelved], set[str]]:
    """The installed plugins in load order, and the names of all that ever were installed."""
    guards: dict[str, list[dict[str, Any]]] = journal.saved(_SAVED) or {}
    found = []
    for name in shelf.names():
        installation = None
        try:
            installation = shelf.read(name)
            manifest = installation.approved()
        except LeverframeError as error:
            stand_in = _stand_in(name, guards.get(name, []))
            found.append(Shelved(stand_in, installation, str(error).rstrip(".")))
            continue
        fields = set(HookEntry.model_fields)
        guards[name] = [
            hook.model_dump(include=fields) for hook in manifest.hooks if hook.mandatory
        ]
        found.append(Shelved(manifest, installation))
    if guards:
        journal.save(_SAVED, guards)
    found.sort(key=lambda each: each.installation.since if each.installation else 0)
    return found, set(guards)


def _stand_in(name: str, guards: list[dict[str, Any]]) -> Manifest:
    known: list[dict[str, Any]] = [
        each | {"phase": [*filter(PHASES.__contains__, each["phase"])]} for each in guards
    ]
    hooks = [HookEntry.model_construct(**each) for each in known]
    return Manifest.model_construct(name=name, version="?", api="", hooks=hooks)
