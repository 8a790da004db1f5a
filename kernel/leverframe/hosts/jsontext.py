"""Adding to and removing from a JSON file's text, leaving every other byte as it was.

Removing what was added gives the original back exactly. Comments are never lost.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Place = Sequence[str | int]

_DECODER = json.JSONDecoder()
_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_GAP = re.compile(r"[\s,:\ufeff]*")
_STRING_OR_COMMENT = re.compile(rf'"(?:[^"\\]|\\.)*"|({_COMMENT})', re.DOTALL)
_LINE_BREAK = r"\r?\n[ \t]*"


@dataclass(frozen=True)
class _Item:
    key: str | int
    start: int
    value_start: int
    end: int


def parse(text: str) -> Any:
    """Raises `ValueError` if the text is not JSON."""
    return json.loads(text.removeprefix("\ufeff"))


def without_comments(text: str) -> str:
    """Spaces take their place, so that all else keeps its position."""
    return _STRING_OR_COMMENT.sub(
        lambda found: re.sub(r"[^\r\n]", " ", found[1]) if found[1] else found[0], text
    )


def append(text: str, container: Place, value: object, key: str | None = None) -> str:
    """Add a last item to the array, or with a `key` to the object, at `container`."""
    bare = without_comments(text)
    items, closing = _items(bare, _find(bare, container))
    indent = _indent(text)
    outer = _newline(text) + indent * len(container)
    entry = json.dumps(value, indent=indent, ensure_ascii=False)
    if key is not None:
        entry = f"{json.dumps(key)}: {entry}"
    entry = f"\n{entry}".replace("\n", outer + indent)
    if items:
        return f"{text[: items[-1].end]},{entry}{text[items[-1].end :]}"
    return text[:closing] + entry + outer + text[closing:]


def replace(text: str, place: Place, value: object) -> str:
    bare, indent = without_comments(text), _indent(text)
    item = _item(_items(bare, _find(bare, place[:-1]))[0], place[-1])
    entry = json.dumps(value, indent=indent, ensure_ascii=False)
    entry = entry.replace("\n", _newline(text) + indent * len(place))
    start, end = item.value_start, item.end
    return text[:start] + _comments(text, start, end) + entry + text[end:]


def remove(text: str, place: Place) -> str:
    bare = without_comments(text)
    items, closing = _items(bare, _find(bare, place[:-1]))
    index = items.index(item := _item(items, place[-1]))
    if index > 0:
        start, end = items[index - 1].end, item.end
    elif len(items) > 1:
        start, end = item.start, items[1].start
    else:
        start, end = len(re.sub(_LINE_BREAK + r"\Z", "", text[: item.start])), closing
    return text[:start] + _comments(text, start, end) + text[end:]


def rename(text: str, place: Place, key: str) -> str:
    """Give the member at `place` another name."""
    start = _item(_items(text, _find(text, place[:-1]))[0], place[-1]).start
    return text[:start] + json.dumps(key) + text[_DECODER.raw_decode(text, start)[1] :]


def _comments(text: str, start: int, end: int) -> str:
    comments, newline = filter(None, _STRING_OR_COMMENT.findall(text[start:end])), _newline(text)
    return "".join(f"{newline}{each}{newline}" for each in comments)


def _indent(text: str) -> str:
    return found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _find(text: str, place: Place) -> int:
    position = _skip(text, 0)
    for key in place:
        position = _item(_items(text, position)[0], key).value_start
    return position


def _item(items: list[_Item], key: str | int) -> _Item:
    """Of two members with one name, parsers keep the last."""
    return [item for item in items if item.key == key][-1]


def _items(text: str, opening: int) -> tuple[list[_Item], int]:
    """The items of the container that opens here, and where it closes."""
    items: list[_Item] = []
    position = _skip(text, opening + 1)
    while text[position] not in "]}":
        start, key = position, len(items)
        if text[opening] == "{":
            key, position = _DECODER.raw_decode(text, position)
            position = _skip(text, position)
        _, end = _DECODER.raw_decode(text, position)
        items.append(_Item(key, start, position, end))
        position = _skip(text, end)
    return items, position


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position
