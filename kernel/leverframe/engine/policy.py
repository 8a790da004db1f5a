"""The admin policy that holds: the one on disk, or while that is broken, the last good one."""

import contextlib
from pathlib import Path

from leverframe.client.home import Home
from leverframe.config.document import Document
from leverframe.config.policy import Policy, Rules
from leverframe.core.errors import LeverframeError
from leverframe.engine.recorder import Recorder
from leverframe.journal.writer import Journal

POLICY_ALERT = "settings:policy"
_SAVED = "last-good-policy"


def policy_in_force(
    home: Home, journal: Journal, recorder: Recorder, *, starting: bool
) -> Policy | None:
    """`None` if it is broken and has never been good."""
    try:
        policy = Policy.read(home)
    except LeverframeError as error:
        last_good = _restored(journal.saved(_SAVED) or {})
        without = "Calls are refused" if starting else "Only bundled plugins run"
        meanwhile = "The last good policy holds" if last_good else without
        recorder.alert(POLICY_ALERT, f"{error} {meanwhile} until it is fixed.")
        return last_good
    recorder.clear(POLICY_ALERT)
    journal.save(_SAVED, {str(document.path): document.text for document, _ in policy.files})
    return policy


def _restored(texts: dict[str, str]) -> Policy | None:
    documents = [Document(Path(path), text) for path, text in texts.items()]
    with contextlib.suppress(LeverframeError):
        return Policy(tuple((each, each.parse(Rules)) for each in documents)) if texts else None
    return None
