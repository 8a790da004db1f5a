"""The tables in the docs that come from the code. `python -m tests.reference` rewrites them."""

import re
import textwrap
from pathlib import Path

from leverframe.core.phases import PHASES
from leverframe.hosts.known import ADAPTERS
from leverframe.hosts.profile import ABILITIES
from leverframe.hosts.python.frameworks import FRAMEWORKS
from leverframe_console.commands import COMMANDS, Keymap

DOCS = Path(__file__).parents[1] / "docs"
PROFILES = {name: adapter.profile for name, adapter in ADAPTERS.items()} | FRAMEWORKS
_ACTS = ("inject", "modify", "approve", "ask", "skip", "deny", "abort")
_BLOCK = re.compile(r"(<!-- generated: ([\w -]+?) -->\n).*?(<!-- end -->)", re.DOTALL)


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


def hosts():
    yield "Host", "Tested with", *(ability.capitalize() for ability in ABILITIES)
    for profile in PROFILES.values():
        cells = (
            ("yes" if profile.able_to(ability) else "no", profile.limits.get(ability))
            for ability in ABILITIES
        )
        yield profile.title, profile.version, *(": ".join(filter(None, cell)) for cell in cells)


def events(host):
    yield "Event", "Phase", "A reply can", "With no answer"
    for name, event in PROFILES[host].events.items():
        if event.phase != "host.other":
            can = ", ".join(act for act in ("contribute", *_ACTS) if act in event.can)
            yield f"`{name}`", f"`{event.phase}`", can, event.missed


def blind_spots(host):
    style = {"initial_indent": "- ", "subsequent_indent": "  ", "break_on_hyphens": False}
    return "".join(f"{textwrap.fill(spot, 100, **style)}\n" for spot in PROFILES[host].blind_spots)


def keys():
    yield "Id", "Keys", "Does", "On the command line"
    for command in COMMANDS.values():
        labels = " ".join(f"`{label}`" for label in Keymap({}).labels(command.id))
        yield f"`{command.id}`", labels, command.title, command.shell and f"`{command.shell}`"


def _table(head, *rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))


def regenerated(text):
    """A block names a function above and its arguments. That gives text, or a table's rows."""

    def fill(block):
        name, *arguments = block[2].split()
        made = globals()[name](*arguments)
        return block[1] + (made if isinstance(made, str) else _table(*made)) + block[3]

    return _BLOCK.sub(fill, text)


if __name__ == "__main__":
    for page in DOCS.rglob("*.md"):
        page.write_text(regenerated(page.read_text()))
