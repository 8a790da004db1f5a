"""`import`: past sessions from a host's transcripts, and what the hooks would have caught."""

import asyncio
import contextlib
import os
import sys
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from leverframe.analysis.importing import Summary, import_claude
from leverframe.client import launch
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.core.ids import short_id
from leverframe.hosts.claude import sessions
from leverframe_console import wording
from leverframe_console.cli.output import complain, say, say_json, say_table
from leverframe_console.cli.progress import progress

_MOST_CAUSES = 10


def import_sessions(home: Home, arguments: Namespace) -> int:
    path = Path(os.path.expanduser(arguments.path or sessions.default_folder())).absolute()
    if not (found := sessions.find(path)):
        raise LeverframeError(
            f"There is no transcript in {path}. Name a .jsonl file, or a folder that holds some."
        )
    launch.start(home)
    os.nice(10)  # Only now, or the kernel would inherit it.
    summary, status = Summary(), 0
    try:
        with progress("Importing") as advance, contextlib.redirect_stdout(sys.stderr):
            asyncio.run(import_claude(home, found, summary, advance))
    except KeyboardInterrupt:
        summary.notes.append("Interrupted. Import again to add the rest.")
        status = 130
    except LeverframeError as error:
        summary.notes.append(str(error))
        status = 1
    if arguments.json:
        say_json(vars(summary))
    else:
        _print_counts(summary)
        _print_caught(summary)
    for note in summary.notes:
        complain(note)
    return status


def _print_counts(summary: Summary) -> None:
    if summary.decisions:
        sessions, calls = _some(summary.sessions, "session"), _some(summary.calls, "tool call")
        say(f"Imported {sessions}: {_some(summary.decisions, 'event')}, with {calls}.")
    else:
        say("Nothing new was imported.")
    if summary.known:
        say(f"Left out {_some(summary.known, 'event')} that the journal has already.")
    if summary.supervised:
        say(f"Left out {_some(summary.supervised, 'session')} that the journal has live.")
    if summary.skipped:
        say(f"Skipped {_some(summary.skipped.total(), 'line')}:")
        say_table((f"{n:>7,}", why) for why, n in summary.skipped.most_common(_MOST_CAUSES))
    if summary.unjudged:
        say(f"Some hook gave no answer for {_some(summary.unjudged, 'event')}.")


def _print_caught(summary: Summary) -> None:
    if not summary.decisions:
        return
    say("\nThe pure hooks that are on judged them with today's disk, and nothing was applied.")
    say("A command can look harmless now if what it destroyed, such as unsaved work, is gone.\n")
    if summary.redacted:
        say(f"A secret would have been kept from the model in {_some(summary.redacted, 'result')}.")
    if not (total := summary.stops.total()):
        say("The hooks would have stopped nothing.")
        return
    say(f"The hooks would have stopped {total:,}:")
    say_table((f"{count:>7,}", stop) for stop, count in summary.stops.most_common())
    say(f"\nThe latest {len(summary.caught)}:" if total > len(summary.caught) else "")
    say_table(map(_row, summary.caught), indent="  ")
    say(f"\nFor the reasons: leverframe why {summary.caught[-1]['id']}")
    say("For every stop:  leverframe log --filter 'imported verdict:deny,ask'")


def _row(stop: Mapping[str, Any]) -> tuple[object, ...]:
    place = (stop["id"], wording.date(stop["time"]), short_id(stop["session"]))
    subject = wording.opening(stop["subject"])[:100]
    return (*place, stop["verdict"], stop["rule"] or stop["by"], subject)


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
