"""The calls in JavaScript, Ruby, Perl and PHP, read from their tokens.

A value is worked out if it is built from strings, variables, the environment and path joins.
"""

import re
from collections.abc import Callable

from leverframe.shell import SOMETHING, Budget

from .calls import MAX_VALUE, Call, Value, meaning_of

_MAX_TOKENS = 200
_STRING = "|".join(rf"{quote}(?:[^{quote}\\]++|\\.|(?!))*+{quote}?" for quote in "'\"`")
_CODE = rf"{_STRING}|[$\w]++(?:(?:\.|::|->)[A-Za-z_$]\w*+|(?!))*+|[^ \t]"
# As in `s/old/new/`, which is text however much it looks like code.
_PERL_PATTERN = "|".join(
    rf"(?:s|tr|y){mark}(?:(?:[^{mark}\\]++|\\.|(?!))*+{mark}?){{2}}"
    for mark in ("/", "#", r"\|", "!")
)
_TOKENS = {
    "javascript": re.compile(rf"//[^\n]*+|/\*(?:[^*]++|\*(?!/)|(?!))*+(?:\*/)?|{_CODE}", re.S),
    "perl": re.compile(rf"#[^\n]*+|{_PERL_PATTERN}|{_CODE}", re.S),
    "other": re.compile(rf"#[^\n]*+|{_CODE}", re.S),
}
_ENVIRONMENT = re.compile(r"""(?:process\.env|\$?ENV)(?:\.(\w+)|[\[{]["']?(\w+)["']?[\]}])""")
_INTERPOLATION = re.compile(r"[$#]\{([^{}]*+)\}|\$ENV\{\w+\}")
_TESTS = {"!", "=", "<", ">", "typeof"}
_DEFINITION = re.compile(
    r"\b(?:function|def|sub) +(\w+)|\b(\w+) *= *(?:async *)?(?:\([\w, ]*\)|\w+) *=>"
)
_ENDS = {";", "\n"}


def calls(code: str, language: str, variable: Callable[[str], str]) -> list[Call]:
    return _Reader(code, language, variable).calls()


class _Reader:
    def __init__(self, code: str, language: str, variable: Callable[[str], str]) -> None:
        self._code = code
        self._language = language
        self._variable = variable
        self._values: dict[str, Value] = {}
        self._budget = Budget()
        self._starts_processes = language != "javascript" or "child_process" in code
        self._tokens = self._split(code)

    def _split(self, code: str) -> list[str]:
        found = _TOKENS.get(self._language, _TOKENS["other"]).findall(code)
        return [token for token in found if not token.startswith(("//", "/*", "#"))]

    def calls(self) -> list[Call]:
        found, tokens = [], self._tokens
        # The code's own function may share a known one's name. Its body is judged in its place.
        own = {name for match in _DEFINITION.findall(self._code) for name in match}
        for at, token in enumerate(tokens):
            following = tokens[at + 1] if at + 1 < len(tokens) else ""
            name = token.replace("::", ".").replace("->", ".")
            is_tagged = tokens[at - 1] in ("$", "Bun.$")
            if token[0] == "`" and (is_tagged or self._language != "javascript"):
                found.append(Call("system", [self._value([token])]))
            elif token[0] in "'\"`" or token in own:
                continue
            elif token == "eval" and following == ")":
                found.append(Call(token, []))
            elif following == "=":
                self._values[token] = self._value((self._arguments(at + 2) or [[]])[0])
            elif meaning_of(name) and (following == "(" or self._language != "javascript"):
                arguments = self._arguments(
                    at + 2 if following == "(" else at + 1, following == "("
                )
                if name == "exec" and self._starts_processes:
                    name = "system"
                elif tokens[at - 1] == ".":
                    name = f"?.{name}"
                found.append(Call(name, list(map(self._value, arguments))))
        return found

    def _arguments(self, start: int, bracketed: bool = False) -> list[list[str]]:
        items = _by_commas(self._tokens[start : start + _MAX_TOKENS], bracketed)
        self._budget.spend(sum(map(len, items)))
        return items

    def _value(self, tokens: list[str]) -> Value:
        if tokens[:1] == ["["]:
            return [self._text(item) for item in _by_commas(tokens[1:], bracketed=True)]
        if len(tokens) == 1 and tokens[0] in self._values:
            return self._values[tokens[0]]
        text = self._text(tokens)
        return text if len(text) <= MAX_VALUE else SOMETHING

    def _text(self, tokens: list[str]) -> str:
        self._budget.spend(len(tokens))
        pieces: list[str] = []
        at = 0
        while at < len(tokens):
            token, end = tokens[at], at + 1
            if tokens[end : end + 1] in (["("], ["["], ["{"]):
                end = _after_pair(tokens, end)
            if token in _TESTS and "?" not in tokens[at:]:
                return SOMETHING
            if token == "?" and not {"?", "."} & {tokens[at - 1], *tokens[end : end + 1]}:
                pieces.clear()  # They were only the condition.
            elif token not in ("+", ".", "\n", "require") and tokens[at:end] != ["glob"]:
                pieces.append(self._term(token, tokens[at + 1 : end]))
            at = end
        self._budget.spend(characters=sum(map(len, pieces)))
        return "".join(pieces)

    def _term(self, token: str, brackets: list[str]) -> str:
        if token[0] in "'\"`":
            text = token[1:-1].replace(f"\\{token[0]}", token[0])
            return text if token[0] == "'" else _INTERPOLATION.sub(self._interpolated, text)
        if found := _ENVIRONMENT.fullmatch(token + "".join(brackets)):
            return self._variable(found[1] or found[2])
        if token in ("process.env", "ENV"):
            return self._variable("")
        method = token.rpartition(".")[2]
        if method in ("mkdtemp", "mkdtempSync", "mktmpdir"):
            return "/tmp/tmp.made"
        if method in ("homedir", "home", "tmpdir", "cwd"):
            return {"tmpdir": "/tmp", "cwd": "."}.get(method) or self._variable("HOME")
        if method in ("join", "resolve", "expand_path", "glob", "getenv", "stringify") and brackets:
            path = "/".join(map(self._text, _by_commas(brackets[1:], bracketed=True)))
            if method == "getenv":
                return self._variable(path)
            return self._variable("HOME") + path[1:] if path.startswith("~") else path
        value = self._values.get(token)
        return value if isinstance(value, str) and not brackets else SOMETHING

    def _interpolated(self, found: re.Match[str]) -> str:
        return self._text(self._split(found[0] if found[1] is None else found[1])[:_MAX_TOKENS])


def _after_pair(tokens: list[str], start: int) -> int:
    depth = 0
    for at in range(start, len(tokens)):
        depth += (tokens[at] in "([{") - (tokens[at] in ")]}")
        if not depth:
            return at + 1
    return len(tokens)


def _by_commas(tokens: list[str], bracketed: bool) -> list[list[str]]:
    """The items up to the closing bracket or, without one, the end of the statement."""
    items: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token in "([{") - (token in ")]}")
        if depth < 0 or (not depth and not bracketed and token in _ENDS):
            break
        if token == "," and not depth:
            items.append([])
        elif token != "\n":
            items[-1].append(token)
    return list(filter(None, items))
