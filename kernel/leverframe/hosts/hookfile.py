"""Leverframe's entries in a host's JSON settings: adding them, and restoring the file exactly."""

import contextlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from leverframe.client.files import write_atomically
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.hosts import jsontext
from leverframe.hosts.handlers import Handler, is_ours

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


@dataclass(frozen=True)
class HookFile:
    host: str
    path: Path
    events: Collection[str]
    objects: tuple[str, ...] = ("hooks",)
    """The members that we add to."""
    takes_comments: bool = False

    def read(self) -> str:
        """The file's text, empty if there is none. Raises if it is not a settings file."""
        try:
            text = self.path.read_bytes().decode()
            settings = self._parsed(text)
        except FileNotFoundError:
            return ""
        except UnicodeDecodeError:
            raise self._unreadable("it is not UTF-8 text") from None
        except json.JSONDecodeError as error:
            cause = f"line {error.lineno}, column {error.colno}: {error.msg}"
            banned = "trailing commas" if self.takes_comments else "comments or trailing commas"
            raise self._unreadable(f"{cause} (JSON allows no {banned})") from None
        except (ValueError, RecursionError):
            raise self._unreadable("it is nested too deeply, or a number is too long") from None
        if not isinstance(settings, dict):
            raise self._unreadable("it is not a JSON object")
        for key in self.objects:
            if not isinstance(settings.get(key, {}), dict):
                raise self._unreadable(f"`{key}` is not an object")
        for name, groups in settings.get("hooks", {}).items():
            if name in self.events and not isinstance(groups, list):
                raise self._unreadable(f"`hooks.{name}` is not a list")
        return text

    def settings(self) -> Any:
        return self._parsed(self.read())

    def handlers(self) -> dict[str, Handler]:
        """Ours, by event."""
        return {name: handler for name, _, _, handler in _ours(self.settings())}

    def precedes_others(self) -> bool:
        """Whether taking our entries out would move up a hook of the user's."""
        settings = self.settings()
        return any(
            settings["hooks"][name][group + 1 :]
            or settings["hooks"][name][group]["hooks"][at + 1 :]
            for name, group, at, _ in _ours(settings)
        )

    def add(
        self, home: Home, handlers: Mapping[str, Handler], also: Callable[[str], str] = str
    ) -> None:
        """Put these in place of our entries. `also` makes any further change to the text.

        No entry moves, since Codex trusts the user's own hooks by their places.
        """
        original, receipts = self.read(), self.receipts(home)
        if str(self.path) not in receipts or not self.handlers():
            receipts[str(self.path)] = self._receipt(original)
        receipt = receipts[str(self.path)]
        text = _EMPTY if _is_blank(original) else self._without_ours(original, receipt, handlers)
        if "hooks" not in self._parsed(text):
            text = jsontext.append(text, [], {}, "hooks")
        places = {name: (group, at) for name, group, at, _ in _ours(self._parsed(text))}
        for name, handler in handlers.items():
            if name in places:
                group, at = places[name]
                text = jsontext.replace(text, ["hooks", name, group, "hooks", at], handler)
            elif name in self._parsed(text)["hooks"]:
                text = jsontext.append(text, ["hooks", name], {"hooks": [handler]})
            else:
                text = jsontext.append(text, ["hooks"], [{"hooks": [handler]}], name)
        self._save(home, receipts)
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(self.path, also(text).encode())

    def remove(self, home: Home, first: Callable[[str, Receipt], str] | None = None) -> None:
        """It needs no kernel and no state folder. `first` undoes what `also` did."""
        text, receipts = self.read(), self.receipts(home)
        receipt = receipts.pop(str(self.path), Receipt())
        text = self._without_ours(first(text, receipt) if first else text, receipt)
        is_bare = "".join(text.split()) == "{}"
        if receipt.made_file and is_bare:
            self.path.resolve().unlink()
        else:
            restored = receipt.blank if is_bare and receipt.blank is not None else text
            write_atomically(self.path, restored.encode())
        if receipt.made_folder:
            with contextlib.suppress(OSError):
                self.path.parent.rmdir()
        with contextlib.suppress(OSError):
            self._save(home, receipts)

    def receipts(self, home: Home) -> dict[str, Receipt]:
        """For each of this host's files that is connected."""
        try:
            saved = json.loads((home.state / f"{self.host}.json").read_bytes())
        except (OSError, ValueError):
            return {}
        return {path: Receipt(**receipt) for path, receipt in saved.items()}

    def _save(self, home: Home, receipts: dict[str, Receipt]) -> None:
        saved = {path: asdict(receipt) for path, receipt in receipts.items()}
        write_atomically(home.state / f"{self.host}.json", json.dumps(saved).encode())

    def _receipt(self, original: str) -> Receipt:
        settings = self._parsed(original)
        empty = [[key] for key in self.objects if settings.get(key) == {}]
        empty += [["hooks", name] for name, each in settings.get("hooks", {}).items() if each == []]
        return Receipt(
            made_folder=not self.path.parent.exists(),
            made_file=not self.path.exists(),
            blank=original if _is_blank(original) else None,
            empty=empty,
        )

    def _without_ours(self, text: str, receipt: Receipt, but: Collection[str] = ()) -> str:
        """Remove our entries with whatever held nothing else, `but` one for each such event."""
        while found := next(_surplus(settings := self._parsed(text), set(but)), None):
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

    def _parsed(self, text: str) -> Any:
        if _is_blank(text):
            return {}
        return jsontext.parse(jsontext.without_comments(text) if self.takes_comments else text)

    def _unreadable(self, cause: str) -> LeverframeError:
        return LeverframeError(
            f"Cannot use {self.path}: {cause}. Nothing was changed; fix it and try again."
        )


def _is_blank(text: str) -> bool:
    return not text.removeprefix("\ufeff").strip()


def _surplus(settings: Any, wanted: set[str]) -> Iterator[tuple[str, int, int, Handler]]:
    for entry in _ours(settings):
        if entry[0] not in wanted:
            yield entry
        wanted.discard(entry[0])


def _ours(settings: Any) -> Iterator[tuple[str, int, int, Handler]]:
    for name, groups in settings.get("hooks", {}).items():
        for group_index, group in enumerate(groups if isinstance(groups, list) else ()):
            match group:
                case {"hooks": list(members)}:
                    for index, handler in enumerate(members):
                        if is_ours(handler):
                            yield name, group_index, index, handler
