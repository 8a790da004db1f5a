"""Who gets the credit or the blame for a verdict."""

from typing import NamedTuple

from leverframe.core.records import HookRun


class Author(NamedTuple):
    plugin: str
    hook: str
    rule: str = ""
    shadow: bool = False

    @classmethod
    def of(cls, run: HookRun) -> "Author":
        return cls(run["plugin"], run["hook"], run.get("rule", ""), "shadow" in run)

    def __str__(self) -> str:
        name = "/".join(filter(None, (self.plugin, self.hook)))
        return f"{name}: {self.rule}" if self.rule else name


def acted(run: HookRun) -> bool:
    """Whether the hook did more than let the event through, or in shadow would have."""
    return run["verdict"] not in ("continue", None)
