"""A plugin's files: copied within limits, and known by their digest."""

import hashlib
import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO

from leverframe.core.errors import LeverframeError

MAX_BYTES = 100 << 20
MAX_FILES = 20_000
SIGNATURE = "plugin.sig"
# Never copied, so never run. A cached `.pyc` would stand in for the source that was reviewed.
LEFT_BEHIND = frozenset(
    {
        *(".git", ".venv", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"),
        *(".DS_Store", "__MACOSX"),
    }
)
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, KeyError)

Listing = Mapping[str, str]
"""The SHA-256 of each file, by its path."""


class TamperedError(LeverframeError):
    """A plugin's files are not those that were approved."""


def walk(folder: Path, skip: frozenset[str] = frozenset()) -> Iterator[os.DirEntry[str]]:
    """Every entry but the folders, without following links."""
    folders = [str(folder)]
    while folders:
        with os.scandir(folders.pop()) as entries:
            for entry in (each for each in entries if each.name not in skip):
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                else:
                    yield entry


def listing(folder: Path) -> Listing:
    return dict(sorted((os.path.relpath(each, folder), _hash(each)) for each in walk(folder)))


def statement(files: Listing) -> bytes:
    """What a signature covers, laid out as `sha256sum` prints it."""
    lines = (f"{value}  {name}\n" for name, value in files.items() if name != SIGNATURE)
    return os.fsencode("".join(lines))


def digest(files: Listing) -> str:
    return hashlib.sha256(statement(files) + files.get(SIGNATURE, "").encode()).hexdigest()


def stamp(path: Path, skip: frozenset[str] = frozenset()) -> frozenset[tuple[str, int, int]]:
    """Changes when a file, or any in a folder, does. It is far cheaper than a digest."""
    found = [(str(path), path.stat())] if path.is_file() else []
    found = found or [(each.path, each.stat(follow_symlinks=False)) for each in walk(path, skip)]
    return frozenset((name, info.st_ctime_ns, info.st_size) for name, info in found)


class Seal:
    """Ties a folder to the digest that was approved."""

    def __init__(self, folder: Path, approved: str) -> None:
        self.folder = folder
        self._approved = approved
        self._intact: object = None

    def check(self) -> int:
        """Returns when the files last changed, in nanoseconds. Raises `TamperedError`."""
        try:
            now = stamp(self.folder)
            if now == self._intact or digest(listing(self.folder)) == self._approved:
                self._intact = now
                return max(changed for _, changed, _ in now)
        except OSError as error:
            raise TamperedError(f"its files cannot be read: {error.strerror}") from None
        raise TamperedError("its files were changed after their approval")


def copy(source: Path, target: Path) -> None:
    with _Copy(source, target) as into:
        for entry in walk(source, LEFT_BEHIND):
            name = os.path.relpath(entry, source)
            if entry.is_symlink():
                into.link(name, os.readlink(entry))
            elif entry.is_file():
                with open(entry, "rb") as content:
                    into.file(name, content)
            else:
                raise into.refusal(name, "is not a file, a folder or a link. Remove it")


def unpack(archive: Path, target: Path) -> None:
    try:
        with _Copy(archive, target) as into:
            (_unzip if zipfile.is_zipfile(archive) else _untar)(archive, into)
    except (*_DAMAGE, RuntimeError, ValueError, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise LeverframeError(
            f"{archive} is not a sound zip or tar archive ({cause}). Get or make it again."
        ) from None


def _unzip(archive: Path, into: "_Copy") -> None:
    with zipfile.ZipFile(archive) as opened:
        for member in opened.infolist():
            with opened.open(member) as content:
                if stat.S_ISLNK(member.external_attr >> 16):
                    into.link(member.filename, os.fsdecode(content.read(4096)))
                elif not member.is_dir():
                    into.file(member.filename, content)


def _untar(archive: Path, into: "_Copy") -> None:
    with tarfile.open(archive) as opened:
        for member in opened:
            if member.issym():
                into.link(member.name, member.linkname)
            elif member.isdir():
                into.count(0)
            elif content := opened.extractfile(member):
                into.file(member.name, content)
            else:
                raise into.refusal(member.name, "is not a file, a folder or a link. Remove it")
            if opened.offset > 2 * MAX_BYTES:
                into.count(MAX_BYTES)


class _Copy:
    """Writes entries under a folder. Links come last, so that nothing is written through one."""

    def __init__(self, source: Path, target: Path) -> None:
        self._source = source
        self._target = Path(os.path.realpath(target))
        self._links: dict[str, str] = {}
        self._entries = self._bytes = 0

    def __enter__(self) -> "_Copy":
        self._target.mkdir(mode=0o700, parents=True)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for name, destination in {} if failure else self._links.items():
            if path := self._place(name):
                path.symlink_to(destination)
        for name, destination in {} if failure else self._links.items():
            if _leaves(self._target, name) or os.path.isabs(destination):
                raise self.refusal(
                    name, f"links to {destination}, outside the plugin. Put a copy in its place"
                )

    def file(self, name: str, content: IO[bytes]) -> None:
        if path := self._place(name):
            # Archives lose modes, so every file can be run and modes are no part of the digest.
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o700), "wb") as written:
                while chunk := content.read(1 << 20):
                    self.count(len(chunk), entries=0)
                    written.write(chunk)
        self.count(0)

    def link(self, name: str, destination: str) -> None:
        self.count(0)
        if LEFT_BEHIND.isdisjoint(PurePosixPath(name).parts):
            self._links[name] = destination

    def count(self, size: int, entries: int = 1) -> None:
        self._bytes += size
        self._entries += entries
        if self._bytes > MAX_BYTES or self._entries > MAX_FILES:
            raise LeverframeError(
                f"{self._source} is too large: a plugin has at most {MAX_FILES:,} files "
                f"and {MAX_BYTES >> 20} MB."
            )

    def refusal(self, name: str, problem: str) -> LeverframeError:
        return LeverframeError(f"{self._source}: {name} {problem}.")

    def _place(self, name: str) -> Path | None:
        parts = PurePosixPath(name).parts
        if not name.isprintable():
            raise self.refusal(ascii(name), "has a hidden character in its name. Rename it")
        if name.startswith("/") or ".." in parts or _leaves(self._target, os.path.dirname(name)):
            raise self.refusal(name, "lies outside the plugin's folder")
        # macOS's tar keeps a file's attributes beside it, as `._name`.
        if not parts or not LEFT_BEHIND.isdisjoint(parts) or parts[-1].startswith("._"):
            return None
        path = self._target / name
        if os.path.lexists(path):
            raise self.refusal(name, "is there twice")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def _leaves(folder: Path, name: str) -> bool:
    """Whether following the path ever steps out, even if it comes back in."""
    path = folder / name
    steps = [path]
    if path.is_symlink():
        destination = PurePosixPath(os.readlink(path))
        steps += [path.parent / each for each in destination.parents]
    return not all(Path(os.path.realpath(each)).is_relative_to(folder) for each in steps)


def _hash(entry: os.DirEntry[str]) -> str:
    if entry.is_symlink():
        return "link:" + hashlib.sha256(os.fsencode(os.readlink(entry))).hexdigest()
    if not entry.is_file():
        return "special"
    with open(entry, "rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
