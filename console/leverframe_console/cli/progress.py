"""A progress bar for long work. It shows only on a terminal, and leaves nothing behind."""

import contextlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


class Bar:
    def __init__(self, shown: "Progress | None" = None) -> None:
        self._shown = shown

    def __call__(self, done: int, total: int) -> None:
        if self._shown:
            self._shown.update(self._shown.task_ids[0], completed=done, total=total)
            self._shown.start()

    def make_way(self) -> None:
        """Leave the terminal to other output, until there is more progress."""
        if self._shown:
            self._shown.live.stop()


@contextlib.contextmanager
def progress(title: str) -> Iterator[Bar]:
    """Gives a bar to call with how much is done, and of how much."""
    if not sys.stderr.isatty():
        yield Bar()
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as shown:
        shown.add_task(title, total=None)
        yield Bar(shown)
