"""The file in which a host saves the whole of a result that is too long to show."""

import contextlib
from pathlib import Path

from leverframe.client.files import write_atomically
from leverframe.core.redaction import Redactor


def scrub(path: Path, redact: Redactor) -> None:
    # The reply must leave whatever happens here. Reading the file is redacted in any case.
    with contextlib.suppress(OSError):
        text = redact(path.read_bytes().decode(errors="surrogateescape"))
        write_atomically(path, text.encode(errors="surrogateescape"))
