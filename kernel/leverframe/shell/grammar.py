"""The structure of a script, from tree-sitter-bash.

It is given an outline in which each leaf is a name such as `c7`. On whole scripts its scanner
loses commands without reporting an error: after heredocs, between two backtick substitutions,
and on the line after a pipeline.
"""

from functools import lru_cache

import tree_sitter
import tree_sitter_bash

from leverframe.shell.syntax import Node, NodeKind, ShellError

_LANGUAGE = tree_sitter.Language(tree_sitter_bash.language())
_KINDS: dict[str, NodeKind] = {
    "list": "chain",
    "pipeline": "pipeline",
    "subshell": "subshell",
    "if_statement": "branch",
    "elif_clause": "branch",
    "else_clause": "branch",
    "case_item": "branch",
    "for_statement": "for",
    "while_statement": "while",
    "case_statement": "case",
    "function_definition": "function",
    "redirected_statement": "redirected",
}
_CACHED_LENGTH = 400


def structure(outline: str) -> Node:
    return _remembered(outline) if len(outline) <= _CACHED_LENGTH else _parse(outline)


def _parse(outline: str) -> Node:
    source = outline.encode()
    # A parser is not safe to share between threads.
    root = tree_sitter.Parser(_LANGUAGE).parse(source).root_node
    if root.has_error:
        raise ShellError("its brackets, keywords or operators do not pair up")
    return _convert(root, source)


_remembered = lru_cache(maxsize=1024)(_parse)


def _convert(node: tree_sitter.Node, source: bytes) -> Node:
    if node.type == "command":
        return Node("command", leaf=_index(node, source))
    children: list[Node] = []
    leaf, waiting = -1, node.children[::-1]
    while waiting:
        child = waiting.pop()
        if child.type == node.type and node.type in ("list", "pipeline"):
            waiting += child.children[::-1]
        elif child.type == "&&":
            children[-1] = children[-1]._replace(checked=True)
        elif child.type in ("word", "extglob_pattern", "file_redirect"):
            leaf = _index(child, source)
        elif child.is_named and child.type != "variable_name":
            children.append(_convert(child, source))
    return Node(_KINDS.get(node.type, "sequence"), tuple(children), leaf)


def _index(node: tree_sitter.Node, source: bytes) -> int:
    name = source[node.start_byte : node.end_byte].strip(b"> c")
    if not name.isdigit():
        raise ShellError("a keyword is out of place")
    return int(name)
