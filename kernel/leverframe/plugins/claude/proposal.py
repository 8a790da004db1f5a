"""Claude Code plugins declare no permissions. These are the ones that the review proposes."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from leverframe import sandbox
from leverframe.plugins import files
from leverframe.plugins.claude.manifest import Handler

_SCRIPTS = ("", ".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
_MAX_SCRIPT_BYTES = 1 << 20
_NAMED_PATH = re.compile(r"(>>?\s*)?(?<![^\s>=;&|(])(~?/[^\s;&|<>()$`*]+)")
_SYSTEM = ("/dev/", "/usr/", "/bin/", "/proc/")
# A log is for the user to read, so it would be of no use in the stand-in for the home folder.
_CLAUDE_FILE = re.compile(r"""(?:~|\$HOME|\$\{HOME\})"?(/\.claude(?:/\w[\w.-]*)+)(?![^\s"';&|)])""")
_LOG = re.compile(r"\.log$|[/_-]logs?[/._-].*(txt|jsonl?)$")
# A script's own statement (PEP 723) that it needs packages, which uv then downloads.
_LISTS_PACKAGES = re.compile(r"""^# dependencies *= *\[[\s#]*["']""", re.MULTILINE)
_FETCHES_A_TOOL = re.compile(r"\b(uvx|pipx run|pnpm dlx|npx (-y|--yes)|uv run --with)\s")
_NETWORK = re.compile(r"\b(curl|wget|npx|uvx|urlopen|urllib\.request|requests\.(get|post)|fetch\()")
_HOME_OR_TMP = re.compile(r"""["'\s>=]/tmp\b|~/|\$\{?HOME\b|Path\.home\(|homedir\(""")
_KEY_NAME = re.compile(r"\b[A-Z][A-Z0-9_]*_(?:API_KEY|TOKEN|WEBHOOK_URL)\b")


def propose(
    folder: Path, handlers: Sequence[Handler], settings: Path | None
) -> tuple[dict[str, Any], list[str]]:
    """The `[permissions]` table, and notes on it. `settings` is the file that they came from."""
    commands = [" ".join([each.command, *(each.args or ())]) for each in handlers if each.command]
    scripts = _called(commands, settings) if settings else _carried(folder)
    text = "\n".join([*commands, *_texts(scripts)]) if commands else ""
    downloads = bool(_LISTS_PACKAGES.search(text) or any(map(_FETCHES_A_TOOL.search, commands)))
    read, write = (["$TRANSCRIPT"], ["$PROJECT"]) if commands else ([], [])
    # Git gives up when it finds these and cannot read them.
    read += ["~/.gitconfig", "~/.config/git"] if settings or re.search(r"\bgit\b", text) else []
    # The user wrote these commands, so the files that they name are meant.
    for redirected, path in _named_paths(commands if settings else []):
        (write if redirected else read).append(path)
    write += [f"~{path}" for path in _CLAUDE_FILE.findall(text) if _LOG.search(path)]
    permissions = {
        "subprocess": bool(commands),
        "network": downloads or any(each.url for each in handlers),
        "read": list(dict.fromkeys(read)),
        "write": list(dict.fromkeys(write)),
        "env": sorted({name for each in handlers for name in each.header_variables}),
    }
    return permissions, list(_notes(text, downloads, from_settings=settings is not None))


def _notes(text: str, downloads: bool, from_settings: bool) -> Iterator[str]:
    """Signs that a plugin needs more are only pointed out: a guess must not grant anything."""
    yield "A Claude Code plugin declares no permissions, so these are proposed."
    if downloads:
        yield "It names packages to run with, and needs the network to download them."
    elif _NETWORK.search(text):
        yield "Its scripts may use the network. To allow that, add --network."
    if _HOME_OR_TMP.search(text):
        yield _about_home_and_tmp()
    if "CLAUDE_ENV_FILE" in text:
        yield "Its scripts use CLAUDE_ENV_FILE, which only Claude Code itself can provide."
    if keys := sorted(set(_KEY_NAME.findall(text)))[:5]:
        yield f"Its scripts mention {', '.join(keys)}. To pass one on, add --env NAME."
    if from_settings:
        yield (
            "These hooks will run in every project. Take them out of the settings file, or Claude "
            "Code runs them too."
        )
        yield "The digest covers the commands, not the scripts that they call."


def _about_home_and_tmp() -> str:
    found = (
        "They find their own there, kept in its data folder, and of yours only what is listed"
        if sandbox.has_stand_ins()
        else "They may use only the paths there that are listed"
    )
    return (
        f"Its scripts mention the home folder or /tmp. {found}. "
        "To share a path, add --read PATH or --write PATH."
    )


def _carried(folder: Path) -> Iterator[Path]:
    return map(Path, files.walk(folder, frozenset({"node_modules", "tests", "skills"})))


def _called(commands: Sequence[str], settings: Path) -> Iterator[Path]:
    """Where the words of a settings file's commands would lead, if they were scripts."""
    project = settings.parent.parent
    for word in _unquoted(" ".join(commands)).split():
        path = project / os.path.expanduser(re.sub(r"^\$\{?CLAUDE_PROJECT_DIR\}?/", "", word))
        if not str(path).startswith(_SYSTEM):
            yield path


def _texts(paths: Iterable[Path]) -> Iterator[str]:
    for path in paths:
        script = path.suffix in _SCRIPTS and path.name != "LICENSE" and os.path.isfile(path)
        with contextlib.suppress(OSError):
            if script and path.stat().st_size < _MAX_SCRIPT_BYTES:
                yield path.read_text(errors="replace")


def _unquoted(command: str) -> str:
    """With the home folder spelled `~`."""
    return re.sub(r"\$\{HOME\}|\$HOME\b", "~", re.sub(r"""["']""", "", command))


def _named_paths(commands: Sequence[str]) -> Iterator[tuple[bool, str]]:
    for command in commands:
        for redirection, named in _NAMED_PATH.findall(_unquoted(command)):
            path = os.path.normpath(named)
            real = Path(os.path.expanduser(path))
            if not path.startswith(_SYSTEM) and (redirection or os.path.isfile(real)):
                # A script in a folder of hooks tends to use its neighbours.
                shared = not redirection and real.parent.name == "hooks"
                yield bool(redirection), os.path.dirname(path) if shared else path
