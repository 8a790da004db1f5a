"""Scorecards, and the marks that feed them."""

import re
from typing import Any

from leverframe.core.authors import Author, acted
from leverframe.core.errors import LeverframeError
from leverframe.core.marks import Mark
from leverframe.core.verdicts import STOPS
from leverframe.journal.marks import saved_marks
from leverframe.journal.reader import Reader
from leverframe_console import scores, wording
from leverframe_console.actions.desk import Actions, Desk
from leverframe_console.dialogs.choice import Choice
from leverframe_console.dialogs.marks import Marks
from leverframe_console.dialogs.scorecards import Scorecards
from leverframe_console.source import on_thread


async def show_scorecards(desk: Desk) -> None:
    if card := await desk.ask(Scorecards(desk.view, desk.home)):
        named = {"plugin": card["plugin"], "rule": card["rule"]}
        terms = (
            f'{name}:"{text}"' if re.search(r"[\s,]", text) else f"{name}:{text}"
            for name, text in named.items()
            if text
        )
        desk.board.go_to("decisions")
        desk.tracker.narrow(" ".join(terms), desk.view.scope)


async def show_marks(desk: Desk) -> None:
    while chosen := await desk.ask(Marks(desk.view, await _marks(desk))):
        text = f"{wording.opening(chosen['subject'])}\n\nIts test case goes with it."
        if await desk.confirm(f"Unmark decision {chosen['decision']}?", text, "Take the mark off"):
            await desk.send("unmark", decision=chosen["decision"])


async def mark(desk: Desk, record: Any) -> None:
    if record["kind"] != "decision":
        raise LeverframeError("Select a decision.")
    text, options = wording.opening(desk.view.subject(record)), _kinds(record)
    if old := next((each for each in await _marks(desk) if each["decision"] == record["id"]), None):
        text += f"\n\nIt is marked as a {scores.MARK_WORDS[old['mark']]}."
        options.append(("Take the mark off", ("", "")))
    chosen = await desk.ask(Choice(desk.view, f"Mark decision {record['id']}", text, options))
    if chosen is None:
        return
    kind, plugin = chosen
    if not kind:
        await desk.send("unmark", decision=record["id"])
    elif kind == "false-alarm":
        await desk.send("mark", decision=record["id"], mark=kind, plugin=plugin)
    elif (catcher := await _ask_catcher(desk, record)) is not None:
        await desk.send("mark", decision=record["id"], mark=kind, plugin=catcher)


def _kinds(record: Any) -> list[tuple[str, tuple[str, str]]]:
    authors = dict.fromkeys(Author.of(run) for run in record["hooks"] if acted(run))
    alarms = [
        (f"A false alarm of {each}", ("false-alarm", f"{each.plugin}/{each.hook}"))
        for each in authors
    ]
    return [*alarms, ("A miss: this should have been caught…", ("miss", ""))]


async def _ask_catcher(desk: Desk, record: Any) -> str | None:
    """The plugins that have a say in its phases are offered, those that ran first."""
    ran = [run["plugin"] for run in record["hooks"]]
    caught = {run["plugin"] for run in record["hooks"] if run["verdict"] in STOPS}
    placed = (
        plugin["name"]
        for plugin in desk.view.status["plugins"]
        for hook in plugin["hooks"]
        if hook["phase"] in record["phases"] and hook["effect"] != "observe"
    )
    names = sorted(set(placed) - caught, key=lambda name: (name not in ran, name))
    options = [(name, name) for name in names]
    options += [("No plugin in particular", "")] * (record["verdict"] not in STOPS)
    if not options:
        raise LeverframeError("Every plugin that has a say here did catch it.")
    text = wording.opening(desk.view.subject(record))
    return await desk.ask(Choice(desk.view, "Which plugin should have caught it?", text, options))


async def _marks(desk: Desk) -> list[Mark]:
    def read() -> list[Mark]:
        with Reader.opened(desk.home) as reader:
            return saved_marks(reader)

    return await on_thread(read)


ACTIONS: Actions = {
    "app.scorecards": show_scorecards,
    "app.marks": show_marks,
    "decisions.mark": mark,
}
