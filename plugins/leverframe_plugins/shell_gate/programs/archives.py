"""Programs that pack and unpack archives."""

from collections.abc import Iterator

from leverframe.shell import Arguments, Command, Word, absolute

from ..effects import Effect, on


def _tar(command: Command) -> Iterator[Effect]:
    words = list(command.arguments)
    if words and not words[0].startswith("-"):
        words[0] = Word(f"-{words[0]}")
    given = Arguments(words, "-f --file -C --directory --exclude -X -T -I")
    archive, folder = given.value("-f --file"), given.value("-C --directory") or "."
    if given.has("-c --create -r --append -u --update"):
        for name in given.operands:
            path = name.with_text(absolute(name, absolute(folder, command.cwd)))
            yield on("read", path, command, deep=True)
            if given.has("--remove-files"):
                yield on("delete", path, command, deep=True)
        if archive and archive != "-":
            yield on("write", archive, command)
    elif given.has("-x --extract"):
        yield from _unpack(folder, command, keeps_old=given.has("-k --keep-old-files"))


def _zip(command: Command) -> Iterator[Effect]:
    words = list(command.arguments)
    if "-x" in words:
        del words[words.index(Word("-x")) :]
    operands = Arguments(words, "-P").operands[command.program != "zip" :]
    if command.program == "zip" or command.arguments[:1] == ("a",):
        yield from (on("read", path, command, deep=True) for path in operands[1:])
        if "-m" in words or "-rm" in words or "-sdel" in words:
            yield from (on("delete", path, command, deep=True) for path in operands[1:])
        yield from (on("edit", path, command) for path in operands[:1] if path != "-")


def _unzip(command: Command) -> Iterator[Effect]:
    given = Arguments(command.arguments, "-d -P")
    if not given.has("-l -t -p -v"):
        yield from _unpack(given.value("-d") or ".", command, keeps_old=not given.has("-o"))


def _unpack(folder: str, command: Command, keeps_old: bool) -> Iterator[Effect]:
    """Which files an archive holds is unknown, so only the folder is judged."""
    if not keeps_old:
        yield on("unpack", folder, command)


HANDLERS = {"tar bsdtar": _tar, "zip 7z 7za": _zip, "unzip": _unzip}
