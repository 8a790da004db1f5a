"""Splitting a script into its leaves, and an outline of the keywords and operators between them."""

import re

from leverframe.shell.grammar import structure
from leverframe.shell.syntax import (
    DECLARATIONS,
    MAX_COMMANDS,
    MAX_DEPTH,
    Assignment,
    Budget,
    Leaf,
    LimitError,
    Redirection,
    Script,
    ShellError,
    Text,
    Token,
)
from leverframe.shell.tokens import TokenReader

_END = r"(?=[ \t\n;&|()<>]|\Z)"
_BLANK = re.compile(r"(?:[ \t]++|\\\n|(?!))*+(?:#[^\n]*+)?")
_BLANK_LINES = re.compile(r"(?:[ \t\n]++|\\\n|#[^\n]*+|(?!))*+")
_OPERATOR = re.compile(r";;&|;;|;&|&&|\|\||\|&|\||;|&(?!>)")
_KEYWORD = re.compile(
    r"[()]|(?:if|then|elif|else|fi|while|until|do|done|for|select|case|esac|[{}!]|\[\["
    rf"|time(?:[ \t]+-p)?(?![ \t]+-)|coproc(?:[ \t]+\w+(?=[ \t]+[{{(]))?){_END}"
)
_FUNCTION = re.compile(
    r"function[ \t]+([^\s(){};|&<>]++)(?:[ \t]*\([ \t]*\))?|([\w:.+-]++)[ \t]*\([ \t]*\)"
)
_REDIRECTION = re.compile(r"(\d*+|\{\w++\})(<<<|<<-|<<|<>|<&|>&|>>|>\||&>>|&>|[<>](?!\())")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*+)(\[[^]\s$`]*+\])?(\+?)=(\()?", re.A)
# Most arguments need no reading piece by piece. One that touches `<` or `>` may be a descriptor.
_PLAIN_WORDS = re.compile(r"(?:[ \t]++[\w./=:,+@%*-]++(?![^ \t\n;&|)])|(?!)){1,1000}+", re.A)
_IN = re.compile(f"in{_END}")
_ESAC = re.compile(f"esac{_END}")
_TEST_END = re.compile(rf"\]\]{_END}")
_TEST_OPERATOR = re.compile(r"[()|&]|[<>](?!\()")
_DECLARATIONS = [(Text(name, False),) for name in DECLARATIONS]
_MAX_FILLED_IN = 10_000
_CLOSERS = {"fi": "if", "done": "for while until", "esac": "case", "}": "{", ")": "("}


def parse(text: str, budget: Budget) -> Script:
    budget.spend(characters=len(text))
    return _Scanner(text, budget).script()


def _is_bulk(body: str) -> bool:
    """A heredoc that runs nothing, and has too many variables and escapes to fill in."""
    runs_commands = "$(" in body or "`" in body
    return not runs_commands and body.count("$") + body.count("\\") > _MAX_FILLED_IN


class _Outline:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.leaves: list[Leaf] = []
        self.open: list[int] = []
        """Where each compound command that is still open began."""
        self.complete = False
        """Whether the last piece ended a command."""

    def name(self, leaf: Leaf) -> str:
        if len(self.leaves) >= MAX_COMMANDS:
            raise LimitError(f"it has more than {MAX_COMMANDS:,} commands")
        self.leaves.append(leaf)
        return f"c{len(self.leaves) - 1}"

    def add(self, piece: str, complete: bool = False) -> None:
        self.pieces.append(piece)
        self.complete = complete

    def start(self, piece: str, complete: bool = False) -> None:
        if self.complete:
            raise ShellError("two commands have nothing between them")
        self.add(piece, complete)

    def begin(self, piece: str) -> None:
        if len(self.open) >= MAX_DEPTH:
            raise LimitError(f"it is nested more than {MAX_DEPTH} deep")
        self.open.append(len(self.pieces))
        self.start(piece)

    def separate(self) -> None:
        if self.complete:
            self.add(";")

    def end(self, closer: str, trailing: Leaf) -> None:
        if not self.open or self.pieces[self.open[-1]].split()[0] not in _CLOSERS[closer].split():
            raise ShellError(f"`{closer}` closes nothing")
        first = self.open.pop()
        self.separate()
        if trailing.redirections:
            # Without the braces, tree-sitter gives the redirection to the whole list.
            self.pieces[first] = "{ " + self.pieces[first]
            closer += f" > {self.name(trailing)} ; }}"
        self.add(closer, complete=True)


class _Scanner(TokenReader):
    def __init__(self, text: str, budget: Budget) -> None:
        super().__init__(text, budget)
        self._heredocs: list[tuple[Redirection, Token]] = []

    def script(self, nested: bool = False) -> Script:
        outline = _Outline()
        outer, self._heredocs = self._heredocs, []
        with self.budget:
            while True:
                self.budget.spend()
                self.take(_BLANK)
                character = self.text[self.at : self.at + 1]
                if not character or (nested and character == ")" and not outline.open):
                    break
                if character == "\n":
                    self._next_line(nested)
                    outline.separate()
                else:
                    self._piece(outline)
        if outline.open or (nested and not character):
            raise ShellError("a bracket or a block is never closed")
        self.at += len(character)
        self._heredocs = outer + self._heredocs
        return Script(structure(" ".join(outline.pieces)), outline.leaves)

    def _piece(self, outline: _Outline) -> None:
        if found := self.take(_OPERATOR):
            if found[0] in (";;", ";&", ";;&"):
                outline.add(";;")
                self._case_item(outline)
            elif not outline.complete:
                raise ShellError(f"`{found[0]}` follows no command")
            else:
                outline.add({"&": ";", "|&": "|"}.get(found[0], found[0]))
        elif calculation := self.arithmetic(self.at):
            self._test(outline, [(calculation,)])
        elif found := self.take(_KEYWORD):
            self._keyword(found[0], outline)
        elif found := self.take(_FUNCTION):
            name = Leaf([(Text(found[1] or found[2], True),)])
            outline.start(f"{outline.name(name)} ()")
        else:
            outline.start(outline.name(self._command()), complete=True)

    def _keyword(self, keyword: str, outline: _Outline) -> None:
        if keyword in _CLOSERS:
            outline.end(keyword, self._trailing())
        elif keyword in ("if", "while", "until", "{", "("):
            outline.begin(keyword)
        elif keyword in ("then", "elif", "else", "do"):
            if not outline.open:
                raise ShellError(f"`{keyword}` is outside its block")
            outline.separate()
            outline.add(keyword)
        elif keyword in ("for", "select"):
            outline.begin(f"for v in {outline.name(self._loop_header())}")
            outline.complete = True
        elif keyword == "case":
            subject = self._required_token()
            self.take(_BLANK_LINES)
            if not self.take(_IN):
                raise ShellError("`case` has no `in`")
            outline.begin(f"case {outline.name(Leaf([subject]))} in")
            self._case_item(outline)
        elif keyword == "[[":
            words = []
            while self.take(_BLANK_LINES) and not self.take(_TEST_END):
                self.budget.spend()
                if not self.take(_TEST_OPERATOR):
                    words.append(self._required_token())
            self._test(outline, words)

    def _test(self, outline: _Outline, words: list[Token]) -> None:
        leaf = self._trailing()
        leaf.words = [(Text("test", True),), *words]
        outline.start(outline.name(leaf), complete=True)

    def _loop_header(self) -> Leaf:
        """The variable, then its values."""
        self.take(_BLANK)
        if calculation := self.arithmetic(self.at):
            return Leaf([(Text("_", True),), (calculation,)])
        words = [self._required_token()]
        self.take(_BLANK_LINES)
        if not self.take(_IN):
            return Leaf([*words, self.body("$@")])
        while self.take(_BLANK) and (word := self.token()):
            words.append(word)
        return Leaf(words)

    def _case_item(self, outline: _Outline) -> None:
        while self.take(_BLANK) and self.text.startswith("\n", self.at):
            self.budget.spend()
            self._next_line(nested=False)
        if _ESAC.match(self.text, self.at):
            return
        self._skip("(")
        patterns = [self._required_token()]
        while self.take(_BLANK) and self._skip("|"):
            patterns.append(self._required_token())
        if not self._skip(")"):
            raise ShellError("a `case` pattern has no `)`")
        outline.add(f"{outline.name(Leaf(patterns))} )")

    def _command(self) -> Leaf:
        leaf = Leaf()
        while True:
            may_assign = not leaf.words or leaf.words[0] in _DECLARATIONS
            if not may_assign and (found := self.take(_PLAIN_WORDS)):
                words = found[0].split()
                self.budget.spend(len(words))
                leaf.words += [(Text(word, False),) for word in words]
            self.take(_BLANK)
            if found := self.take(_REDIRECTION):
                leaf.redirections.append(self._redirection(found))
            elif may_assign and (found := self.take(_ASSIGNMENT)):
                leaf.assignments.append(self._assignment(found))
            elif word := self.token():
                leaf.words.append(word)
            else:
                break
        if self.text.startswith("(", self.at):
            raise ShellError("a ( is out of place")
        return leaf

    def _assignment(self, found: re.Match[str]) -> Assignment:
        name, subscript, plus, parenthesis = found.groups()
        if not parenthesis:
            return Assignment(name, (self.token(),), bool(subscript), bool(plus or subscript))
        values = []
        while self.take(_BLANK_LINES) and not self._skip(")"):
            values.append(self._required_token())
        return Assignment(name, tuple(values), True, bool(plus))

    def _trailing(self) -> Leaf:
        leaf = Leaf()
        while self.take(_BLANK) and (found := self.take(_REDIRECTION)):
            leaf.redirections.append(self._redirection(found))
        return leaf

    def _redirection(self, found: re.Match[str]) -> Redirection:
        redirection = Redirection(found[1], found[2], self._required_token())
        if redirection.operator in ("<<", "<<-"):
            self._heredocs.append((redirection, redirection.target))
            redirection.target = ()
        return redirection

    def _next_line(self, nested: bool) -> None:
        """Step over a newline, and over the heredoc bodies that begin there."""
        for redirection, marker in self._heredocs:
            if not all(isinstance(part, Text) for part in marker):
                raise ShellError("a heredoc's marker has an expansion in it")
            parts = [part for part in marker if isinstance(part, Text)]
            name = re.escape("".join(part.text for part in parts))
            tabs = r"\t*+" if redirection.operator == "<<-" else ""
            closing = re.compile(rf"\n{tabs}{name}(?=\n|\Z{'|[)]' if nested else ''})")
            found = closing.search(self.text, self.at)
            body = self.text[self.at + 1 : found.start() + 1 if found else None]
            self.at = found.end() if found else len(self.text)
            if tabs:
                body = re.sub(r"(?m)^\t+", "", body)
            is_literal = any(part.quoted for part in parts) or _is_bulk(body)
            redirection.target = (Text(body, True),) if is_literal else self.body(body)
        self._heredocs.clear()
        self._skip("\n")

    def _required_token(self) -> Token:
        self.take(_BLANK)
        if word := self.token():
            return word
        raise ShellError("a word is missing")

    def _skip(self, character: str) -> bool:
        found = self.text.startswith(character, self.at)
        self.at += found
        return found
