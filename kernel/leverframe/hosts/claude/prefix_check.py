"""Whether the shell prefix is in force, and works."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from leverframe.client.home import Home
from leverframe.hosts.claude import prefix
from leverframe.hosts.claude.blockers import settings_files, variables_in
from leverframe.hosts.claude.connect import connected_prefix
from leverframe.hosts.connector import Finding

_SUBJECT = "Shell prefix"
_COST = "so a secret that a failed command prints reaches the model"
_FIX = "Run `leverframe connect claude`."
_STATUS = 7


def gaps(settings: Path) -> Iterator[Finding]:
    """What keeps the prefix from being used, though `connect` has done all that it can."""
    script = settings.with_name(prefix.FILE_NAME)
    if not prefix.can_run(script):
        yield Finding("warn", _SUBJECT, f'It needs bash and a path without " -", {_COST}.')
    for source, path in settings_files(Path.cwd()):
        theirs = variables_in(path).get(prefix.VARIABLE)
        if source != "user" and theirs is not None and not prefix.is_ours(theirs):
            fix = f"Rename it to {prefix.NEXT} there, and both will run."
            yield Finding("warn", _SUBJECT, f"{path} sets {prefix.VARIABLE}, {_COST}. {fix}")


def check(home: Home, settings: Path) -> Iterator[Finding]:
    yield from gaps(settings)
    script = settings.with_name(prefix.FILE_NAME)
    if not prefix.can_run(script):
        return
    inherited, exported = prefix.inherited_by(script), prefix.users_prefix(os.environ)
    if connected_prefix(settings) != str(script):
        yield Finding("fail", _SUBJECT, f"It is not in {settings}, {_COST}. {_FIX}")
    elif not os.access(script, os.X_OK):
        yield Finding("fail", _SUBJECT, f"{script} cannot run, so every shell call fails. {_FIX}")
    elif script.read_bytes() != prefix.script_text(home.launcher, inherited):
        cause = "was edited, or made for another version or state folder"
        yield Finding("fail", _SUBJECT, f"{script} {cause}. {_FIX}")
    elif exported not in ("", inherited) and prefix.NEXT not in variables_in(settings):
        yield Finding("warn", _SUBJECT, f"It hides the one that you export, {exported}. {_FIX}")
    else:
        yield _round_trip(script, variables_in(settings).get(prefix.NEXT, ""))


def _round_trip(script: Path, chained: object) -> Finding:
    """A failing command must come back through the relay with its output and its status."""
    nonce = os.urandom(8).hex()
    env = {**os.environ, "SHELL": "/bin/sh", prefix.NEXT: str(chained)}
    argv = [str(script), f"echo {nonce}; exit {_STATUS}; pwd -P >| /dev/null"]
    try:
        done = subprocess.run(
            argv, input=b"", env=env, capture_output=True, timeout=60, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Finding("fail", _SUBJECT, f"{script} did not run: {error}")
    if done.returncode != _STATUS or nonce.encode() not in done.stdout:
        said = (done.stdout + done.stderr)[:500].decode(errors="replace")
        return Finding("fail", _SUBJECT, f"A test command gave status {done.returncode}: {said}")
    return Finding("ok", _SUBJECT, "passed on a failed command's output and status")
