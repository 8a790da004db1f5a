"""One session as its records are gone through: its state, rebuilt, and what is unsure about it."""

from enum import StrEnum

from leverframe.analysis.rerun.recorded import Recorded, name_of
from leverframe.core.hooks import Hook
from leverframe.core.records import HookRun, Lineup
from leverframe.core.session import Session
from leverframe.core.switches import Mode
from leverframe.core.usage import Usage
from leverframe.engine.sessions import LiveSession
from leverframe.engine.store import SessionValues
from leverframe.journal.reader import Reader


class Doubt(StrEnum):
    """Why a rerun may not be what the hook would have answered. Each goes on from its name."""

    IMPURE = "is not declared pure, and has no record for this"
    MASKED = "would see a secret, of which the journal has only a mark"
    NO_EVENT = "needs the whole event, which the journal does not have"
    FILE_CHANGED = "reads a file that has changed since"
    IMPURE_STORE = "reads what an impure hook stores"
    NOT_LOADED = "belongs to a plugin that is gone or does not load, and has no record for this"
    FAILED = "ran out of time, or failed without the permissions that a trial withholds"
    DISK = "asked about files that no hook asked about then, so today's disk stood in"
    USAGE = "asked for usage, which was recorded only at the end of each turn"
    SESSION = "relies on earlier events that are pruned, masked or out of order"


ESTIMATES = frozenset({Doubt.DISK, Doubt.USAGE, Doubt.SESSION})
"""Something close stood in, so the answer is shown, as an estimate. Other answers are dropped."""


class Past:
    def __init__(self, state: Session) -> None:
        self.live = LiveSession(state, SessionValues(()))
        self.lineup: Lineup | None = None
        self.stores: dict[str, Doubt] = {}
        """The plugins whose scratch store may differ from their real one."""
        self.observing: dict[str, tuple[int, float]] = {}
        """For each plugin, the record of its latest observer, and when that ended."""
        self.said_once: set[tuple[str, str]] = set()
        """By plugin and `once` key, the messages of the rerun."""
        self._offered: set[tuple[str, str]] = set()
        """By hook and rule, those of the record, which does not keep the key."""
        self.spared = ""
        """The plugin whose abort, which stayed latched, would not have happened."""
        self.is_masked = False
        """Whether a call in its history held a secret."""
        self.is_in_order = True
        """Whether every event before the current one has been heard, and none after it."""
        self.place = 0
        self._missing = 0
        self._is_imported = False

    @classmethod
    def of(cls, journal: Reader, session: str) -> "Past":
        """As it was before its first event."""
        saved = journal.session(session) or {}
        host, project = saved.get("host", ""), saved.get("project", "/")
        hints = saved.get("hints", {})
        return cls(Session(session, host, project, saved.get("started", 0), hints=hints))

    def hear(self, recorded: Recorded) -> None:
        body, state = recorded.body, self.live.state
        if self._is_imported and "imported" not in body:
            # It was resumed under supervision, where the hooks began with nothing stored.
            self.live.values, self.stores = SessionValues(()), {}
        self._is_imported = "imported" in body
        self.lineup = body.get("lineup", self.lineup)
        self._take_place(recorded.detail.get("place", self.place + 1))
        state.hear(recorded.arrival, recorded.time)
        if "usage" in recorded.detail:
            state.usage = Usage.restore(recorded.detail["usage"])

    def conclude(self, recorded: Recorded) -> None:
        """History stays as it happened, whatever the rerun decided."""
        self.live.history.note(recorded.body)
        self.is_masked |= recorded.has_marks and "[secret:" in recorded.body["subject"]

    def repeats_in(self, recorded: Recorded) -> set[str]:
        """The hooks that offered an earlier message again, which the agent was not given."""
        repeats, told = set(), recorded.detail.get("told", ())
        for run in recorded.runs:
            if run["verdict"] == "inject" and not run.get("shadow"):
                offer, opening = (name_of(run), run.get("rule", "")), run.get("reason", "")[:200]
                if offer in self._offered and not any(opening in text for text in told):
                    repeats.add(name_of(run))
                self._offered.add(offer)
        return repeats

    def mode_then(self, hook: Hook, run: HookRun | None) -> Mode:
        if run and run["status"] == "off":
            return "off"
        if run and run["status"] != "not-reached":
            return "shadow" if run.get("shadow") else "on"
        if self.lineup is None:
            return "on" if run else "off"
        on, shadow = self.lineup["on"], self.lineup["shadow"]
        if str(hook) in shadow:
            return "shadow"
        # A hook that its plugin has gained since is as the plugin's others were.
        sibling = f"{hook.plugin}/"
        if run or any(name.startswith(sibling) for name in on):
            return "on"
        return "shadow" if any(name.startswith(sibling) for name in shadow) else "off"

    def _take_place(self, place: int) -> None:
        # With none missing, a low place means that a killed kernel lost count.
        is_late = place <= self.place and self._missing > 0
        if is_late:
            self._missing -= 1
        else:
            self._missing += max(0, place - self.place - 1)
            self.place = place
        self.is_in_order = not (is_late or self._missing)
