"""Programs that print or filter text: which files they read, and how much of it they show."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from leverframe.shell import Arguments, Command, Word

from .. import names
from ..effects import Action, Effect, on


class Reader(NamedTuple):
    valued: str = ""
    script: str = ""
    """The options that give its pattern or program. Without one, the first operand does."""
    in_place: str = ""


_GREP = Reader(
    "-A -B -C -m -g -t -T -d --include --exclude --exclude-dir --glob --type --max-count --context",
    "-e -f --regexp --file",
)
_TABLE = {
    "< cat tac nl less more most bat batcat strings xxd od hexdump hd base64 base32 basenc rev "
    "uniq paste column fold fmt expand pr diff sdiff colordiff comm join iconv zcat gunzip gzip "
    "bzip2 xz zstd json.tool envsubst dd tee tr uuencode get-content": Reader(),
    "head tail": Reader("-n -c"),
    "cut": Reader("-d -f -c -b"),
    "sort": Reader("-k -t -o"),
    "grep egrep fgrep zgrep rg ag ack": _GREP,
    "sed": Reader("", "-e -f --expression", "-i --in-place"),
    "awk gawk mawk": Reader("-F -v -i", "-f", "-i"),
    "jq gojq jaq": Reader("--arg --argjson --indent", "-f"),
    "yq": Reader("-o -p", "--from-file", "-i --inplace"),
    "sd": Reader("", "-e", "always"),
    "perl ruby": Reader("-I -M", "-e -E", "-i"),
}
_READERS = {name: reader for names, reader in _TABLE.items() for name in names.split()}
_DROPS_VALUES = re.compile(
    r"s(.)(?:\\?\()?=(?:\\?\))?\.[*+]\$?\1[^&]*|s(.)[^=]*=(?:\\?\))?\.[*+]\$?\2[^&]*"
)
_EMPTIES = re.compile(r"(?:[12],\$|/\.\*?/|/\^/)? ?d|s(.)\^?\.[*+]\$?\1\1g?")
_DROPS_LINES = re.compile(r"[/\d$] ?!?d$")
_FIRST_FIELD = re.compile(r"[^$]*print\s*\(?\$1\b[^$]*")
_WHOLE_NAME = re.compile(r"[A-Z]+(?:_[A-Z]+)*_(?:URL|HOST|PORT|REGION|PROFILE|NAME|ENV|VERSION|ID)")
_SECRET_WORD = re.compile(
    r"key|token|secret|pass|cred|auth|api|aws|azure|stripe|openai|anthropic|github|gh_|npm|slack"
    r"|database|db_|dsn|^\W*$",
    re.I,
)


def _parsed(command: Command) -> tuple[Arguments, list[Word], list[Word]]:
    """Its options, its patterns or programs, and its files."""
    reader = _READERS[command.program]
    given = Arguments(command.arguments, f"{reader.valued} {reader.script}")
    scripts, files = given.values(reader.script), given.operands
    if command.program in ("jq", "yq"):
        # `--arg` takes two words, and yq may start with a verb.
        files = files[len(given.values("--arg --argjson")) + (files[:1] in (["e"], ["eval"])) :]
    elif command.program == "sed":
        files = [word for word in files if word]  # BSD's `-i ''` takes the suffix as a word.
    if reader.script and not scripts:
        scripts, files = files[:1], files[1:]
    return given, scripts, [path for path in files if path]


def _read(command: Command) -> Iterator[Effect]:
    given, scripts, files = _parsed(command)
    program, in_place = command.program, _READERS[command.program].in_place
    if program in ("tee", "tr", "dd") or (program in ("perl", "ruby") and not given.has("-n -p")):
        return
    if program in ("gzip", "gunzip", "bzip2", "xz", "zstd") and not given.has("-c --stdout"):
        return
    if in_place == "always" or given.has(in_place):
        for path in files:
            action = _sed_action(given, scripts, path) if program == "sed" else "edit"
            yield on(action, path, command)
        return
    is_search = _READERS[program] is _GREP
    yield from (on("read", path, command, deep=is_search) for path in files if path != "-")
    for only in given.values("--include -g --glob") if is_search else ():
        if not only.startswith("!"):
            yield Effect("read", f"{command.cwd}/{only}", glob=True)
    if program == "sort":
        yield from (on("write", path, command) for path in given.values("-o"))


def _sed_action(given: Arguments, scripts: list[Word], path: Word) -> Action:
    """Dropping lines from a document rewrites it; in a settings file it is an ordinary edit."""
    if given.has("-."):  # The dot of a backup's suffix, as in `-i.bak`.
        return "edit"
    script = scripts[0][:200] if scripts else ""
    if _EMPTIES.fullmatch(script) or (given.has("-n") and "p" not in script):
        return "wipe"
    is_settings = "/." in f"/{path.removeprefix('./')}".replace("/../", "/")
    return "write" if _DROPS_LINES.search(script) and not is_settings else "edit"


def prints_arguments(command: Command) -> bool:
    return command.program in ("echo", "printf", "print")


def passes_input(command: Command) -> bool:
    if command.program == "openssl":
        return command.arguments[:1] in (("base64",), ("enc",))
    return command.program in _READERS or command.program in (">", ">>", "gpg")


def decodes(command: Command) -> bool:
    if command.program not in ("base64", "base32", "xxd", "openssl"):
        return False
    return not {"-d", "-D", "--decode", "-r"}.isdisjoint(command.arguments)


def hides_values(command: Command) -> bool:
    """Whether it prints only counts, file names, or the names in `NAME=value` lines."""
    if command.program not in _READERS:
        return False
    given, scripts, _ = _parsed(command)
    short = [script[:200] for script in scripts]
    if _READERS[command.program] is _GREP:
        only_names = given.has("-o") and all(map(_is_name_pattern, short))
        return only_names or given.has("-c -q -l -L --count --quiet --files --files-with-matches")
    match command.program:
        case "cut":
            return given.value("-d") == "=" and given.value("-f") == "1"
        case "sed":
            return any(map(_DROPS_VALUES.fullmatch, short))
        case "awk" | "gawk" | "mawk":
            return given.value("-F") == "=" and all(map(_FIRST_FIELD.fullmatch, short))
        case "jq" | "yq":
            return all(script.endswith(("keys", "keys[]", "length", "empty")) for script in short)
        case "diff":
            return given.has("-q --brief")
    return False


def _is_name_pattern(pattern: str) -> bool:
    return "=" not in pattern.replace("[^=", "").replace("[^#=", "")[:-1] and "." not in pattern


def picks_plain_variables(command: Command) -> bool:
    """Whether it selects, from a list of variables, ones that are not named like secrets."""
    if _READERS.get(command.program) is not _GREP:
        return False
    given, patterns, _ = _parsed(command)
    names_secrets = any(
        names.is_secret_variable(name) if _WHOLE_NAME.fullmatch(name) else _SECRET_WORD.search(name)
        for pattern in patterns
        for name in (each.strip("^()=\\") for each in pattern[:400].split("|"))
    )
    return names_secrets == given.has("-v --invert-match")


HANDLERS = {" ".join(_READERS): _read}
