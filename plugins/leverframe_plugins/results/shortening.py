"""Ways to make a text shorter that keep what a reader looks for."""

import itertools
import re

import re2

_MIN_RUN = 4
_FEW_VALUES = 5
_NUMBER = re.compile(r"[0-9]+")
_TIME = re.compile(r"\d\d:\d\d:\d\d(?:[.,]\d+)?")
_DIGITS = dict.fromkeys(b"0123456789")
_DATA_URI = re.compile(r"data:([\w.+-]{1,40}/[\w.+-]{1,80});base64,([A-Za-z0-9+/=]{200,})")
_TROUBLE = re2.compile(
    rb"(?i)\b(?:error|fail(?:ed|ure)?|fatal|panic|traceback)\b|\w(?-i:Error|Exception)\b"
)
_MAX_TROUBLE_BYTES = 200
_GAP_NOTE_CHARS = 100


def name_embedded_data(text: str) -> str:
    return _DATA_URI.sub(lambda data: f"[{data[1]}, {len(data[2]) * 0.00075:,.1f} kB]", text)


def fold(text: str, any_numbers: bool) -> str:
    """Keep the first and last of each run of lines that differ only in their time or numbers."""
    shapes = (text.translate(_DIGITS) if any_numbers else _TIME.sub("", text)).split("\n")
    lines, kept, start = text.split("\n"), [], 0
    for shape, same in itertools.groupby(shapes):
        run = lines[start : (start := start + len(list(same)))]
        # Lines of nothing but numbers are data, unless they are all the same.
        if len(run) >= _MIN_RUN and (any(map(str.isalpha, shape)) or len(set(run)) == 1):
            run = _folded(run, _unusual(run) if any_numbers else set())
        kept += run
    return "\n".join(kept)


def _folded(run: list[str], unusual: set[int]) -> list[str]:
    kept = [run[0]]
    for previous, index in itertools.pairwise(sorted({0, *unusual, len(run) - 1})):
        if left_out := index - previous - 1:
            kept.append(f"[… {left_out:,} more lines like this …]")
        kept.append(run[index])
    return kept


def _unusual(run: list[str]) -> set[int]:
    """Where a number that hardly varies, such as a status, first takes each of its values."""
    numbers = (_NUMBER.findall(_TIME.sub("", line)) for line in run)
    few = min(_FEW_VALUES, len(run) // _MIN_RUN)
    return {
        column.index(value)
        for column in zip(*numbers, strict=False)
        if len(values := set(column)) <= few
        for value in values
    }


def excerpt(text: str, limit: int) -> str:
    """The start, the end, and the lines between them that report trouble."""
    if len(text) <= limit:
        return text
    room = max(0, limit - _GAP_NOTE_CHARS)
    head, tail = text[: room * 2 // 5], text[len(text) - room * 2 // 5 :]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    middle = text[len(head) : len(text) - len(tail)]
    trouble = _trouble(middle, room // 5)
    among = ", among them:" if trouble else ""
    ending = ["[…]"] if trouble else []
    gap = f"[… {len(middle):,} characters left out{among} …]"
    return "\n".join([head, gap, *trouble, *ending, tail])


def _trouble(text: str, room: int) -> list[str]:
    data, lines, position = text.encode(errors="replace"), [], 0
    while hit := _TROUBLE.search(data, position):
        floor = max(position, hit.start() - _MAX_TROUBLE_BYTES // 2)
        start = data.rfind(b"\n", floor, hit.start()) + 1 or floor
        line = data[start : start + _MAX_TROUBLE_BYTES].partition(b"\n")[0]
        if (room := room - len(line) - 1) < 0:
            break
        lines.append(line.decode(errors="ignore"))
        position = start + len(line)
    return lines
