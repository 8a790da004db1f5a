"""Claude Code plugins declare no permissions. These are the ones that the review proposes."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from leverframe import sandbox
from leverframe.plugins import files
from leverframe.plugins.claude.manifest import Handler

_SCRIPTS = ("", ".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
_MAX_SCRIPT_BYTES = 1 << 20
_NAMED_PATH = re.compile(
    r"""(>>?\s*)?(?<![^\s>=;&|(])((?:~|\$HOME|\$\{HOME\})?/[^\s;&|<>()$`*]+)"""
)
_SYSTEM = ("/dev/", "/usr/", "/bin/", "/proc/")
# A log is for the user to read, so it would be of no use in the stand-in for the home folder.
_CLAUDE_FILE = re.compile(r"""(?:~|\$HOME|\$\{HOME\})"?(/\.claude(?:/\w[\w.-]*)+)(?![^\s"';&|)])""")
_LOG = re.compile(r"\.log$|[/_-]logs?[/._-].*(txt|jsonl?)$")
# A script's own statement (PEP 723) that it needs packages, which uv then downloads.
_NEEDS_PACKAGES = re.compile(r"""^# dependencies *= *\[[\s#]*["']""", re.MULTILINE)
# Signs that a plugin needs more. They are only pointed out: a guess must not grant anything.
_SIGNS = {
    r"\b(curl|wget|npx|uvx|urlopen|urllib\.request|requests\.(get|post)|fetch\()": (
        "may use the network. To allow that, add --network"
    ),
    r"CLAUDE_ENV_FILE": "use CLAUDE_ENV_FILE, which only Claude Code itself can provide",
}
_HOME_OR_TMP = re.compile(r"""["'\s>=]/tmp\b|~/|\$\{?HOME\b|Path\.home\(|homedir\(""")
_KEY_NAME = re.compile(r"\b[A-Z][A-Z0-9_]*_(?:API_KEY|TOKEN|WEBHOOK_URL)\b")


def propose(
    folder: Path, handlers: Sequence[Handler], from_settings: bool
) -> tuple[dict[str, Any], list[str]]:
    """The `[permissions]` table, and notes on it."""
    commands = [" ".join([each.command, *(each.args or ())]) for each in handlers if each.command]
    text = "\n".join([*commands, *_scripts(folder)]) if commands else ""
    downloads = bool(_NEEDS_PACKAGES.search(text))
    read, write = (["$TRANSCRIPT"], ["$PROJECT"]) if commands else ([], [])
    # Git gives up when it finds these and cannot read them.
    read += (
        ["~/.gitconfig", "~/.config/git"] if from_settings or re.search(r"\bgit\b", text) else []
    )
    # The user wrote these commands, so the files that they name are meant.
    for redirected, path in _named_paths(commands if from_settings else []):
        (write if redirected else read).append(path)
    write += [f"~{path}" for path in _CLAUDE_FILE.findall(text) if _LOG.search(path)]
    permissions = {
        "subprocess": bool(commands),
        "network": downloads or any(each.url for each in handlers),
        "read": list(dict.fromkeys(read)),
        "write": list(dict.fromkeys(write)),
        "env": sorted({name for each in handlers for name in each.header_variables}),
    }
    notes = ["A Claude Code plugin declares no permissions, so these are proposed."]
    if downloads:
        notes.append("Its scripts list packages, which uv needs the network to download.")
    if _HOME_OR_TMP.search(text):
        notes.append(_about_home_and_tmp())
    notes += [
        f"Its scripts {sign}."
        for pattern, sign in _SIGNS.items()
        if re.search(pattern, text) and not (permissions["network"] and "--network" in sign)
    ]
    if keys := sorted(set(_KEY_NAME.findall(text)))[:5]:
        notes.append(f"Its scripts mention {', '.join(keys)}. To pass one on, add --env NAME.")
    if from_settings:
        notes += [
            "These hooks will run in every project. Take them out of the settings file, or Claude "
            "Code runs them too.",
            "The digest covers the commands, not the scripts that they call.",
        ]
    return permissions, notes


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


def _scripts(folder: Path) -> Iterator[str]:
    for entry in files.walk(folder, frozenset({"node_modules", "tests", "skills"})):
        script = entry.is_file() and os.path.splitext(entry.name)[1] in _SCRIPTS
        if script and entry.name != "LICENSE" and entry.stat().st_size < _MAX_SCRIPT_BYTES:
            yield Path(entry).read_text(errors="replace")


def _named_paths(commands: Sequence[str]) -> Iterator[tuple[bool, str]]:
    for command in commands:
        for redirection, named in _NAMED_PATH.findall(re.sub(r"""["']""", "", command)):
            path = os.path.normpath(re.sub(r"^\$\{?HOME\}?", "~", named))
            real = Path(path).expanduser()
            if not path.startswith(_SYSTEM) and (redirection or os.path.isfile(real)):
                # A script in a folder of hooks tends to use its neighbours.
                shared = not redirection and real.parent.name == "hooks"
                yield bool(redirection), os.path.dirname(path) if shared else path
