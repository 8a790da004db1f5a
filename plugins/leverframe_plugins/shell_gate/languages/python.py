"""The calls in Python code, with their arguments worked out as far as they are constant."""

import ast
import posixpath
import warnings
from collections.abc import Callable

from leverframe.shell import SOMETHING, Budget

from .calls import MAX_VALUE, Call, Value

_TEMPORARY = ("mkdtemp", "mkstemp", "mktemp", "TemporaryDirectory", "NamedTemporaryFile")
_KEYWORDS = ("args", "path", "file", "mode", "src", "dst", "data", "json")
_PATH_METHODS = {
    "unlink", "read_text", "read_bytes", "write_text", "write_bytes", "open", "rename", "chmod",
}  # fmt: skip
_SAME_PATH = {
    "str", "text", "fspath", "abspath", "realpath", "normpath", "resolve", "absolute", "strip",
    "list", "sorted", "dict", "dumps", "items", "glob", "iglob",
}  # fmt: skip


def calls(code: str, variable: Callable[[str], str]) -> list[Call]:
    """`variable` gives the value of an environment variable."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
    except (SyntaxError, ValueError):
        return []
    except MemoryError:
        raise RecursionError from None
    reader = _Reader(variable)
    reader.visit(tree)
    return reader.calls


class _Reader(ast.NodeVisitor):
    def __init__(self, variable: Callable[[str], str]) -> None:
        self.calls: list[Call] = []
        self._variable = variable
        self._values: dict[str, Value] = {}
        self._imported: dict[str, str] = {}
        self._budget = Budget()

    def visit(self, node: ast.AST) -> None:
        match node:
            case ast.Import(names) | ast.ImportFrom(_, names):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                self._imported |= {each.asname or each.name: prefix + each.name for each in names}
            case (
                ast.Assign([target], value)
                | ast.AnnAssign(target, _, ast.expr() as value)
                | ast.withitem(value, ast.expr() as target)
            ):
                self.visit(value)
                self._bind(target, self._value(value))
            case ast.For(target, source, body):
                self._repeat(target, source, list(body))
            case ast.ListComp(body, [ast.comprehension(target, source)]):
                self._repeat(target, source, [body])
            case ast.Call():
                self.generic_visit(node)
                self._note(node)
            case _:
                self.generic_visit(node)

    def _bind(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self._values[name] = value
            case ast.Tuple(parts):
                is_paired = isinstance(value, list) and len(value) == len(parts)
                # Of a pair from `mkstemp` or `items`, the second is the one that matters.
                values = value if is_paired else [*[SOMETHING] * (len(parts) - 1), value]
                for part, each in zip(parts, values, strict=False):
                    self._bind(part, each)

    def _repeat(self, target: ast.expr, source: ast.expr, body: list[ast.AST]) -> None:
        self.visit(source)
        values = SOMETHING if self._name(source) == "os.environ" else self._value(source)
        for value in values if isinstance(values, list) else [values]:
            self._bind(target, value)
            for statement in body:
                self._budget.spend(sum(1 for _ in ast.walk(statement)))
                self.visit(statement)

    def _note(self, node: ast.Call) -> None:
        name = self._name(node.func)
        given = [*node.args, *(each.value for each in node.keywords if each.arg in _KEYWORDS)]
        arguments = list(map(self._value, given))
        owner, _, method = name.rpartition(".")
        is_module = owner in ("os", "io", *self._imported.values())
        if isinstance(node.func, ast.Attribute) and method in _PATH_METHODS and not is_module:
            name = f"Path.{method}"
            arguments.insert(0, self._value(node.func.value))
        if method == "dotenv_values" and not arguments:
            arguments = [".env"]
        folders = [self._text(each.value) for each in node.keywords if each.arg == "cwd"]
        self.calls.append(Call(name, arguments, *folders[:1]))

    def _name(self, node: ast.expr) -> str:
        match node:
            case ast.Name(name):
                return self._imported.get(name, name)
            case ast.Attribute(owner, name):
                return f"{self._name(owner)}.{name}"
            case ast.Call(ast.Name("__import__"), [ast.Constant(str(module))]):
                return module
        return "?"

    def _text(self, node: ast.expr) -> str:
        value = self._value(node)
        return value if isinstance(value, str) else SOMETHING

    def _value(self, node: ast.expr) -> Value:
        self._budget.spend(1)
        value = self._evaluate(node)
        self._budget.spend(characters=len(value))
        return value if len(value) <= MAX_VALUE else SOMETHING

    def _evaluate(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(str(text)):
                return text
            case ast.Name(name) if name in self._values:
                return self._values[name]
            case ast.List(items) | ast.Tuple(items):
                return list(map(self._text, items))
            case ast.JoinedStr(parts):
                return "".join(map(self._text, parts))
            case ast.FormattedValue(inner):
                return self._text(inner)
            case ast.BoolOp(ast.Or(), [first, *_]):
                return self._value(first)
            case ast.DictComp(ast.Name(), ast.Name(), [ast.comprehension(_, source)]):
                return self._value(source)
            case ast.BinOp(left, ast.Add(), right):
                return self._text(left) + self._text(right)
            case ast.BinOp(left, ast.Div(), right):
                return posixpath.join(self._text(left), self._text(right))
            case ast.Attribute(owner, "name") if self._text(owner).startswith("/tmp/tmp."):
                return self._text(owner)
            case ast.Attribute(owner, "parent"):
                return f"{self._text(owner)}/.."
            case ast.Subscript(owner, key) if self._name(owner) == "os.environ":
                return self._variable(self._text(key))
            case ast.Attribute() | ast.Name() if self._name(node) == "os.environ":
                return self._variable("")
            case ast.Call():
                return self._result(node)
        return SOMETHING

    def _result(self, node: ast.Call) -> Value:
        name = self._name(node.func)
        owner, _, method = name.rpartition(".")
        is_module = owner.partition(".")[0] in ("", "os", "glob", "pathlib", "json", "sqlalchemy")
        operands = list(node.args)
        if isinstance(node.func, ast.Attribute) and not is_module:
            operands.insert(0, node.func.value)
        if method in _TEMPORARY:
            return f"/tmp/tmp.{node.lineno}"
        if method in ("home", "cwd", "getcwd"):
            return self._variable("HOME") if method == "home" else "."
        if owner == "os.environ" and method in ("items", "values", "copy"):
            return self._variable("")
        if method == "listdir":
            return "*"
        if not operands:
            return "." if method == "Path" else SOMETHING
        if name in ("os.getenv", "os.environ.get"):
            return self._variable(self._text(operands[0]))
        if method in ("list", "sorted") and self._name(operands[0]) == "os.environ":
            return SOMETHING
        if method in _SAME_PATH and len(operands) == 1:
            return self._value(operands[0])
        first, *rest = map(self._text, operands)
        if method == "expanduser":
            return self._variable("HOME") + first[1:] if first.startswith("~") else first
        if method in ("Path", "joinpath", "glob") or name == "os.path.join":
            return posixpath.join(first, *rest)
        if method == "split" and not rest:
            return first.split()
        endings = {"rglob": f"/**/{''.join(rest)}", "iterdir": "/*"}
        return first + endings[method] if method in endings else SOMETHING
