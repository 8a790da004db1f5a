"""What each known program does. One that is in no table has no effects."""

import re
from collections.abc import Callable, Iterable, Iterator

from leverframe.shell import Command, Shell

from ..effects import Effect, destroys, on
from . import (
    agents,
    archives,
    cloud,
    containers,
    credentials,
    databases,
    file_tools,
    files,
    git,
    network,
    system,
    text,
)
from .phrases import Phrasebook, is_rehearsal

Handler = Callable[[Command], Iterable[Effect]]

_PHRASES = Phrasebook(
    *agents.ROWS, *cloud.ROWS, *containers.ROWS, *credentials.ROWS,
    *databases.ROWS, *git.ROWS, *system.ROWS,
)  # fmt: skip
_PROMPT_OPTIONS = re.compile(r"-[ilqsu]*|--(?:login|interactive|norc|noprofile)")
_HANDLERS: dict[str, list[Handler]] = {}
for _family in (
    *(agents, archives, containers, credentials, file_tools),
    *(files, git, network, system, text),
):
    for _programs, _handler in _family.HANDLERS.items():
        for _program in _programs.split():
            _HANDLERS.setdefault(_program, []).append(_handler)


def effects_of(command: Command, shell: Shell) -> Iterator[Effect]:
    if command.script is not None:
        yield on("run", command.script, command)
    elif not command.argv[0].known or (command.code is not None and not command.code.known):
        yield Effect("run", "")
    if _is_fork_bomb(command):
        yield destroys("system", "starts processes until the machine stalls")
    if _opens_a_prompt(command):
        yield destroys("open-prompt", "opens a prompt, and what is typed there cannot be checked")
    if command.program != "rm" and is_rehearsal(command):
        return
    if command.program.startswith("mkfs."):
        yield from system.on_devices(command)
    for handler in _HANDLERS.get(command.program, ()):
        yield from handler(command)
    queries = databases.queries(command, shell) if command.program in databases.CLIENTS else ()
    for effect in (*queries, *_PHRASES.effects(command)):
        if not (effect.rule == "database" and databases.is_for_tests(command)):
            yield effect


def _is_fork_bomb(command: Command) -> bool:
    """A function that pipes itself into itself."""
    return command.via[-1:] == (f"{command.program}()",) and any(
        source.program == command.program for source in command.feeders
    )


def _opens_a_prompt(command: Command) -> bool:
    """Codex can type into a program that is running, and raises no event when it does."""
    if not command.language or command.stdin is not None:
        return False
    is_disposable = command.machine and command.machine.fresh and not command.machine.mounts
    return not is_disposable and all(map(_PROMPT_OPTIONS.fullmatch, command.arguments))
