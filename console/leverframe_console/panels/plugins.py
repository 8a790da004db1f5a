"""Each plugin's switch, and the risk label that its manifest earns."""

from collections.abc import Sequence

from leverframe.core.status import PluginStatus
from leverframe.core.switches import Target
from leverframe_console import wording
from leverframe_console.commands import bindings
from leverframe_console.pages import summaries
from leverframe_console.pages.layout import Rows
from leverframe_console.panels.panel import Panel
from leverframe_console.widgets.table import Cell, Column

_STRONGEST_FIRST = ("mandatory", "gate", "transform", "contribute", "observe")


class Plugins(Panel[PluginStatus]):
    place = "plugins"
    BINDINGS = bindings(place)
    columns: Sequence[Column] = (
        Column("PLUGIN", 14, grow=1),
        Column("MODE", 8),
        Column("RISK", 8),
        Column("VERSION", 10, drop=1),
        Column("DECLARES", 12, grow=4, drop=2),
    )

    def listed(self) -> Sequence[PluginStatus]:
        return sorted(self.view.status["plugins"], key=lambda row: row["name"] in self.view.spare)

    def key(self, row: PluginStatus) -> str:
        return row["name"]

    def cells(self, row: PluginStatus) -> Sequence[Cell]:
        hooks = row["hooks"]
        held = {"mandatory" for hook in hooks if hook["mandatory"]} | {h["effect"] for h in hooks}
        declares = ", ".join(word for word in _STRONGEST_FIRST if word in held)
        return (
            row["name"],
            self.view.mode_word(Target(row["name"]), row["mode"]),
            wording.RISKS[row["risk"]],
            (row["version"], "dim"),
            ("! failed to load", "bold red") if row["problem"] else self._pending(row, declares),
        )

    def _pending(self, row: PluginStatus, declares: str) -> wording.Styled:
        changed = any(each["key"] == f"review:{row['name']}" for each in self.view.status["alerts"])
        return ("UPDATE: review", "bold yellow") if changed else (declares, "dim")

    def caption(self) -> str:
        return self.view.scope_name if self.view.scope else ""

    def when_empty(self) -> str:
        key = self.view.keys.label("app.install")
        return f"No plugin is loaded, so every call passes. Press {key} to install one."

    def preview_title(self, row: PluginStatus) -> str:
        return f"Manifest {row['name']}"

    def preview(self, row: PluginStatus, width: int) -> Rows:
        return summaries.plugin(self.view, row, width)
