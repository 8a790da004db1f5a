"""The tables in the docs that come from the code. `python -m tests.reference` rewrites them."""

import re
from pathlib import Path

from leverframe.core.phases import PHASES
from leverframe.hosts.claude.events import REGISTERED
from leverframe_console.commands import COMMANDS, Keymap

DOCS = Path(__file__).parents[1] / "docs"
_ACTS = ("inject", "modify", "approve", "ask", "skip", "deny", "abort")
_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def phases():
    yield "Phase", "Event", "Hooks may", "Reducer", "A failed guard", "Timeout / budget"
    for phase in PHASES.values():
        may = [f"contribute {offer}" for offer in phase.offers]
        may += [act for act in _ACTS if act in phase.accepts]
        yield (
            f"`{phase.name}`",
            f"`{phase.event.__name__}`",
            ", ".join(may) or "observe",
            ", ".join(phase.reducers),
            phase.refusal or "goes on",
            f"{phase.timeout_ms / 1000:g} s / {phase.budget_ms / 1000:g} s",
        )


def fields():
    yield "Phase", "Field", "Merged by", "Needs the grant"
    for phase in PHASES.values():
        for name, field in phase.fields.items():
            yield (
                f"`{phase.name}`",
                f"`{name}`",
                field.merge,
                f"`{field.grant}`" if field.grant else "",
            )


def claude():
    yield "Event", "Phase", "A reply can", "With no answer"
    for name, event in REGISTERED.items():
        if event.phase != "host.other":
            can = ", ".join(act for act in ("contribute", *_ACTS) if act in event.can)
            yield f"`{name}`", f"`{event.phase}`", can, event.missed


def keys():
    yield "Id", "Keys", "Does", "On the command line"
    for command in COMMANDS.values():
        labels = " ".join(f"`{label}`" for label in Keymap({}).labels(command.id))
        yield f"`{command.id}`", labels, command.title, command.shell and f"`{command.shell}`"


def regenerated(text):
    def table(block):
        head, *rows = globals()[block[2]]()
        lines = (f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))
        return block[1] + "".join(lines) + block[3]

    return _BLOCK.sub(table, text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(regenerated(page.read_text()))
