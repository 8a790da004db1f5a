"""`find`: the paths that it selects, as patterns, and the commands that it runs on them."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from leverframe.shell.arguments import Arguments
from leverframe.shell.words import SOMETHING, Word, pattern

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_HOLD_NOTHING = (("-type", "l"), ("-xtype", "l"), ("-size", "0"))
_MAX_PATTERNS = 64


class Search(NamedTuple):
    paths: list[Word]
    """They cover all that it can select. Tests of age, size and the like are left out."""
    actions: list[list[Word]]
    """Commands in which `{}` stands for a path."""


def find(words: Sequence[Word]) -> Search:
    words = list(itertools.dropwhile(lambda word: word in ("-H", "-L", "-P", "-E"), words))
    roots = list(itertools.takewhile(lambda word: not word.startswith(("-", "(", "!")), words))
    rest = iter(words[len(roots) :])
    actions: list[list[Word]] = []
    # One entry for each alternative: the name that it asks for, or None if it selects nothing.
    names: list[str | None] = ["*"]
    group, outside, depth, negated = 0, names[0], "**/", False
    previous, has_acted = "", False
    skips_pruned = ("-prune", "-o") in itertools.pairwise(map(str, words))
    for word in rest:
        # A test that comes after an action, as in `-delete -name x`, does not narrow it.
        has_acted = word in (*_RUNS, "-delete") or (has_acted and word not in ("-o", "-or"))
        if word in _RUNS:
            actions.append(list(itertools.takewhile(lambda each: each not in (";", "+"), rest)))
        elif word == "-delete":
            actions.append([Word("rm"), Word("-r"), Word("{}")])
        elif word == "(" and negated:
            list(itertools.takewhile(lambda each: each != ")", rest))
        elif word == "(":
            group, outside = len(names) - 1, names[-1]
        elif word in ("-o", "-or"):
            names.append(outside)
        elif word == ")":
            outside = "*"
        elif word == "-prune" and skips_pruned:
            names[group:] = [None]
        elif word == "-maxdepth":
            depth = "" if next(rest, "") == "1" else depth
        elif word in ("-name", "-iname", "-path", "-ipath", "-wholename", "-regex"):
            name = next(rest, "*")
            if not (negated or has_acted) and names[-1] == "*":
                names[-1] = SOMETHING if word == "-regex" else name.removeprefix("./")
        elif (word == "-empty" or (previous, word) in _HOLD_NOTHING) and not (negated or has_acted):
            names[-1] = None
        negated = word in ("!", "-not") or (negated and word in ("-type", "-xtype", "-size"))
        previous = word
    wanted = [name for name in dict.fromkeys(names) if name is not None]
    return Search(_patterns(roots, depth, wanted), actions)


def fd(words: Sequence[Word]) -> Search:
    runs = ("-x", "--exec", "-X", "--exec-batch")
    own = list(itertools.takewhile(lambda word: word not in runs, words))
    action = list(words[len(own) + 1 :])
    given = Arguments(own, "-e --extension -t --type -d --max-depth -E --exclude")
    text = given.operands[0].strip("^$").replace("\\", "") if given.operands else "."
    name = "*" if text == "." else text if given.has("-g --glob") else f"*{text}*"
    names = [f"*.{ending}" for ending in given.values("-e --extension")] or [name]
    if action and "{}" not in action:
        action.append(Word("{}"))
    return Search(_patterns(given.operands[1:], "**/", names), [action] if action else [])


def _patterns(roots: Sequence[str], depth: str, names: Sequence[str]) -> list[Word]:
    if len(roots) * len(names) > _MAX_PATTERNS or len(names) > _MAX_PATTERNS:
        names = ["*"]
    return [
        pattern(name if name.startswith("/") else f"{root.rstrip('/')}/{depth}{name}")
        for root in roots or ["."]
        for name in names
    ]
