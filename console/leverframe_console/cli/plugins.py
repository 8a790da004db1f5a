"""`plugin review`, `install`, `update`, `remove` and `logs`."""

import asyncio
import os
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from leverframe.analysis.offer import Finding, try_on_history
from leverframe.client import launch
from leverframe.client.control import Control
from leverframe.client.home import Home
from leverframe.config.document import Document
from leverframe.core.errors import LeverframeError
from leverframe.core.switches import Mode
from leverframe.plugins import review as reviewing
from leverframe.plugins import source
from leverframe.plugins.candidate import Candidate
from leverframe.plugins.installation import Choices, Shelf
from leverframe_console.cli.confirm import call_confirmed, require_consent
from leverframe_console.cli.output import complain, say, say_json
from leverframe_console.cli.plugin_review import print_review
from leverframe_console.cli.progress import progress

_INSTALL_TIMEOUT_S = 300


def review(home: Home, arguments: Namespace) -> None:
    with Candidate(source.parse(arguments.source, arguments.ref, arguments.name)) as candidate:
        _choose(home, candidate, arguments)
        found = reviewing.review(home, candidate)
        finding = _try(home, candidate, found, arguments)
    if arguments.json:
        say_json(asdict(found) | ({"whatif": asdict(finding)} if finding else {}))
    else:
        print_review(found, finding)


def install(home: Home, arguments: Namespace) -> None:
    named = source.parse(arguments.source, arguments.ref, arguments.name)
    with Candidate(named, linked=arguments.dev) as candidate:
        _choose(home, candidate, arguments)
        _approve(home, candidate, arguments)


def update(home: Home, arguments: Namespace) -> int:
    if arguments.plugin:
        _update(home, arguments.plugin, arguments)
        return 0
    if any(getattr(arguments, name) for name in (*Choices.model_fields, "ref", "reset", "mode")):
        raise LeverframeError("Name the plugin that these options are for.")
    names, status = Shelf.of(home).names(), 0
    for name in names:
        try:
            _update(home, name, arguments)
        except LeverframeError as error:
            complain(str(error))
            status = 1
    if not names:
        say("No plugin is installed.")
    return status


def remove(home: Home, arguments: Namespace) -> None:
    launch.start(home)
    say(call_confirmed(Control(home), "plugin_remove", arguments.yes, name=arguments.plugin))


def logs(home: Home, arguments: Namespace) -> None:
    shelf = Shelf.of(home)
    shelf.require(arguments.plugin)
    log = shelf.log(arguments.plugin)
    lines = log.read_text("utf-8", "replace").splitlines() if log.exists() else []
    if arguments.json:
        say_json(*({"time": line[:19], "text": line[20:]} for line in lines))
    else:
        say("\n".join(lines) or f"{arguments.plugin} has printed nothing.")


def _update(home: Home, name: str, arguments: Namespace) -> None:
    shelf = Shelf.of(home)
    with Candidate.update_of(shelf, name, arguments.ref) as candidate:
        _choose(home, candidate, arguments)
        if candidate.is_installed(shelf) and not arguments.mode:
            say(f"{name} is up to date.")
        else:
            _approve(home, candidate, arguments)


def _choose(home: Home, candidate: Candidate, arguments: Namespace) -> None:
    if not getattr(arguments, "reset", False):
        candidate.keep_choices(Shelf.of(home))
    chosen = candidate.installation.choices.model_dump()
    for name, earlier in chosen.items():
        given = getattr(arguments, name)
        given = [*map(_permitted, given)] if name in ("read", "write") else given
        chosen[name] = earlier or given if isinstance(given, bool) else sorted({*earlier, *given})
    candidate.choose(Document(Path("Your options"), "").validate(Choices, chosen))
    declared = {phase for hook in candidate.installation.declared().hooks for phase in hook.phase}
    if strays := set(arguments.without) - declared:
        raise LeverframeError(f"It has no hook in {min(strays)}, only in {', '.join(declared)}.")


def _permitted(path: str) -> str:
    return path if path.startswith(("~", "$")) or not path else os.path.abspath(path)


def _try(
    home: Home, candidate: Candidate, found: reviewing.Review, arguments: Namespace
) -> Finding | None:
    """What the admin policy bars does not run, even on trial."""
    if found.objections or not arguments.whatif:
        return None
    with progress("Trying it on your history") as advance:
        return asyncio.run(try_on_history(home, candidate, advance))


def _approve(home: Home, candidate: Candidate, arguments: Namespace) -> None:
    found = reviewing.review(home, candidate)
    print_review(found, _try(home, candidate, found, arguments))
    if found.objections:
        raise LeverframeError(f"{found.name} was not installed. {' '.join(found.objections)}")
    if arguments.digest.removeprefix("sha256:") not in ("", candidate.installation.digest):
        raise LeverframeError(f"Its digest is not {arguments.digest}. Nothing was changed.")
    if not arguments.yes:
        typed = found.name if found.is_high_risk else ""
        require_consent(f"This installs {found.name}, whose risk is {found.risk}.", typed)
    launch.start(home)
    mode: Mode | None = arguments.mode or (None if found.replaces else "on")
    say(Control(home, _INSTALL_TIMEOUT_S).call("plugin_install", **candidate.request(mode)))
