"""The filter that the operator types, for live records and for the journal alike.

Every term must hold. A term is a word or "a phrase" found anywhere in a record, or `field:value`
for a field that starts with the value, or with one of `value,value`. A leading `-` negates it. Case
never matters.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from leverframe.core.ids import spellings

_Record = Mapping[str, Any]
_TERM = re.compile(r'(-(?=[^\s-]))?(?:(\w+):(?=\S))?(?:"([^"]*)"?|(\S+))')


def _runs(record: _Record) -> list[_Record]:
    return [record["run"]] if "run" in record else record.get("hooks", [])


def _fields(*names: str) -> Callable[[_Record], Iterable[str]]:
    return lambda record: (record.get(name) or "" for name in names)


def _plugins(record: _Record) -> Iterable[str]:
    """Those that had something to say. A gate passes nearly every call, which tells nothing."""
    spoke = (
        run for run in _runs(record) if run["verdict"] not in (None, "continue") or "reason" in run
    )
    return (*_fields("by", "plugin")(record), *(run["plugin"] for run in spoke))


FIELDS: Mapping[str, Callable[[_Record], Iterable[str]]] = {
    "session": lambda record: spellings(record.get("session") or ""),
    "host": _fields("host"),
    "kind": _fields("kind"),
    "verdict": _fields("verdict", "applied"),
    "risk": _fields("risk"),
    "phase": lambda record: (*record.get("phases", ()), *(run["phase"] for run in _runs(record))),
    "plugin": _plugins,
    "rule": lambda record: (
        record.get("rule", ""),
        *(run.get("rule", "") for run in _runs(record)),
    ),
    "status": lambda record: (run["status"] for run in _runs(record)),
    "tool": lambda record: _fields("name", "kind")(record.get("call") or {}),
}
_TEXT = _fields("subject", "reason", "text", "note", "by", "rule", "phase", "verdict", "session")


@dataclass(frozen=True, slots=True)
class Term:
    field: str
    values: tuple[str, ...]
    negated: bool

    def holds(self, record: _Record) -> bool:
        if self.field:
            found = any(
                text.casefold().startswith(self.values) for text in FIELDS[self.field](record)
            )
        else:
            found = any(self.values[0] in text.casefold() for text in _TEXT(record))
        return found != self.negated


@dataclass(frozen=True, slots=True)
class Query:
    terms: tuple[Term, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Query":
        """Any text is a query: `https://x` is a word, because `https` is no field."""
        terms = []
        for minus, field, phrase, word in _TERM.findall(text.casefold()):
            value = phrase or word
            if field and field not in FIELDS:
                field, value = "", f"{field}:{value}"
            if values := tuple(filter(None, value.split(",") if field and word else [value])):
                terms.append(Term(field, values, bool(minus)))
        return cls(tuple(terms))

    def matches(self, record: _Record) -> bool:
        return all(term.holds(record) for term in self.terms)
