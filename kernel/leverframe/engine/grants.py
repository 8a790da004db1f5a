"""The grants in force."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from leverframe.core.errors import LeverframeError
from leverframe.core.events import Event, ToolCall
from leverframe.core.grants import Grant, Scope, target_of
from leverframe.core.outcome import Stance
from leverframe.core.session import Session
from leverframe.engine.clock import Clock
from leverframe.journal.writer import Journal

MAX_GRANTS = 1000
RETRY_WITHIN_S = 1800


class Grants:
    def __init__(self, journal: Journal, clock: Clock) -> None:
        self._journal = journal
        self._clock = clock
        saved: Any = journal.saved("grants") or {"issued": 0, "grants": []}
        self._issued: int = saved["issued"]
        self._grants = [
            Grant(**{**each, "rules": tuple(map(tuple, each["rules"]))}) for each in saved["grants"]
        ]

    @property
    def in_force(self) -> list[Grant]:
        stale = self._clock.wall() - RETRY_WITHIN_S
        return [each for each in self._grants if each.scope != "retry" or each.time > stale]

    def issue(
        self, scope: Scope, rules: Iterable[tuple[str, str]], call: ToolCall, session: Session
    ) -> Grant:
        if len(self.in_force) >= MAX_GRANTS:
            raise LeverframeError(f"There are {MAX_GRANTS:,} grants already. Revoke some first.")
        mask = self._journal.detector.mask
        self._issued += 1
        grant = Grant(
            id=f"g{self._issued}",
            scope=scope,
            rules=tuple(dict.fromkeys(rules)),
            target=target_of(call, scope, mask),
            subject=mask(call.subject)[:2000],
            session=session.id,
            project=session.project,
            time=self._clock.wall(),
        )
        self._keep([*self.in_force, grant])
        return grant

    def lifting(self, stance: Stance, event: Event, session: Session) -> str:
        """The id of a grant that lifts this stop, or nothing."""
        if isinstance(event, ToolCall):
            for grant in self.in_force:
                if (
                    grant.reaches(session.id, session.project)
                    and grant.lifts(stance)
                    and grant.target == target_of(event, grant.scope, self._journal.detector.mask)
                ):
                    return grant.id
        return ""

    def spend(self, ids: Iterable[str]) -> None:
        used = set(ids)
        self._keep([each for each in self._grants if each.scope != "retry" or each.id not in used])

    def revoke(self, id: str) -> Grant:
        grant = next((each for each in self.in_force if each.id == id), None)
        if grant is None:
            raise LeverframeError(f"There is no grant `{id}`. `leverframe grants` lists them.")
        self._keep([each for each in self._grants if each is not grant])
        return grant

    def shift(self, seconds: float) -> None:
        """Move the time at which each was issued."""
        self._keep([replace(each, time=each.time + seconds) for each in self._grants])

    def end_session(self, session: str) -> None:
        self._keep(
            [each for each in self._grants if each.scope == "always" or each.session != session]
        )

    def _keep(self, grants: list[Grant]) -> None:
        if grants != self._grants:
            self._grants = grants
            self._journal.save("grants", {"issued": self._issued, "grants": [*map(asdict, grants)]})
