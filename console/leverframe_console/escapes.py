"""Making untrusted text harmless to a terminal. It needs no Rich, so commands start quickly."""

import unicodedata

_HIDDEN = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def visible(text: str) -> str:
    """Spell out the characters that a terminal would obey or hide, line breaks included."""
    if text.isprintable():
        return text
    return "".join(
        char.encode("unicode_escape").decode() if unicodedata.category(char) in _HIDDEN else char
        for char in text
    )
