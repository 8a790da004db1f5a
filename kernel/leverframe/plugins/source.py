"""Getting a plugin's files from a folder, an archive, a git repository or a marketplace."""

import os
import re
import shutil
import subprocess
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path

from leverframe.core.errors import LeverframeError
from leverframe.plugins import files
from leverframe.plugins.claude import layout, marketplace
from leverframe.plugins.installation import Source
from leverframe.plugins.manifest import FILE_NAME

FETCH_TIMEOUT_S = 300
_URL = re.compile(r"(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")
_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")


def parse(text: str, ref: str = "", name: str = "") -> Source:
    """`LOCATION` or `LOCATION#PART`, as a person types it."""
    location, part = text, ""
    if "#" in text and not os.path.lexists(os.path.expanduser(text)):
        location, _, part = text.rpartition("#")
    if not location or "\0" in text:
        raise LeverframeError("Name a folder, an archive or a git URL.")
    if not _URL.match(location):
        location = os.path.abspath(os.path.expanduser(location))
    return Source(location=location, part=part, ref=ref, name=name)


def without_credentials(source: Source) -> Source:
    return source.model_copy(update={"location": _bare(source.location)})


def fetch(source: Source, target: Path) -> tuple[Path | None, str]:
    """Copy the plugin to `target`. Returns where it lies on this machine, and a name for it."""
    with tempfile.TemporaryDirectory() as scratch:
        path, part = Path(source.location), source.part
        local = not _URL.match(source.location)
        if local and not path.exists():
            raise LeverframeError(f"{path} does not exist. Name a folder, an archive or a git URL.")
        if local and path.is_file() and path.suffix in (".json", ".toml"):
            if (root := layout.root_of(path)) is None:
                return path, layout.lift_hooks(path, target)
            path = root
        elif source.ref or not (local and path.is_dir()) or (path / "HEAD").is_file():
            path, local = _bring(source.location, source.ref, Path(scratch, "source")), False

        entry, name = None, Path(part or source.location).name.partition(".")[0]
        if marketplace.is_one(path) and (part or not _is_plugin(path)):
            entry = marketplace.entry(path, part)
        if entry:
            name, part = entry.name, entry.path
            if entry.url:
                path, local = _bring(entry.url, entry.ref, Path(scratch, "entry")), False
        folder = Path(os.path.realpath(path / part))
        if not (folder.is_relative_to(os.path.realpath(path)) and folder.is_dir()):
            raise LeverframeError(f"{_bare(source.location)} has no folder `{part}` inside it.")
        if not (_is_plugin(folder) or entry):
            raise LeverframeError(
                f"{without_credentials(source)} holds no plugin: it has neither {FILE_NAME} nor "
                f"{layout.HOOKS}. Name a folder inside it as SOURCE#FOLDER."
            )
        files.copy(folder, target)
        if entry and entry.hooks:
            layout.add_marketplace_hooks(target, entry.hooks)
        return (folder if local else None), name


def _is_plugin(folder: Path) -> bool:
    return any((folder / name).is_file() for name in (FILE_NAME, layout.HOOKS, layout.MANIFEST))


def _bring(location: str, ref: str, target: Path) -> Path:
    """Returns the folder that holds what came."""
    if location.startswith("http") and urllib.parse.urlsplit(location).path.endswith(_ARCHIVES):
        location = str(_download(location, target.with_suffix(".archive")))
    if not os.path.isfile(location):
        _clone(location, ref, target)
        return target
    files.unpack(Path(location), target)
    inside = list(target.iterdir())
    wrapped = len(inside) == 1 and inside[0].is_dir() and not _is_plugin(target)
    return inside[0] if wrapped and not marketplace.is_one(target) else target


def _download(url: str, path: Path) -> Path:
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            data = response.read(files.MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise LeverframeError(f"Cannot download {_bare(url)}: {error}.") from None
    if len(data) > files.MAX_BYTES:
        raise LeverframeError(f"{_bare(url)} is larger than {files.MAX_BYTES >> 20} MB.")
    path.write_bytes(data)
    return path


def _clone(url: str, ref: str, target: Path) -> None:
    if not shutil.which("git"):
        raise LeverframeError(f"Fetching {_bare(url)} needs git. Install it, or use an archive.")
    settings = ("protocol.ext.allow=never", f"core.hooksPath={os.devnull}", "core.autocrlf=false")
    git = ["git", "-C", str(target), *(word for each in settings for word in ("-c", each))]
    # Inside a git hook these would point at the user's own repository.
    theirs = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
    env = {name: value for name, value in os.environ.items() if name not in theirs}
    target.mkdir()
    for step in (
        ("init", "-q"),
        ("fetch", "-q", "--depth=1", "--no-tags", "--", url, ref or "HEAD"),
        ("checkout", "-q", "FETCH_HEAD"),
    ):
        try:
            done = subprocess.run(
                [*git, *step],
                env=env | {"GIT_TERMINAL_PROMPT": "0"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=FETCH_TIMEOUT_S,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise LeverframeError(f"Fetching {_bare(url)} took too long.") from None
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise LeverframeError(f"Cannot fetch {_bare(url)}: {_bare(cause)}")


def _bare(text: str) -> str:
    return re.sub(r"(https?://)[^/@\s]*@", r"\1", text)
