"""The top line, which answers "does anything need me?" at every size."""

from collections.abc import Iterator

from rich.text import Text
from textual.geometry import Size

from leverframe.core.ids import short_id
from leverframe_console import wording
from leverframe_console.text import fitted, joined, plain, wrapped
from leverframe_console.view import View
from leverframe_console.widgets.scroller import Lines

_MOST_WARNING_ROWS = 3
_Item = tuple[str, str, str]
"""Its text, a shorter one for a narrow screen, and its style."""


class StatusLine(Lines):
    """Below the line are the warnings that stay for as long as their cause does."""

    def __init__(self, view: View) -> None:
        super().__init__()
        self._view = view

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._rows(width))

    def redraw(self) -> None:
        if self.size.width:
            self.draw(self._rows(self.size.width))
            if len(self.lines) != self.size.height:
                self.clear_cached_dimensions()
                self.refresh(layout=True)

    def _rows(self, width: int) -> list[Text]:
        rows = [row for text in self._warnings() for row in wrapped(width, text, lead=" ")]
        banner = [fitted(row, width) for row in rows[:_MOST_WARNING_ROWS]]
        for row in banner:
            row.stylize("bold reverse red")
        return [self._line(width), *banner]

    def _line(self, width: int) -> Text:
        view = self._view
        items = list(self._replay_items() if view.playhead else self._items())
        rate = f"{view.events_per_s:.{int(view.events_per_s < 10)}f} events/s"
        clock = wording.date(view.now) if view.playhead else f"{rate}  {wording.clock(view.now)}"
        right = plain((f"{clock} ", "" if view.playhead else "dim"))
        left = plain(*joined((" │ ", "dim"), ((text, style) for text, _, style in items)))
        for start in (plain((" Leverframe  ", "bold blue")), plain(" ")):
            if start.cell_len + left.cell_len + right.cell_len < width:
                return fitted(start + left, width - right.cell_len) + right
        for separator in (" │ ", "│"):
            if left.cell_len >= width:
                left = plain(
                    *joined((separator, "dim"), ((text, style) for _, text, style in items))
                )
        return fitted(plain(" ") + left, width)

    def _items(self) -> Iterator[_Item]:
        view, status = self._view, self._view.status
        if view.offline:
            yield "✗ NO KERNEL", "✗ NO KERNEL", "bold red"
        elif status["unprotected"]:
            yield "○ UNPROTECTED", "○ UNPROTECTED", "bold red"
        elif any(plugin["mode"] in ("on", "partly") for plugin in status["plugins"]):
            yield "● ENFORCING", "● ENFORCING", "bold green"
        else:
            yield "◌ WATCHING", "◌ WATCHING", "bold yellow"
        if queue := view.queue:
            text = f"? {len(queue)} WAITING {wording.countdown(queue[0]['expires'] - view.now)}"
            yield f" {text} ", text, "bold reverse yellow"
        if view.demo:
            yield "DEMO: scripted agents", "DEMO", "bold magenta"
        if view.read_only:
            yield "READ-ONLY", "READ-ONLY", "bold cyan"
        if count := sum(breaker["state"] != "closed" for breaker in status["breakers"]):
            yield f"✗ {wording.counted(count, 'breaker')} open", f"✗ {count} open", "bold red"
        if count := len(status["alerts"]):
            yield f"! {wording.counted(count, 'alert')}", f"! {count}", "bold red"
        if count := len(view.lowered):
            yield f"{count} switched off", f"{count} off", "yellow"
        yield wording.counted(len(view.live), "session"), f"{len(view.live)} live", ""

    def _replay_items(self) -> Iterator[_Item]:
        view, (session,) = self._view, self._view.status["sessions"]
        yield " ◀◀ REPLAY ", " REPLAY ", "bold reverse magenta"
        back = view.keys.label("app.quit")
        if view.behind and (queue := view.behind.queue):
            text = f"? LIVE: {len(queue)} WAITING"
            yield f" {text}, {back} goes back ", text, "bold reverse yellow"
        elif view.behind:
            yield f"{back}: back to live", f"{back}: live", ""
        yield (
            f"{view.name(session['id'])} {short_id(session['id'])}",
            short_id(session["id"]),
            "bold",
        )

    def _warnings(self) -> Iterator[str]:
        view, status = self._view, self._view.status
        if view.offline:
            key = view.keys.label("app.start")
            start = "" if view.read_only else f" {key} starts it."
            yield f"No kernel answers, so connected agents run no tools. Reconnecting…{start}"
        if view.playhead and view.playhead.problem:
            yield view.playhead.problem
        if status["journal_error"]:
            yield f"Calls are refused: the journal cannot be written ({status['journal_error']})."
        if status["unread"]:
            yield status["unread"]
        if status["unprotected"]:
            yield f"Mandatory: {'; '.join(status['unprotected'])}."
