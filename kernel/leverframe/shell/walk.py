"""Following a script's structure: lists, pipes, loops, branches, functions and redirections."""

from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase

from leverframe.shell.commands import Command, Machine
from leverframe.shell.expansion import Expander
from leverframe.shell.programs import Programs, Streams
from leverframe.shell.scanner import parse
from leverframe.shell.scope import Scope
from leverframe.shell.syntax import (
    DECLARATIONS,
    Assignment,
    Budget,
    Leaf,
    Node,
    Script,
    Substitution,
)
from leverframe.shell.words import SOMETHING, Word, absolute, join

_TO_CALLER = ("/dev/stdout", "/dev/stderr", "/dev/tty")
_MAX_MATCHED = 1024


class Shell:
    """Follows texts that belong to one call; they share its limits and the files it writes.

    `read` gives the text of a script on disk, or None to leave it unread. `project` is what
    `git rev-parse --show-toplevel` prints, and `variables` is what is known of the environment.
    """

    def __init__(
        self,
        *,
        home: str,
        project: str = "",
        variables: Mapping[str, str] | None = None,
        read: Callable[[str], str | None] = lambda path: None,
    ) -> None:
        known = {"HOME": home, "USER": home.rpartition("/")[2], **(variables or {})}
        self._variables = {name: Word(value) for name, value in known.items()}
        self._budget = Budget()
        self._expander = Expander(self._budget, self._substitute)
        self._programs = Programs(self._budget, self._text, read, project)
        self._calling: list[Script] = []

    def commands(self, text: str, cwd: str, machine: Machine | None = None) -> list[Command]:
        """Every command that may run, in order. Raises `ShellError` for text it cannot follow."""
        start = len(self._programs.found)
        variables = {} if machine else self._variables
        self._text(text, Scope(cwd, variables, machine=machine), Streams(None, shown=True))
        return self._programs.found[start:]

    def content(self, path: str) -> Word:
        """What the call writes to the file, or else what `read` finds there."""
        return self._programs.content(path, from_disk=True)

    def saved_in(self, command: Command) -> str:
        """The file on disk that an interpreter's code was read from, if it was."""
        path = absolute(command.script, command.cwd) if command.script is not None else ""
        return "" if self._programs.wrote(path) else path

    def _text(self, text: str, scope: Scope, streams: Streams) -> Word:
        script = parse(text, self._budget)
        return self._node(script.root, script.leaves, scope, streams)

    def _substitute(self, part: Substitution, scope: Scope) -> Word:
        root, leaves = part.script
        output = self._node(root, leaves, scope.fork(), Streams(None, shown=False))
        if part.as_file:
            return self._programs.as_file(output)
        return output.with_text(output.rstrip("\n"))

    def _node(self, node: Node, leaves: list[Leaf], scope: Scope, streams: Streams) -> Word:
        self._budget.spend()
        if node.kind == "command":
            return self._simple(leaves[node.leaf], scope, streams)
        with self._budget:
            outputs = self._compound(node, leaves, scope, streams)
        self._budget.spend(characters=sum(map(len, outputs)) if len(outputs) > 1 else 0)
        return join(outputs)

    def _compound(
        self, node: Node, leaves: list[Leaf], scope: Scope, streams: Streams
    ) -> list[Word]:
        def run(children: tuple[Node, ...], scope: Scope, streams: Streams) -> list[Word]:
            return [self._node(child, leaves, scope, streams) for child in children]

        outputs: list[Word] = []
        match node.kind:
            case "sequence":
                return run(node.children, scope, streams)
            case "subshell":
                return run(node.children, scope.fork(), streams)
            case "chain":
                last_or = max(
                    (at for at, child in enumerate(node.children[:-1]) if not child.checked),
                    default=-1,
                )
                for at, child in enumerate(node.children):
                    before, first = scope.cwd, len(self._programs.found)
                    outputs += run((child,), scope, streams)
                    if child.checked and at > last_or and child.kind == "command":
                        for command in self._programs.found[first:]:
                            command.checked = True
                    if scope.cwd != before and child is not node.children[-1]:
                        scope.cwd_if_cd_failed = ""
            case "pipeline":
                stdin = streams.stdin
                for child in node.children:
                    shown = streams.shown and child is node.children[-1]
                    outputs = run((child,), scope.fork(), Streams(stdin, shown))
                    stdin = outputs[0]
            case "branch":
                variables = scope.variables
                outputs = run(node.children, scope, streams)
                scope.blur(variables)
            case "for":
                name, *values = self._expander.fields(leaves[node.leaf].words, scope) or [Word()]
                for value in values:
                    scope.set(name, value)
                    outputs += run(node.children, scope, streams)
            case "while":
                stdin = streams.stdin
                for line in stdin.splitlines() if stdin else [None]:
                    each = stdin.with_text(line) if stdin and line is not None else None
                    outputs += run(node.children, scope, Streams(each, streams.shown))
            case "case":
                subject = self._expander.single(leaves[node.leaf].words[0], scope)
                for item in node.children:
                    if self._may_match(subject, leaves[item.leaf], scope):
                        outputs += run((item,), scope, streams)
            case "function":
                name = self._expander.single(leaves[node.leaf].words[0], scope)
                scope.functions = {**scope.functions, name: Script(node.children[0], leaves)}
            case "redirected":
                return [
                    self._redirected(
                        leaves[node.leaf],
                        scope,
                        streams,
                        lambda inner: join(run(node.children, scope, inner)),
                    )
                ]
        return outputs

    def _may_match(self, subject: Word, item: Leaf, scope: Scope) -> bool:
        patterns = [self._expander.single(word, scope) for word in item.words]
        if subject.glob or not subject.known or len(subject) > _MAX_MATCHED:
            return True
        return any(
            not each.known or len(each) > _MAX_MATCHED or fnmatchcase(subject, each)
            for each in patterns
        )

    def _simple(self, leaf: Leaf, scope: Scope, streams: Streams) -> Word:
        argv = self._expander.fields(leaf.words, scope)
        inner = scope
        if leaf.assignments:
            lasting = not argv or argv[0] in DECLARATIONS
            if lasting:
                argv += [Word(f"{assignment.name}=") for assignment in leaf.assignments if argv]
            elif argv[0] != "read":
                inner = scope.fork()
            for assignment in leaf.assignments:
                self._assign(assignment, inner)
        if not leaf.redirections:
            return self._call(argv, inner, streams)
        if not argv and leaf.redirections[0].operator == "<":
            argv = [Word("cat")]
        return self._redirected(leaf, scope, streams, lambda now: self._call(argv, inner, now))

    def _assign(self, assignment: Assignment, scope: Scope) -> None:
        name, tokens, is_array, appends = assignment
        self._budget.spend(1 + len(scope.variables) // 64)
        if is_array:
            values = self._expander.fields([token for token in tokens if token], scope)
            scope.set_array(name, (scope.arrays.get(name, []) if appends else []) + values)
        else:
            value = self._expander.single(tokens[0], scope)
            self._budget.spend(characters=len(scope.get(name)) if appends else 0)
            scope.set(name, join([scope.get(name), value]) if appends else value)

    def _call(self, argv: list[Word], scope: Scope, streams: Streams) -> Word:
        if not argv:
            return Word()
        name = argv[0]
        if alias := scope.arrays.get(f"alias {name}"):
            # It is expanded only if `expand_aliases` is set, so both forms may run.
            self._programs.run([*alias, *argv[1:]], scope, streams)
        function = scope.functions.get(name)
        if function is None or any(function is each for each in self._calling):
            return self._programs.run(argv, scope, streams)
        root, leaves = function
        outer = scope.arrays.get("@", [Word(SOMETHING)])
        scope.set_array("@", argv[1:])
        self._calling.append(function)
        via, scope.via = scope.via, (*scope.via, f"{name}()")
        try:
            return self._node(root, leaves, scope, streams)
        finally:
            self._calling.pop()
            scope.via = via
            scope.set_array("@", outer)

    def _redirected(
        self, leaf: Leaf, scope: Scope, streams: Streams, body: Callable[[Streams], Word]
    ) -> Word:
        stdin, shown = streams
        files: list[tuple[Word, Word, bool]] = []
        for redirection in leaf.redirections:
            operator, descriptor = redirection.operator, redirection.descriptor
            target = self._expander.single(redirection.target, scope)
            if operator.startswith("<<"):
                stdin = target
            elif operator == "<":
                stdin = self._programs.run([Word("<"), target], scope, Streams(None, shown=False))
            elif target in _TO_CALLER or (
                operator[-1] == "&" and target.strip("0123456789-") == ""
            ):
                shown = shown or (descriptor in ("", "1") and operator != "<&")
            elif operator != "<&":
                takes_output = descriptor in ("", "1")
                shown = shown and not takes_output
                name = ">>" if operator.endswith((">>", "<>")) else ">"
                files.append((Word(name), target, takes_output))
        inner = scope.fork()
        output = body(Streams(stdin, shown))
        for operator, target, takes_output in files:
            written = output if takes_output else Word(SOMETHING)
            self._programs.run([operator, target], inner, Streams(written, shown=False))
        return Word() if any(takes_output for *_, takes_output in files) else output
