"""The kernel's part in an import. It writes what another process has read and judged."""

from typing import Any

from leverframe.config.settings import Settings
from leverframe.core.errors import LeverframeError
from leverframe.core.session import Session
from leverframe.engine.kernel import Kernel
from leverframe.journal import upkeep
from leverframe.journal.reader import Reader

# Past the limit, retention would make room by removing what was recorded live.
_ROOM = 0.8


def room(journal: Reader, settings: Settings) -> float:
    """How many more bytes an import may take."""
    return _ROOM * settings.journal.max_mb * 1e6 - upkeep.size(journal.db)


class ImportControls:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    async def import_begin(self) -> None:
        """Retention by age stops at this record, so what follows is kept as if it were new."""
        text = "Began to import past sessions."
        if not await self._kernel.recorder.note("action", text, command="import"):
            raise LeverframeError(f"The journal cannot be written: {self._kernel.journal.error}.")

    async def import_decisions(self, session: dict[str, Any], decisions: list[Any]) -> int:
        """Add a session's next few decisions, each a time, a body and a detail, with its state.

        Returns the first one's id.
        """
        kernel, journal = self._kernel, self._kernel.journal
        state = Session.restore(session | {"imported": True})
        if room(journal, kernel.settings) < 0:
            raise LeverframeError(
                "The import stopped, since the journal is nearly full. The most recent sessions "
                "come first. For the rest, raise `max_mb` under [journal] in "
                f"{kernel.home.config}, and import again."
            )
        entries = await kernel.pool.run(
            lambda: [
                journal.prepare(time, "decision", state.id, body, detail)
                for time, body, detail in decisions
            ]
        )
        journal.flush()
        known = kernel.sessions.peek(state.id)
        if known and not known.imported:
            raise LeverframeError(f"Session {state.id} has come under supervision. Import again.")
        if (known.events if known else 0) != state.events - len(entries):
            raise LeverframeError("Another import is running. Try again when it has ended.")
        for entry in entries:
            journal.append(entry)
        journal.save("session", state, state.id)
        journal.flush()
        if journal.error:
            journal.save("session", known, state.id)
            raise LeverframeError(f"The journal cannot be written: {journal.error}.")
        kernel.sessions.show_imported(state.id)
        return journal.last_id - len(entries) + 1
