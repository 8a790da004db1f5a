"""An arrival and its ruling as JSON, between an attached agent and the kernel."""

import json
from dataclasses import replace

from leverframe.core.arrival import Arrival
from leverframe.core.ruling import Ruling
from leverframe.core.values import encode, freeze
from leverframe.core.verdicts import Contribution
from leverframe.hosts.python.events import WIRE_VERSION


def request_of(arrival: Arrival) -> bytes:
    return encode(
        {
            "version": WIRE_VERSION,
            "session": arrival.session,
            "agent": arrival.agent,
            "phase": arrival.phase,
            "event": arrival.event,
            "cwd": arrival.cwd,
            "can": list(arrival.can),
            "usage": arrival.usage,
            "tallies": arrival.tallies,
            "hints": arrival.hints,
            "declared": arrival.native.get("declared"),
        }
    )


def reply_to(arrival: Arrival, ruling: Ruling) -> bytes:
    """Of a patched event only the changes go back. Redacted texts stay out: they are applied."""
    changes = ruling.patched and {
        name: value
        for name in ruling.patched.__dataclass_fields__
        if (value := getattr(ruling.patched, name)) is not getattr(arrival.event, name)
    }
    return encode(
        {
            "verdict": ruling.verdict,
            "reason": ruling.reason,
            "changes": changes,
            "context": ruling.context,
            "offers": ruling.offers,
            "approved": ruling.approved,
            "notice": ruling.notice,
        }
    )


def ruling_in(reply: bytes, arrival: Arrival) -> Ruling:
    fields = freeze(json.loads(reply))
    changes = fields["changes"]
    return Ruling(
        verdict=fields["verdict"],
        reason=fields["reason"],
        patched=None if changes is None else replace(arrival.event, **changes),
        context=fields["context"],
        offers=tuple(Contribution(**offer) for offer in fields["offers"]),
        approved=fields["approved"],
        notice=fields["notice"],
    )
