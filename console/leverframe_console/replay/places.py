"""A point of a session, as the operator writes it."""

import contextlib
import datetime
import re

from leverframe.core.errors import LeverframeError
from leverframe_console.replay.recording import Recording, reading

PLACES = "a time such as 14:05 or 2027-01-31 14:05, a share such as 50%, a record's id, or end"
_SHARE = re.compile(r"(\d+(?:\.\d+)?) ?%")


@reading()
def locate(recording: Recording, text: str) -> int:
    """The id of the record at that point."""
    tape, text = recording.tape, text.strip()
    if text.casefold() in ("start", "end"):
        return tape.last if text.casefold() == "end" else tape.first
    if share := _SHARE.fullmatch(text):
        return recording.id_at(min(float(share[1]) / 100, 1))
    if text.isdecimal():
        if not tape.first <= int(text[:20]) <= tape.last:
            raise LeverframeError(f"This session's records go from {tape.first} to {tape.last}.")
        return int(text)
    # The console shows whole seconds, so a time means all that happened during it.
    return tape.id_by(_moment(recording, text) + 0.999_999)


def _moment(recording: Recording, text: str) -> float:
    with contextlib.suppress(ValueError, OverflowError):
        return datetime.datetime.fromisoformat(text).timestamp()
    try:
        clock = datetime.time.fromisoformat(re.sub(r"^(?=\d:)", "0", text))
    except ValueError:
        raise LeverframeError(f"`{text}` is no point of a session. Give {PLACES}.") from None
    tape = recording.tape
    first_day = datetime.date.fromtimestamp(tape.begins)
    days = (first_day, first_day + datetime.timedelta(days=1))
    # Of a session that runs past midnight, a time may mean either day.
    return min(
        (datetime.datetime.combine(day, clock).timestamp() for day in days),
        key=lambda moment: max(tape.begins - moment, moment - tape.ends, 0),
    )
