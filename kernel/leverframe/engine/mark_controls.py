"""Marking decisions as false alarms or misses. See `Controls` for the rest."""

import os
from typing import Annotated, Any

from pydantic import Field

from leverframe.core import marks
from leverframe.core.authors import Author, acted
from leverframe.core.errors import LeverframeError
from leverframe.core.marks import Blamed, Case, Mark, MarkKind
from leverframe.core.records import Decision
from leverframe.core.values import encode
from leverframe.engine.kernel import Kernel
from leverframe.engine.switchboard import checked_target
from leverframe.journal.marks import CASES, MARKS, is_marked
from leverframe.journal.reader import Reader

MAX_CASE_BYTES = 256_000
_WORDS = {"false-alarm": "a false alarm", "miss": "a miss"}


class MarkControls:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    async def mark(
        self,
        decision: Annotated[int, Field(ge=0, lt=1 << 63)],
        mark: MarkKind,
        plugin: str = "",
        note: Annotated[str, Field(max_length=2000)] = "",
    ) -> str:
        """`plugin` can also be `PLUGIN/HOOK`. A decision has one mark, and this replaces any."""
        kernel = self._kernel
        record = kernel.journal.record(decision)
        if record["kind"] != "decision":
            raise LeverframeError(f"Record {decision} is no decision. `leverframe log` lists them.")
        authors = self._authors(record, mark, plugin)
        made = Mark(
            decision=decision,
            mark=mark,
            hooks=[
                Blamed(plugin=plugin, hook=hook, rule=rule, shadow=shadow)
                for plugin, hook, rule, shadow in authors
            ],
            note=note,
            time=kernel.clock.wall(),
            decided=record["time"],
            host=record["host"],
            session=record["session"],
            imported="imported" in record,
            phase=record["phase"],
            subject=record["subject"],
            verdict=record["verdict"],
            no_case="",
        )
        live, case = kernel.sessions.get(record["session"]), None
        try:
            project = live.state.project if live else "/"
            case = await kernel.pool.run(lambda: self._case(made, record, project))
        except LeverframeError as error:
            made["no_case"] = str(error)
        text = f"Marked decision {decision} as {_WORDS[mark]}"
        text += f" of {', '.join(map(str, authors))}." if authors else "."
        text += f" It makes no test case. {made['no_case']}" * (case is None)
        return await self._keep(decision, made, case, text)

    async def unmark(self, decision: int) -> str:
        if not is_marked(self._kernel.journal, decision):
            raise LeverframeError(
                f"Decision {decision} has no mark. `leverframe marks` lists them."
            )
        return await self._keep(decision, None, None, f"Took the mark off decision {decision}.")

    def _authors(self, record: Decision, mark: MarkKind, name: str) -> list[Author]:
        plugin, _, hook = name.partition("/")
        if name and not plugin:
            raise LeverframeError("Name a plugin, or one of its hooks as PLUGIN/HOOK.")
        if mark == "false-alarm":
            return marks.false_alarms(record, plugin, hook)
        roster = self._kernel.roster
        target = checked_target(roster, plugin, "", hook)
        hooks = [each for each in roster.hooks if plugin and target.covers(each)]
        if plugin and not hooks:
            raise LeverframeError(f"{plugin} has no hooks.")
        return marks.missed_by(record, hooks)

    def _case(self, mark: Mark, record: Decision, project: str) -> Case:
        with Reader.opened(self._kernel.home) as journal:
            detail = journal.detail(record["id"])
        if "event" not in detail:
            raise LeverframeError(f"The journal does not keep the event of {record['phase']}.")
        case = Case(
            decision=record["id"],
            mark=mark["mark"],
            # Any hook of the plugin may be the one that comes to catch a miss.
            hooks=[
                each["plugin"] if mark["mark"] == "miss" else f"{each['plugin']}/{each['hook']}"
                for each in mark["hooks"]
            ],
            acted={
                f"{run['plugin']}/{run['hook']}": run["verdict"] or "continue"
                for run in filter(acted, record["hooks"])
            },
            note=mark["note"],
            host=record["host"],
            phases=list(record["phases"]) or [record["phase"]],
            time=record["time"],
            home=os.path.expanduser("~"),
            project=project,
            event=detail["event"],
            facts=detail.get("facts", {}),
        )
        if len(encode(case)) > MAX_CASE_BYTES:
            raise LeverframeError(f"Its event has more than {MAX_CASE_BYTES // 1000} kB.")
        return case

    async def _keep(self, decision: int, mark: Mark | None, case: Case | None, text: str) -> str:
        """The record is of no session, since a mark is no part of what happened in one."""
        journal = self._kernel.journal
        journal.save(str(decision), mark, MARKS)
        journal.save(str(decision), case, CASES)
        fields: dict[str, Any] = {"command": "mark" if mark else "unmark", "decision": decision}
        if mark:
            fields |= {"mark": mark["mark"], "blamed": mark["hooks"], "note": mark["note"]}
        if await self._kernel.recorder.note("action", text, **fields):
            return text
        return f"{text} It is not saved yet: {journal.error}."
