"""A plugin's manifest or a phase's chain, with a switch for each hook."""

from collections.abc import Iterable, Sequence
from functools import partial

from textual.widget import Widget

from leverframe.core.status import HookStatus
from leverframe.core.switches import Target
from leverframe_console import wording
from leverframe_console.commands import bindings
from leverframe_console.dialogs.dialog import Dialog
from leverframe_console.pages import summaries
from leverframe_console.text import plain
from leverframe_console.view import View, target_of
from leverframe_console.widgets.hints import Hint
from leverframe_console.widgets.pager import Page, Pager
from leverframe_console.widgets.table import Cell, Column, Table


class HookList(Table[HookStatus]):
    columns = (
        Column("MODE", 8),
        Column("HOOK", 20, grow=2),
        Column("PHASE", 19, grow=1),
        Column("ORDER", 5, drop=2, right=True),
        Column("EFFECT", 19, drop=3),
        Column("LIMIT", 6, drop=1, right=True),
    )

    def __init__(self, view: View) -> None:
        super().__init__()
        self._view = view

    def key(self, row: HookStatus) -> Target:
        return target_of(row)

    def cells(self, row: HookStatus) -> Sequence[Cell]:
        return (
            self._view.mode_word(target_of(row), row["mode"]),
            [row["plugin"], (f"/{row['hook']}", "dim")],
            (row["phase"], "cyan"),
            str(row["order"]),
            "mandatory " * row["mandatory"] + row["effect"],
            wording.latency(row["timeout_ms"]),
        )

    def when_empty(self) -> str:
        return "It has no hooks."


class Hooks(Dialog[None]):
    BINDINGS = bindings("hooks")

    def __init__(self, view: View, title: str, target: Target, about: Page) -> None:
        super().__init__(view, f"{title} · {view.scope_name}", about)
        self.list = HookList(view)
        self._target = target
        self._selected = Pager(id="selected")
        self._selected.can_focus = False

    def controls(self) -> Iterable[Widget]:
        self.on_resize()
        yield self.list
        yield self._selected

    def hints(self) -> list[Hint]:
        return [self.hint("hooks.toggle"), self.hint("hooks.switch"), *super().hints()]

    def on_resize(self) -> None:
        wanted = len(self.view.hooks(self._target)) + 2
        self.list.styles.height = min(wanted, max(3, self.app.size.height // 2 - 3))

    def show_status(self) -> None:
        hooks = self.view.hooks(self._target)
        self.list.show(sorted(hooks, key=lambda hook: hook["plugin"] in self.view.spare))
        self.on_table_moved()

    def on_table_moved(self) -> None:
        self.query_one(".box").border_subtitle = plain(self.list.position)
        if hook := self.list.selected:
            self._selected.show(partial(summaries.hook, hook))
