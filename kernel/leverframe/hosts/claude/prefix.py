"""The shell prefix that keeps secrets out of failed commands' output. See `prefix.bash`.

Claude Code starts every shell call, command hook and MCP server through it, so a missing script
would break them all. It therefore lives beside the settings that name it, and works without us.
"""

import contextlib
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from leverframe.client.files import write_atomically
from leverframe.client.home import Home
from leverframe.hosts import jsontext

VARIABLE = "CLAUDE_CODE_SHELL_PREFIX"
NEXT = "LEVERFRAME_NEXT_SHELL_PREFIX"
"""The user's own prefix goes by this name in the settings while ours is there."""
FILE_NAME = "leverframe-shell"

_EVAL = re.compile(r"&& eval ('.*')(?: \\?< /dev/null)? && pwd -P ", re.DOTALL)
_INHERITED = re.compile(r"^inherited=(.*)$", re.MULTILINE)


def is_ours(prefix: object) -> bool:
    return isinstance(prefix, str) and prefix.endswith(f"/{FILE_NAME}")


def users_prefix(env: Mapping[str, Any]) -> str:
    """The prefix of their own that these variables hold, beneath ours or without it."""
    found = env.get(NEXT if is_ours(env.get(VARIABLE)) else VARIABLE)
    return found if isinstance(found, str) else ""


def can_run(script: Path) -> bool:
    """It needs bash, and Claude Code takes " -" in a prefix for the start of its options."""
    return _bash() is not None and " -" not in str(script)


def inherited_by(script: Path) -> str:
    """The prefix that the script chains to where the settings name none."""
    with contextlib.suppress(OSError, ValueError, IndexError):
        if found := _INHERITED.search(script.read_text(errors="surrogateescape")):
            return shlex.split(found[1])[0]
    return ""


def script_text(launcher: Path | None, inherited: str) -> bytes:
    """With -p, bash runs none of the user's start-up code a second time."""
    head = f"#!{_bash()} -p\nlauncher={shlex.quote(str(launcher or ''))}\n"
    head += f"inherited={shlex.quote(inherited)}\n"
    return os.fsencode(head) + Path(__file__).with_suffix(".bash").read_bytes()


def write_script(script: Path, home: Home | None, inherited: str) -> None:
    """With no `home`, the script only passes commands on."""
    write_atomically(script, script_text(home.launcher if home else None, inherited))
    script.chmod(0o700)


def retire_script(script: Path) -> None:
    """Sessions that are open keep the variable, and go on needing a script that works."""
    if not script.exists():
        return
    if any(script.parent.glob("sessions/*.json")):
        write_script(script, None, inherited_by(script))
    else:
        script.unlink()


def add_to(text: str, script: Path) -> str:
    """The settings' text, which has no prefix of ours, with one."""
    env = jsontext.parse(text).get("env")
    if env is None:
        text = jsontext.append(text, [], {}, "env")
    elif VARIABLE in env:
        text = jsontext.rename(text, ["env", VARIABLE], NEXT)
    return jsontext.append(text, ["env"], str(script), VARIABLE)


def remove_from(text: str, keep_env: bool) -> str:
    env = jsontext.parse(text).get("env")
    if not isinstance(env, dict) or not is_ours(env.get(VARIABLE)):
        return text
    if len(env) == 1 and not keep_env:
        return jsontext.remove(text, ["env"])
    text = jsontext.remove(text, ["env", VARIABLE])
    return jsontext.rename(text, ["env", NEXT], VARIABLE) if NEXT in env else text


def command_in(script: str) -> str:
    """The agent's command, out of the script that Claude Code builds around it."""
    with contextlib.suppress(ValueError):
        if found := _EVAL.search(script):
            return " ".join(shlex.split(found[1]))
    return "a shell command"


def _bash() -> str | None:
    return shutil.which("/bin/bash") or shutil.which("bash")
