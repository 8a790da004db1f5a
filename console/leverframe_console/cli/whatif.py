"""`whatif`: the decisions that another set-up would have made differently."""

import asyncio
import contextlib
import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from leverframe.analysis.rerun.comparison import Position
from leverframe.analysis.rerun.set_up import Proposal
from leverframe.analysis.whatif import Difference, Totals, Window, what_if
from leverframe.client.home import Home
from leverframe.core.ids import short_id
from leverframe_console import wording
from leverframe_console.cli.output import complain, say, say_json, say_table
from leverframe_console.cli.progress import Bar, progress
from leverframe_console.escapes import visible

_INDENT = " " * 8


def whatif(home: Home, arguments: Namespace) -> int:
    os.nice(10)  # Live decisions come first.
    totals, status = Totals(), 0
    # Whoever stops reading, as `head` does, is still owed the exit status.
    with contextlib.suppress(BrokenPipeError):
        try:
            with progress("Rerunning") as bar:
                asyncio.run(_list_differences(home, arguments, totals, bar))
        except KeyboardInterrupt:
            totals.notes.append("Interrupted: the totals cover only what was done by then.")
            status = 130
        if arguments.fail_on_change and not (totals.decisions or status):
            totals.problems.append(f"The check fails: no decision of {home.journal} was rerun.")
        if arguments.json:
            say_json({"kind": "totals", **vars(totals)})
        elif totals.decisions:
            _print_totals(totals)
        elif arguments.since > 0 or arguments.last == 0 or status:
            say("No decision was rerun.")
        else:
            say("There are no decisions yet. `leverframe import claude` brings in past sessions.")
    for note in (*totals.problems, *totals.notes):
        complain(note)
    return status or int(arguments.fail_on_change and bool(totals.changed or totals.problems))


async def _list_differences(home: Home, arguments: Namespace, totals: Totals, bar: Bar) -> None:
    config = arguments.config and Path(os.path.expanduser(arguments.config))
    proposal = Proposal(arguments.added, arguments.removed, config)
    window = Window(arguments.session, arguments.since, arguments.last)
    stdout = sys.stdout
    # What a trusted plugin prints is no part of the answer.
    with contextlib.redirect_stdout(sys.stderr):
        async with contextlib.aclosing(what_if(home, proposal, window, totals, bar)) as found:
            async for difference in found:
                if stdout.isatty():
                    bar.make_way()
                with contextlib.redirect_stdout(stdout):
                    _print(difference, arguments.json)


def _print(difference: Difference, as_json: bool) -> None:
    if as_json:
        say_json({"kind": "difference", **asdict(difference)})
        return
    before, after = difference.before, difference.after
    head = f"{difference.id:>6}  {wording.date(difference.time)}  {short_id(difference.session):8}"
    change = f"{'~' if difference.estimated else ' '}{before.verdict} > {after.verdict}"
    subject = wording.opening(difference.subject) or difference.phase
    say(visible(f"{head} {change:21} {subject}{'  [imported]' * difference.imported}"))
    for line in _explanation(difference):
        say(visible(_INDENT + line))


def _explanation(difference: Difference) -> Iterator[str]:
    before, after = difference.before, difference.after
    if before.by and (before.by, before.rule) != (after.by, after.rule):
        let_through = before.verdict != difference.applied == "continue" and not difference.imported
        yield f"was {_source(before)}{', and it was let through' * let_through}"
    if after.by:
        yield ": ".join(filter(None, (f"now {_source(after)}", after.reason[:400])))
    for name, value in after.patches.items():
        if value != before.patches.get(name):
            yield f"{name} becomes {wording.opening(json.dumps(value, ensure_ascii=False))}"
    for sign, these, those in (("+", after, before), ("-", before, after)):
        news = (each for each in these.additions if each not in those.additions)
        yield from (f"{sign} {wording.opening(each)}" for each in news)
    yield from (f"not evaluated: {hook} {why}" for hook, why in difference.not_evaluated.items())


def _source(position: Position) -> str:
    return ", rule ".join(filter(None, (position.by, position.rule)))


def _print_totals(totals: Totals) -> None:
    of = f"of {totals.decisions:,} decision{'s' * (totals.decisions > 1)}"
    if totals.changed:
        say(f"\n{totals.changed:,} {of} would differ:")
        say_table(((f"{n:>7,}", change) for change, n in totals.changes.most_common()))
    elif totals.not_evaluated:
        settled = totals.decisions - totals.not_evaluated
        say(f"No difference in the {settled:,} {of} that the record settles.")
    else:
        say(f"No difference in any {of}.")
    if totals.estimated:
        say(f"Estimates, marked ~, make up {totals.estimated:,} of those.")
    if totals.not_evaluated:
        say(f"Not evaluated on the record alone: {totals.not_evaluated:,} {of}.")
        say_table((f"{count:>7,}", why) for why, count in totals.reasons.most_common())
    if totals.imported:
        say(
            f"Imported: {totals.imported:,} {of}. They are judged with today's disk,\n"
            "or that of their import, and not as it was when they happened."
        )
