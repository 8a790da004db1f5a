"""Programs that delete, copy, move or rewrite files."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from leverframe.shell import UNKNOWN, Arguments, Command, Word, absolute

from ..effects import Action, Effect, on

_REMOTE = re.compile(r"(?:[^/:@]+@)?([^/:]+):")
_RSYNC = "-e --rsh --exclude --include --filter -f --exclude-from --files-from"
_SCP = "-i -P -o -F -J -l -c -S"
_FILTERS = ("cat", "sed", "awk", "sort", "grep", "jq", "head", "tail", "uniq", "cut")
_WHOLE_DIFFS = (("git", "diff"), ("git", "diff", "HEAD"))
_MODE = re.compile(r"[ugoa]*[-+=][rwxXst]*(?:,.*)?|\d{3,4}")


def _remove(command: Command) -> Iterator[Effect]:
    given = Arguments(command.arguments)
    # rm has no dry run, and some versions take an unknown option after an operand for a file.
    if command.arguments[:1] != ("--help",):
        deep = given.has("-r -R --recursive") or command.program not in ("rm", "unlink")
        for path in filter(None, given.operands):
            effect = on("delete", path, command, deep=deep)
            expands_itself = command.program not in ("rm", "unlink") and "*" in path
            yield replace(effect, glob=True) if expands_itself else effect


def _shred(command: Command) -> Iterator[Effect]:
    for path in Arguments(command.arguments, "-n -s --iterations --size").operands:
        yield on("wipe", path, command, deep=command.program != "shred")


def _truncate(command: Command) -> Iterator[Effect]:
    given = Arguments(command.arguments, "-s --size -r --reference")
    size = given.value("-s --size") or ""
    action: Action = "edit" if size.startswith(("+", ">")) else "write"
    if size.startswith(("0", "-", "<")):
        action = "wipe"
    yield from (on(action, path, command) for path in given.operands)


def _dd(command: Command) -> Iterator[Effect]:
    given = {word.partition("=")[0]: word.partition("=")[2] for word in command.arguments}
    source, target = given.get("if"), given.get("of")
    if source:
        yield on("read", source, command)
    if target:
        is_filler = source in ("/dev/zero", "/dev/null", "/dev/urandom", "/dev/random")
        action: Action = "wipe" if target.startswith(UNKNOWN) else "write"
        yield on(action, target, command, detail="filler" if is_filler else "")


def _redirect(command: Command) -> Iterator[Effect]:
    given = Arguments(command.arguments)
    action: Action = "edit" if command.program == ">>" or given.has("-a --append") else "write"
    if action == "write" and command.stdin is not None and not command.stdin.strip():
        action = "wipe"
    is_old_version = any(source.argv[:2] == ("git", "show") for source in command.feeders)
    is_patch = any(source.argv in _WHOLE_DIFFS for source in command.feeders)
    for path in given.operands if command.program in ("tee", "sponge") else command.arguments:
        if path == "/dev/null":
            continue
        if action == "write" and is_old_version:
            yield on("discard", path, command, origin=command.cwd, detail="unstaged")
        if is_patch and not path.startswith("/dev/"):
            yield Effect("save", command.cwd, detail="unstaged")
        # The shell empties the file before the program that should read it starts.
        reads_itself = command.program == ">" and any(
            source.program in _FILTERS and path in source.arguments for source in _pipeline(command)
        )
        yield on("wipe" if reads_itself else action, path, command)


def _pipeline(command: Command) -> Iterator[Command]:
    """The stages before it, which run at the same time. A substitution has ended by then."""
    for stage in command.feeders:
        yield stage
        while stage.feeders and stage.stdin is stage.feeders[0].output:
            stage = stage.feeders[0]
            yield stage


def _create(command: Command) -> Iterator[Effect]:
    for path in Arguments(command.arguments, "-m --mode -d -t -r").operands:
        yield on("create", path, command)


def _make_temporary(command: Command) -> Iterator[Effect]:
    yield on("create", command.output or "", command)


def _test(command: Command) -> Iterator[Effect]:
    """Settings files are commonly written from a template once a test finds them missing."""
    words = [word for word in command.arguments if word != "]"]
    if (
        len(words) > 1
        and words[-2] in ("-f", "-e", "-s")
        and (words[0] == "!" or not command.checked)
    ):
        yield on("probe", words[-1], command)


def _transfer(command: Command) -> Iterator[Effect]:
    program = command.program
    modes = "-m --mode -o --owner -g --group" if program == "install" else ""
    given = Arguments(command.arguments, f"-t --target-directory -S --suffix {modes}")
    sources, target = given.operands, given.value("-t --target-directory")
    is_folder = target is not None or len(sources) > 2
    if target is None and len(sources) > 1:
        *sources, target = sources
    if target is None or (program == "install" and given.has("-d")):
        return
    keeps_old = given.has("-n --no-clobber -b --backup -i --interactive") or (
        program == "ln" and not given.has("-f --force")
    )
    for source in sources:
        effect = transfer("move" if program == "mv" else "copy", source, target, command)
        if program == "ln" and given.has("-s") and not given.has("-r"):
            effect = replace(effect, origin=absolute(source, posixpath.dirname(effect.target)))
        detail = "into" if is_folder else effect.detail
        if given.has("-T --no-target-directory") or source.endswith("/."):
            detail = "onto"
        yield replace(effect, detail=detail, keeps_old=keeps_old)
        if program == "ln" and given.has("-s --symbolic") and detail != "into":
            yield Effect("link", effect.target, origin=effect.origin)


def transfer(action: Action, source: Word, target: Word, command: Command) -> Effect:
    return Effect(
        action,
        absolute(target, command.cwd),
        source.glob,
        deep=True,
        origin=absolute(source, command.cwd),
        detail="into" if target.endswith("/") or source.glob else "",
    )


def _sync(command: Command) -> Iterator[Effect]:
    is_rsync = command.program == "rsync"
    given = Arguments(command.arguments, _RSYNC if is_rsync else _SCP)
    if len(given.operands) < 2 or (is_rsync and given.has("-n --list-only")):
        return
    *sources, target = given.operands
    prunes = any(
        name.startswith("--del") and name != "--delay-updates" for name, _ in given.options
    )
    remote = _REMOTE.match(target)
    for source in sources:
        whole_folder = is_rsync and source.endswith(("/", "."))
        if remote:
            yield on("send", source, command, origin=remote[1], deep=True)
        elif not _REMOTE.match(source):
            action: Action = "move" if given.has("--remove-source-files") else "copy"
            effect = transfer(action, source, target, command)
            yield replace(effect, detail="onto") if whole_folder else effect
        if prunes:
            folder = target if whole_folder else f"{target}/{posixpath.basename(source)}"
            if remote:
                path = absolute(folder[remote.end() :], "/~")
                yield Effect("delete", path, deep=True, origin=remote[1], detail="mirror")
            else:
                yield on("delete", f"{folder}/", command, deep=True)


def _permit(command: Command) -> Iterator[Effect]:
    words = command.arguments
    mode = next((word for word in words if _MODE.fullmatch(word)), "")
    given = Arguments([word for word in words if word is not mode], "-m -x")
    names_first = command.program in ("chown", "chgrp") or (command.program == "chmod" and not mode)
    deep = given.has("-R --recursive")
    for path in given.operands[names_first and not given.has("--reference") :]:
        yield on(
            "permit", path, command, deep=deep, detail=mode if command.program == "chmod" else ""
        )


def _editor(command: Command) -> Iterator[Effect]:
    for path in Arguments(command.arguments, "-c --cmd -u -p -i").operands:
        yield on("edit", path, command)


def _key_generator(command: Command) -> Iterator[Effect]:
    """It asks before it overwrites a key, unless an answer is piped in."""
    path = Arguments(command.arguments, "-f -t -N -C -b").value("-f")
    if path and command.stdin is not None:
        yield on("write", path, command)


def _output_option(command: Command) -> Iterator[Effect]:
    """Programs that write keys and ciphertext over a file without asking."""
    names = "-out -keyout" if command.program == "openssl" else "-o --output"
    yield from (
        on("write", path, command) for path in Arguments(command.arguments, names).values(names)
    )


HANDLERS = {
    "rm unlink rimraf del-cli remove-item": _remove,
    "shred srm wipe": _shred,
    "truncate": _truncate,
    "dd": _dd,
    "> >> tee sponge": _redirect,
    "mkdir touch": _create,
    "mktemp": _make_temporary,
    "test [": _test,
    "cp mv ln install ditto": _transfer,
    "rsync scp": _sync,
    "chmod chown chgrp chattr chflags setfacl": _permit,
    "ed ex vi vim nvim nano patch": _editor,
    "ssh-keygen": _key_generator,
    "openssl age gpg gpg2": _output_option,
}
