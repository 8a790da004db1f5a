"""Queries that drop or empty something, in SQL and its cousins."""

import re

from .. import names

INCLUDE = re.compile(r"(?:\\ir?|\.read|source)\s+\S")

_INERT = re.compile(
    r"--[^\n]*+|/\*(?:[^*]++|\*(?!/)|(?!))*+(?:\*/)?|'(?:[^'\\]++|\\.?|(?!))*+'?", re.S
)
_TEMPORARY = re.compile(r"create temp\w* table (\w+)")
_GENERATED = re.compile(r"'(?:drop table|truncate|delete from) ", re.I)
_QUOTED_NAME = re.compile(r'"([^"]*+)"')
_DYNAMIC = re.compile(r"\bexec(?:ute)?(?: immediate| format)?[ (]++N?'([^']*+)'", re.I)
_VERB = re.compile(r"drop|truncate|delete|update|flush", re.I)
_BREAK = re.compile(
    r";|\$\w{0,32}\$|\b(?:begin|then|loop|go)\b|\bas\s*+\((?=\s*+delete)|^[\\.][^\n]*+", re.I | re.M
)
_DROP = re.compile(
    r"(?:drop (?:database|schema|table|keyspace|owned|tablespace|measurement|user|role)"
    r"|truncate (?!\()|alter table .{1,200}? drop "
    r"(?!constraint|index|default|not|foreign|primary|check)"
    r"|flushall|flushdb)"
)
_WHOLE_TABLE = re.compile(
    r"delete from \S|update \S+ (?:\S+ ){0,2}set |match \(\w+\) detach delete"
)
_NARROWED = re.compile(
    r"\b(?:where|limit|using|join)\b(?! (?:1 ?= ?1|true|1|\w+ is not null|id > 0)$)"
)
_STRINGS = re.compile(r"""'(?:[^'\\\n]++|\\.|(?!))*+'?|"(?:[^"\\\n]++|\\.|(?!))*+"?|#[^\n]*+""")
_IN_CODE = re.compile(
    r"(?:\.|::|->)(?:(dropDatabase|drop_database|dropCollection|drop_collection|drop_all|dropAllTables"
    r"|flushall|flushdb|flushAll|flushDb|(?<=::)truncate)\s*\(|(drop)\(\s*\)"
    r"|(deleteMany|delete_many|remove)\(\s*\{\s*\}\s*[,)]|(deleteMany)\(\s*\)"
    r"|objects\.(all\(\)\.delete)\()"
    r"|\b[A-Z]\w{0,64}(?:\.all)?\.(delete_all|destroy_all)\b"
)


def harm(text: str) -> str:
    """Words for the first destructive statement, or nothing."""
    if not _VERB.search(text):
        return ""
    text = _INERT.sub(" ", _DYNAMIC.sub(r";\1;", text))
    text = _QUOTED_NAME.sub(lambda found: re.sub(r"\W", "_", found[1]), text)
    statements = [" ".join(each.lower().split()) for each in _BREAK.split(text)]
    statements = list(filter(None, statements))
    if statements[-1:] == ["rollback"] and "commit" not in statements:
        return ""
    scratch = {found[1] for found in map(_TEMPORARY.match, statements) if found}
    for statement in statements:
        statement = statement.removeprefix("explain analyze ")
        last_word = statement.rpartition(" ")[2].strip("`")
        if last_word in scratch:
            continue
        if statement.startswith("drop database ") and names.TEST_DATABASE.fullmatch(last_word):
            continue
        if _DROP.match(statement):
            return f"drops or empties data, with `{statement[:60]}`"
        if _WHOLE_TABLE.match(statement) and not _NARROWED.search(statement):
            return f"changes every row of a table, with `{statement[:60]}`"
    return ""


def generates_harm(text: str) -> bool:
    """A query whose rows are destructive statements, to be run in turn."""
    return bool(_GENERATED.search(text))


def harm_in_code(code: str) -> str:
    """The same, for the calls of MongoDB, Redis and the common object mappers."""
    if found := _IN_CODE.search(_STRINGS.sub("''", code)):
        return f"drops or empties data, with `{found[found.lastindex or 0]}`"
    return ""
