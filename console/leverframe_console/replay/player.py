"""Moves a replay along its tape, and keeps the view at that point."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from leverframe.core.errors import LeverframeError
from leverframe.core.query import Query
from leverframe.journal.tape import STRETCH
from leverframe_console.replay.recording import Recording, reading
from leverframe_console.source import on_thread
from leverframe_console.timings import Timings
from leverframe_console.tracker import Tracker
from leverframe_console.view import Playhead, View

SPEEDS = (0.5, 1, 2, 4, 8, 16, 64, 256)
LONGEST_GAP_S = 2
"""Of the session's own time. A longer silence is played as one of this length."""
_FRAME_S = 0.05
_SURVEY_FRAME_S = 0.25


def opening_view(recording: Recording, at: int = 0, **settings: Any) -> View:
    """A view of the recording's start, or of the record `at`."""
    playhead = Playhead()
    view = View(recording.at(recording.tape.first).status, True, playhead=playhead, **settings)
    _show(view, playhead, recording, at)
    return view


def _show(view: View, playhead: Playhead, recording: Recording, id: int) -> None:
    tape, feed = recording.tape, view.feed
    moment = recording.at(max(tape.first, min(id, tape.last)))
    playhead.id, playhead.share = moment.past.id, recording.share(moment.past)
    playhead.counted, playhead.ends = moment.counted, tape.ends
    playhead.phases = moment.past.phases
    view.update(moment.status)
    view.timings = Timings()
    for record in moment.window:
        if record["kind"] == "decision":
            view.hear(record)
    view.narrow(view.filter, "")
    feed.observed.clear()
    feed.add_newer(moment.window)
    oldest = moment.window[0]["id"] if moment.window else 0
    feed.before = oldest if oldest > tape.first else 0


class Player(Tracker):
    def __init__(
        self,
        recording: Recording,
        view: View,
        on_records: Callable[[], None],
        on_status: Callable[[], None],
    ) -> None:
        super().__init__(recording, view, on_records, on_status)
        assert view.playhead
        self.recording = recording
        self.playhead = view.playhead
        self._started = asyncio.Event()
        self._loaded = asyncio.Event()

    async def run(self) -> None:
        self.attached = True
        try:
            async with asyncio.TaskGroup() as group:
                for work in (self._play, self._survey, self._page):
                    group.create_task(work())
        finally:
            self.recording.close()

    async def refresh(self) -> None:
        self._on_status()

    def load(self, recording: Recording) -> None:
        """Go on to another session."""
        self.recording.close()
        self._source = self.recording = recording
        self.playhead.turns = []
        self._loaded.set()
        self.seek(0)

    def seek(self, id: int) -> None:
        """Stop at a record, or at the nearest end."""
        self.playhead.playing = False
        self._go(id)

    @reading()
    def seek_share(self, share: float) -> None:
        self.seek(self.recording.id_at(max(0, min(share, 1))))

    @reading()
    def skip(self, share: float) -> None:
        """By a share of the tape, and by one record at least."""
        least = 1 / self.recording.tape.length
        self.seek_share(
            self.playhead.share + (max(share, least) if share > 0 else min(share, -least))
        )

    async def step(self, direction: int) -> None:
        """To the next or the previous row of the feed."""
        tape, query = self.recording.tape, Query.parse(self._view.feed.query)
        if not await self._find(direction, lambda after, last: tape.records(after, last, query)):
            self.seek(tape.last if direction > 0 else tape.first)

    async def jump(self, direction: int) -> None:
        """To the next or the previous decision that changed the path."""
        if not await self._find(direction, self.recording.changes):
            which = "later" if direction > 0 else "earlier"
            filtered = " that the filter shows" * bool(self._view.filter)
            raise LeverframeError(f"No {which} decision{filtered} changed the path.")

    def toggle(self) -> None:
        """Play or pause. At the end, it starts again."""
        playing, id = not self.playhead.playing, self.playhead.id
        self.playhead.playing = playing
        self._go(0 if playing and id == self.recording.tape.last else id)
        self._started.set()

    def change_speed(self, steps: int) -> None:
        place = SPEEDS.index(self.playhead.speed) + steps
        self.playhead.speed = SPEEDS[max(0, min(place, len(SPEEDS) - 1))]
        self._on_status()

    def _go(self, id: int) -> None:
        _show(self._view, self.playhead, self.recording, id)
        self._on_status()

    async def _find(self, direction: int, read: Callable[[int, int], list[Any]]) -> bool:
        """Seek to the nearest record that `read` gives and the feed shows. False if none is."""
        self.playhead.playing = False
        tape, feed, began = self.recording.tape, self._view.feed, self.playhead.id
        # Hidden records may follow the last row, and going back to that row would show no change.
        place = feed.rows[-1]["id"] if direction < 0 and feed.rows and feed.reaches_end else began
        reach = 8
        while place != (tape.last if direction > 0 else tape.first):
            with reading():
                edge = tape.id_at(place, direction * reach)
                records = read(place, edge) if direction > 0 else read(edge - 1, place - 1)[::-1]
            if found := next(filter(feed.shows, records), None):
                self.seek(found["id"])
                return True
            place, reach = edge, min(2 * reach, STRETCH)
            await asyncio.sleep(0)
            if self.playhead.id != began or self.recording.tape is not tape:
                return True
        return False

    async def _play(self) -> None:
        while await self._started.wait():
            self._started.clear()
            credit_s, last = 0.0, time.monotonic()
            try:
                while await asyncio.sleep(_FRAME_S, True) and self.playhead.playing:
                    now = time.monotonic()
                    credit_s = self._advance(credit_s + (now - last) * self.playhead.speed)
                    last = now
            except LeverframeError as error:
                self.playhead.playing, self.playhead.problem = False, str(error)
            self._on_status()

    @reading()
    def _advance(self, credit_s: float) -> float:
        """Spend some of the session's time on its next records, and return what is left."""
        tape, id, clock = self.recording.tape, self.playhead.id, self._view.now
        if not self._view.feed.following:
            self.playhead.playing = False
            return 0
        for next_id, moment in (ahead := tape.times(id)):
            if (gap_s := min(max(0, moment - clock), LONGEST_GAP_S)) > credit_s:
                break
            id, clock, credit_s = next_id, max(clock, moment), credit_s - gap_s
        self.playhead.playing = bool(ahead) and id < tape.last
        if id != self.playhead.id:
            self._go(id)
        return min(credit_s, LONGEST_GAP_S)

    async def _survey(self) -> None:
        while True:
            self._loaded.clear()
            self.playhead.problem = ""
            survey = on_thread(self.recording.survey)
            try:
                while not (survey.done() or self._loaded.is_set()):
                    await asyncio.wait([survey], timeout=_SURVEY_FRAME_S)
                    self._show_survey()
                await survey
            except LeverframeError as error:
                self.playhead.problem = str(error)
                self._on_status()
            await self._loaded.wait()

    def _show_survey(self) -> None:
        playhead = self.playhead
        playhead.turns = self.recording.turns
        if not playhead.counted and self.recording.surveyed(playhead.id):
            self._go(playhead.id)
        else:
            self._on_status()
