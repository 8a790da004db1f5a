"""Getting the attention of someone who is in another window."""

from collections.abc import Callable

from leverframe_console.escapes import visible
from leverframe_console.view import View

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
_LONGEST_NOTICE = 150


class Attention:
    """Keeps the count of requests in the window's title, and announces each new one."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._title = ""
        self._known: set[str] = set()

    def update(self, view: View) -> None:
        queue = view.queue
        title = f"({len(queue)}) Leverframe" if queue else "Leverframe"
        if title != self._title:
            self._write(f"{'' if self._title else _SAVE_TITLE}\x1b]2;{title}\x1b\\")
            self._title = title
        new = [request for request in queue if request["id"] not in self._known]
        self._known = {request["id"] for request in queue}
        if new and not view.read_only:
            text = f"Leverframe: {view.name(new[0]['session'])} waits: {view.subject(new[0])}"
            self._write(f"\a\x1b]9;{visible(text[:_LONGEST_NOTICE])}\x1b\\")

    def close(self) -> None:
        if self._title:
            self._write(_RESTORE_TITLE)
