"""`log`, `why` and `verify`. They read the journal itself, so they need no kernel."""

import select
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.core.ids import short_id
from leverframe.core.phases import PHASES
from leverframe.core.query import Query, Term
from leverframe.core.records import RecordKind
from leverframe.journal.integrity import Check
from leverframe.journal.reader import Reader
from leverframe.journal.selection import Cursor, Selection
from leverframe_console import wording
from leverframe_console.cli.output import complain, say, say_json
from leverframe_console.cli.parser import LOG_FIELDS
from leverframe_console.cli.progress import progress
from leverframe_console.escapes import visible

_POLL_MS = 100
_PATIENCE = 20
"""How many looks in a row may fail, as they do while a kernel replaces a damaged journal."""


def log(home: Home, arguments: Namespace) -> None:
    with Reader.opened(home) as reader:
        selection, end = _selection(reader, arguments), reader.end()
        last = arguments.last
        after = reader.pruned() if last is None else selection.before_last(reader, last, end)
        cursor = Cursor(selection, after, _note_loss)
        _print(cursor.catch_up(reader, end), arguments.json)
    failures = 0
    while arguments.follow and _is_read():
        try:
            with Reader.opened(home) as reader:
                _print(cursor.catch_up(reader, reader.end()), arguments.json)
            failures = 0
        except LeverframeError:
            if (failures := failures + 1) == _PATIENCE:
                raise


def why(home: Home, arguments: Namespace) -> None:
    with Reader.opened(home) as reader:
        record, detail = reader.record(arguments.id), reader.detail(arguments.id)
    if arguments.json:
        say_json({**record, "detail": detail})
        return
    # Rich takes longer to load than the rest of these commands take to run.
    from leverframe_console.pages.decision import explanation

    for row in explanation(record, detail, max(60, shutil.get_terminal_size((100, 0)).columns)):
        say(row.plain.rstrip())


def verify(home: Home, _: Namespace) -> None:
    if not home.journal.exists():
        raise LeverframeError(f"There is no journal to verify: {home.journal} does not exist.")
    with Reader.opened(home) as reader:
        check = Check(reader.db, reader.artifacts)
        try:
            with progress("Verifying") as advance:
                for checked, total in check.steps():
                    advance(checked, total)
        except KeyboardInterrupt:
            good = wording.counted(check.count, "record")
            complain(f"Interrupted after {good}. The rest is not checked.")
            raise
        say(f"The hash chain holds for all {check.count:,} records.")
        if pruned := reader.pruned():
            say(f"It starts after record {pruned}, up to which retention has removed them.")


def _selection(reader: Reader, arguments: Namespace) -> Selection:
    terms = [term for text in arguments.filter for term in Query.parse(text).terms]
    terms += (Term("", (text.casefold(),), False) for text in arguments.text)
    for field in LOG_FIELDS:
        given = ",".join(getattr(arguments, field)).casefold().split(",")
        if values := tuple(filter(None, map(str.strip, given))):
            _require_known(field, values)
            terms.append(Term(field, values, False))
    if arguments.since >= arguments.until:
        raise LeverframeError("--since must be earlier than --until.")
    session = arguments.session and reader.find_session(arguments.session)
    kind: RecordKind | None = None if arguments.all else "decision"
    return Selection(Query(tuple(terms)), session, kind, arguments.since, arguments.until)


def _require_known(field: str, values: Iterable[str]) -> None:
    """A slip in a verdict or a phase would read as "there was none"."""
    known = {"verdict": wording.VERDICTS, "phase": PHASES}.get(field, ())
    for value in values if known else ():
        if not any(name.startswith(value) for name in known):
            raise LeverframeError(
                f"There is no {field} `{value}`. Choose from: {', '.join(known)}."
            )


def _print(records: Iterable[Any], as_json: bool) -> None:
    for record in records:
        if as_json:
            say_json(record)
        else:
            say(visible(_line(record)))
    sys.stdout.flush()


def _note_loss(count: int) -> None:
    complain(f"{wording.counted(count, 'record')} left the journal before being read.")


def _is_read() -> bool:
    """Waits a moment. False once the output has no reader, even if nothing is being written."""
    watch = select.poll()
    watch.register(sys.stdout, 0)
    return not watch.poll(_POLL_MS)


def _line(record: Any) -> str:
    head = f"{record['id']:>6}  {wording.date(record['time'])}  {short_id(record['session']):8}"
    if record["kind"] == "observation":
        run = record["run"]
        return f"{head}  {run['phase']:22}  {run['plugin']}/{run['hook']}: {run['status']}"
    if record["kind"] != "decision":
        return f"{head}  {record['kind']:22}  {record['text']}"
    verdict = ">".join(dict.fromkeys((record["verdict"], record["applied"])))
    if "imported" in record:
        verdict = f"{record['verdict']} [imported]"
    source = ": ".join(filter(None, (record["by"], record["rule"])))
    line = f"{head}  {record['phase']:22}  {verdict:8}  {wording.opening(record['subject'])}"
    return f"{line}  ({source})" if source else line.rstrip()
