"""One request for approval. It is bound to that request's id, whatever the queue does."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from textual.widget import Widget

from leverframe.core.records import Decision
from leverframe.core.status import ApprovalStatus
from leverframe_console import wording
from leverframe_console.commands import bindings
from leverframe_console.dialogs.dialog import Dialog
from leverframe_console.dialogs.reader import copy
from leverframe_console.pages import request as pages
from leverframe_console.pages.layout import Rows, as_text, quoted
from leverframe_console.text import plain
from leverframe_console.view import View
from leverframe_console.widgets.hints import Hint
from leverframe_console.widgets.pager import Pager
from leverframe_console.widgets.scroller import Lines

Reply = Literal["deny", "message", "once", "session", "always", "next"]

ARMING_S = 0.5
"""The allow keys wake after this long without one. A repeated or held key never gets there."""


class Request(Dialog[Reply]):
    BINDINGS = [*bindings("request"), *bindings("page")]

    def __init__(
        self,
        view: View,
        request: ApprovalStatus,
        event: Mapping[str, Any],
        earlier: Sequence[Decision],
    ) -> None:
        ids = [each["id"] for each in view.queue]
        place = f" · {ids.index(request['id']) + 1} of {len(ids)}" if request["id"] in ids else ""
        super().__init__(view, f"Request {request['id']}{place}", self._rows, "-warning")
        self.request = request
        self.armed = False
        self._event = event
        self._earlier = earlier
        self._raw = False
        self._time_left = Lines("time-left")

    @property
    def waiting(self) -> bool:
        return any(each["id"] == self.request["id"] for each in self.view.queue)

    def controls(self) -> Iterable[Widget]:
        yield self._time_left

    def hints(self) -> list[Hint]:
        allowed = self.waiting and self.armed
        others = any(each["id"] != self.request["id"] for each in self.view.queue)
        return [
            *(
                self.hint(f"request.{id}", "green", live=allowed)
                for id in ("once", "session", "always")
            ),
            *(self.hint(f"request.{id}", "red", live=self.waiting) for id in ("deny", "message")),
            self.hint("request.next", live=others),
            self.hint("request.raw"),
            Hint("esc", "later", "cancel"),
        ]

    def on_mount(self) -> None:
        self._arming = self.set_timer(ARMING_S, self._arm)

    def show_status(self) -> None:
        super().show_status()
        left = wording.countdown(self.request["expires"] - self.view.now)
        if self.waiting:
            line = plain(
                (f"{left} left", "bold yellow"),
                (", then the agent's own prompt, or a denial.", "dim"),
            )
        else:
            line = plain(("No longer waiting: answered, withdrawn or out of time.", "bold red"))
        self._time_left.draw([line])

    def action_deny(self) -> None:
        self._reply("deny")

    def action_message(self) -> None:
        self._reply("message")

    def action_once(self) -> None:
        self._allow("once")

    def action_session(self) -> None:
        self._allow("session")

    def action_always(self) -> None:
        self._allow("always")

    def action_next(self) -> None:
        self.close("next")

    def action_raw(self) -> None:
        self._raw = not self._raw
        self.query_one(Pager).show(self._rows)

    def action_copy(self) -> None:
        copy(self, {**self.request, "event": self._event})

    def _rows(self, width: int) -> Rows:
        if self._raw:
            return quoted(width, as_text(self._event))
        return pages.full(self.view, self.request, self._event, self._earlier, width)

    def _arm(self) -> None:
        self.armed = True
        self.show_status()

    def _allow(self, reply: Reply) -> None:
        if self.armed:
            self._reply(reply)
        else:
            self._arming.stop()
            self._arming = self.set_timer(ARMING_S, self._arm)

    def _reply(self, reply: Reply) -> None:
        if self.waiting and not self.view.read_only:
            self.close(reply)
