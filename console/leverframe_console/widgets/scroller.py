"""A window on a long list of lines, on the Line API."""

from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from leverframe_console.commands import bindings
from leverframe_console.text import plain, segments

_WHEEL_LINES = 3
_FAR = 10**9


class Lines(Widget):
    """Draws a list of lines, and repaints only those that change."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"lines--cursor"}
    ALLOW_SELECT = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.lines: list[Text] = []
        self._marked: int | None = None
        self._titles = (plain(), plain())
        self._drawn_for = Size()
        self._style = Style()

    def draw(self, lines: list[Text], marked: int | None = None) -> None:
        before, was_marked = self.lines, self._marked
        self.lines, self._marked = lines, marked
        changed = [
            Region(0, y, self.size.width, 1)
            for y in range(max(len(before), len(lines)))
            if before[y : y + 1] != lines[y : y + 1] or (y == marked) != (y == was_marked)
        ]
        if changed:
            self.refresh(*changed)

    def entitle(self, title: Text, subtitle: Text) -> None:
        """Setting a title repaints the whole widget, so it is done only for a change."""
        if (title, subtitle) != self._titles:
            self._titles = self.border_title, self.border_subtitle = title, subtitle

    def redraw(self) -> None:
        """Work the lines out again, for a new size or new content."""

    def on_resize(self) -> None:
        if self.size != self._drawn_for:
            self._drawn_for = self.size
            self.redraw()

    def render_lines(self, crop: Region) -> list[Strip]:
        # Textual paints a new size before it tells of it, which would show as an empty frame.
        self.on_resize()
        self._style = self.rich_style
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        style = self._style
        if y == self._marked:
            style = self.get_component_rich_style("lines--cursor")
        strip = Strip(segments(self.lines[y]) if y < len(self.lines) else ())
        return strip.apply_style(style).adjust_cell_length(self.size.width, style)


class Scroller(Lines, can_focus=True):
    """Lines that the movement keys and the wheel move through."""

    BINDINGS = bindings("list")

    def move(self, steps: int) -> None:
        raise NotImplementedError

    def action_down(self) -> None:
        self.move(1)

    def action_up(self) -> None:
        self.move(-1)

    def action_page_down(self) -> None:
        self.move(max(1, self.size.height - 1))

    def action_page_up(self) -> None:
        self.move(-max(1, self.size.height - 1))

    def action_first(self) -> None:
        self.move(-_FAR)

    def action_last(self) -> None:
        self.move(_FAR)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.move(_WHEEL_LINES)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.move(-_WHEEL_LINES)
