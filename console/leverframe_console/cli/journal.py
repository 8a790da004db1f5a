"""`log`, `why` and `verify`. They read the journal itself, so they need no kernel."""

import json
import shutil
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from leverframe.client.home import Home
from leverframe.core.query import Query
from leverframe.core.records import RecordKind
from leverframe.journal.reader import Reader
from leverframe_console import wording
from leverframe_console.cli.output import say, say_json
from leverframe_console.escapes import visible

_PAGE = 1000


def log(home: Home, arguments: Namespace) -> None:
    kind: RecordKind | None = None if arguments.all else "decision"
    with Reader.opened(home) as reader:
        session = arguments.session and reader.find_session(arguments.session)
        query = Query.parse(arguments.filter)
        records: Iterable[Any] = filter(query.matches, _all(reader, session, kind))
        if arguments.last is not None:
            newest = (
                record
                for record in _backwards(reader, query)
                if session in ("", record["session"]) and kind in (None, record["kind"])
            )
            records = (
                reversed(list(islice(newest, arguments.last)))
                if query.terms
                else reader.latest(arguments.last, session, kind)
            )
        for record in records:
            if arguments.json:
                say_json(record)
            else:
                say(visible(_line(record)))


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
    with Reader.opened(home) as reader:
        say(f"The hash chain holds for all {reader.verify():,} records.")


def _all(reader: Reader, session: str, kind: RecordKind | None) -> Iterator[Any]:
    after = 0
    while page := reader.lines(after, _PAGE, session, kind):
        yield from (json.loads(line) for _, line in page)
        after = page[-1][0]


def _backwards(reader: Reader, query: Query) -> Iterator[Any]:
    before = max((record["id"] + 1 for record in reader.latest(1)), default=0)
    while before:
        found = reader.search(query, before, _PAGE)
        yield from found["records"]
        before = found["before"]


def _line(record: Any) -> str:
    head = f"{record['id']:>6}  {wording.date(record['time'])}  {record['session'][:8]:8}"
    if record["kind"] == "observation":
        run = record["run"]
        return f"{head}  {run['phase']:22}  {run['plugin']}/{run['hook']}: {run['status']}"
    if record["kind"] != "decision":
        return f"{head}  {record['kind']:22}  {record['text']}"
    verdict = ">".join(dict.fromkeys((record["verdict"], record["applied"])))
    source = ": ".join(filter(None, (record["by"], record["rule"])))
    line = f"{head}  {record['phase']:22}  {verdict:8}  {wording.opening(record['subject'])}"
    return f"{line}  ({source})" if source else line.rstrip()
