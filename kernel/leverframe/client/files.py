"""Writing a file so that a reader sees all of it or none of it, and saying why that failed."""

import contextlib
import errno
import os
from pathlib import Path

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def write_atomically(path: Path, data: bytes, *, replace: bool = True) -> None:
    """Write through any symlink. A new file is owner-only; an old one keeps its mode and owner."""
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data)
            file.flush()
            with contextlib.suppress(FileNotFoundError, PermissionError):
                old = path.stat()
                os.fchmod(file.fileno(), old.st_mode & 0o7777)
                os.fchown(file.fileno(), old.st_uid, old.st_gid)
            os.fsync(file.fileno())
        if replace:
            draft.replace(path)
        else:
            with contextlib.suppress(FileExistsError):
                os.link(draft, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def in_words(error: Exception, place: str | Path = "") -> str:
    """The message, with the way out of a full disk. `place` is for an error that names no file."""
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        where = f" to {named}" if (named := error.filename or place) else ""
        return f"Cannot write{where}: {error.strerror}. Make room on its disk and try again."
    return str(error)
