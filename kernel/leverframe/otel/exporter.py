"""The exporter's process. It reads the journal, so only what was masked there can leave.

Its orders are one line of JSON on standard input, and it ends when that closes. After each batch it
prints how far the collector has come, and what is wrong if anything is.
"""

import contextlib
import json
import logging
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult

from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.core.records import Detail
from leverframe.journal.reader import Reader
from leverframe.otel.spans import Trace

_BATCH = 100
_IDLE_S = 0.5
_LONGEST_WAIT_S = 30
_BEHIND_FROM = 10_000
# The parts of an address that can hold a key: its query, and its user and password.
_KEYS_IN_ADDRESS = re.compile(r"\?\S+|(?<=//)\S+@")


class _Cause(logging.Handler):
    """The SDK tells only its log why an export failed. What it says first is the most exact."""

    text = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.text = self.text or _KEYS_IN_ADDRESS.sub("", record.getMessage())[:300]


def export(
    home: Home, after: int, endpoint: str, headers: dict[str, str], content: bool, timeout_s: float
) -> None:
    address = urlsplit(endpoint)
    if not address.path.endswith("/v1/traces"):
        address = address._replace(path=f"{address.path.rstrip('/')}/v1/traces")
    collector = OTLPSpanExporter(address.geturl(), headers=headers, timeout=timeout_s)
    where = address.netloc.rpartition("@")[2]
    logging.basicConfig(handlers=[cause := _Cause()], level=logging.WARNING)
    wait_s, behind = _IDLE_S, False
    while True:
        with Reader.opened(home) as reader:
            records = list(reader.select("id > ? ORDER BY id LIMIT ?", after, _BATCH))
            spans = [span for record in records for span in _spans(reader, record, content)]
            waiting = reader.end() - after
        cause.text = ""
        if spans and collector.export(spans) is not SpanExportResult.SUCCESS:
            _report(after, f"The collector at {where} takes no spans, so they wait. {cause.text}")
            time.sleep(wait_s := min(2 * wait_s, _LONGEST_WAIT_S))
            continue
        if records:
            wait_s, after = _IDLE_S, records[-1]["id"]
            behind = waiting > (_BATCH if behind else _BEHIND_FROM)
            _report(after, f"The export to {where} has fallen behind." if behind else "")
        if len(records) < _BATCH:
            time.sleep(_IDLE_S)


def _spans(reader: Reader, record: Any, content: bool) -> Iterator[ReadableSpan]:
    if "imported" in record:
        # It happened at a time when nobody had asked for an export.
        return
    # Retention may have removed an observer's decision, or a body.
    if record["kind"] == "decision":
        detail = Detail()
        with contextlib.suppress(LeverframeError):
            detail = reader.detail(record["id"]) if content and record["call"] else detail
        yield from Trace(record, content=content).spans(detail)
    elif record["kind"] == "observation":
        with contextlib.suppress(LeverframeError):
            yield Trace(reader.record(record["decision"]), content=content).observer(record)


def _report(after: int, problem: str) -> None:
    print(json.dumps({"after": after, "problem": problem}), flush=True)


def _end_with_the_kernel() -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(0)


def main(config: str, state: str) -> None:
    os.nice(19)
    orders = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_the_kernel, daemon=True).start()
    export(Home(Path(config), Path(state)), **orders)


if __name__ == "__main__":
    main(*sys.argv[1:])
