"""Records as spans: a trace for each decision, with a span for each chain and each hook that ran.

Ids are derived from the record, so a batch that is sent twice repeats no span under a new name.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

from leverframe.core.records import FAILURES, Decision, Detail, HookRun

_LONGEST_TEXT = 4000
_VERSION = version("leverframe")
_RESOURCE = Resource({"service.name": "leverframe", "service.version": _VERSION})
_SCOPE = InstrumentationScope("leverframe", _VERSION)
_SAMPLED = TraceFlags(TraceFlags.SAMPLED)


class Trace:
    def __init__(self, decision: Decision, *, content: bool) -> None:
        """Without `content`, nothing that a person, an agent or a tool wrote is in any span."""
        self._decision = decision
        self._content = content
        self._seed = f"{decision['session']}:{decision['id']}:{decision['time']!r}".encode()
        self._id = int.from_bytes(hashlib.sha256(self._seed).digest()[:16])
        self._start_ns = round(decision["time"] * 1e9)
        self._end_ns = self._start_ns + sum(map(_ns, decision["phases"].values()))
        call: Mapping[str, Any] = decision["call"] or {}
        self._shared = {
            "gen_ai.conversation.id": decision["session"],
            "gen_ai.agent.name": decision["host"],
            "gen_ai.agent.id": decision["agent"],
            "gen_ai.tool.name": call.get("name"),
            "gen_ai.tool.call.id": call.get("id"),
        }

    def spans(self, detail: Detail) -> Iterator[ReadableSpan]:
        """A record has lengths, and one start. What ran in turn is laid end to end from that."""
        decision, start_ns = self._decision, self._start_ns
        is_call = "tool.call.before" in decision["phases"]
        about = {
            "gen_ai.operation.name": "execute_tool" if is_call else "",
            "leverframe.record": decision["id"],
            **self._named(decision, "phase", "verdict", "applied", "by", "rule"),
            "leverframe.risk": decision["risk"] if decision["rule"] else "",
        }
        if self._content:
            about |= self._named(decision, "subject", "reason", "note")
            if is_call and (event := detail.get("event")):
                about["gen_ai.tool.call.arguments"] = json.dumps(event["args"], ensure_ascii=False)
        name = f"decide {next(iter(decision['phases']), decision['phase'])}"
        yield self._span(name, "", None, start_ns, self._end_ns, about)
        for phase, ms in decision["phases"].items():
            end_ns = start_ns + _ns(ms)
            yield self._span(
                f"chain {phase}", phase, "", start_ns, end_ns, {"leverframe.phase": phase}
            )
            for index, run in enumerate(decision["hooks"]):
                if run["phase"] == phase and run["status"] not in ("off", "not-reached"):
                    yield self._hook(run, f"hook {index}", start_ns)
                    start_ns += _ns(run["duration_ms"])
            start_ns = end_ns

    def observer(self, record: Any) -> ReadableSpan:
        """Observers start together, once the reply has left."""
        return self._hook(record["run"], f"observer {record['id']}", self._end_ns)

    def _hook(self, run: HookRun, key: str, start_ns: int) -> ReadableSpan:
        names = (
            "plugin",
            "hook",
            "version",
            "phase",
            "status",
            "verdict",
            "rule",
            "risk",
            "shadow",
        )
        about = self._named(run, *names, *("reason",) * self._content)
        about["error.type"] = run["status"] if run["status"] in FAILURES else ""
        parent = run["phase"] if run["phase"] in self._decision["phases"] else ""
        end_ns = start_ns + _ns(run["duration_ms"])
        return self._span(
            f"hook {run['plugin']}/{run['hook']}", key, parent, start_ns, end_ns, about
        )

    def _span(
        self,
        name: str,
        key: str,
        parent: str | None,
        start_ns: int,
        end_ns: int,
        about: Mapping[str, Any],
    ) -> ReadableSpan:
        attributes = {**self._shared, **about}
        return ReadableSpan(
            name=_clean(name),
            context=self._context(key),
            parent=None if parent is None else self._context(parent),
            resource=_RESOURCE,
            instrumentation_scope=_SCOPE,
            attributes={name: _clean(value) for name, value in attributes.items() if value},
            status=Status(StatusCode.ERROR if about.get("error.type") else StatusCode.UNSET),
            start_time=start_ns,
            end_time=end_ns,
        )

    def _context(self, key: str) -> SpanContext:
        id = int.from_bytes(hashlib.sha256(self._seed + key.encode()).digest()[-8:])
        return SpanContext(self._id, id, is_remote=False, trace_flags=_SAMPLED)

    @staticmethod
    def _named(record: Mapping[str, Any], *names: str) -> dict[str, Any]:
        return {f"leverframe.{name}": record.get(name) for name in names}


def _ns(ms: float) -> int:
    return round(ms * 1e6)


def _clean(value: Any) -> Any:
    """Half a surrogate pair, which hosts do send, cannot be encoded and would block the batch."""
    if isinstance(value, str):
        return value[:_LONGEST_TEXT].encode(errors="backslashreplace").decode()
    return value
