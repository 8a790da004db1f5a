"""How a session's id is shown to people, and what they can type for it."""

import re

# Version 7 UUIDs (Codex, Pi) and OpenCode's ids begin with the time, so neighbours begin alike.
_BEGINS_WITH_THE_TIME = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7|ses_\w{26}\Z")


def short_id(session: str) -> str:
    return session[-8:] if _BEGINS_WITH_THE_TIME.match(session) else session[:8]


def spellings(session: str) -> tuple[str, str]:
    """The start of either names the session."""
    return session, short_id(session)
