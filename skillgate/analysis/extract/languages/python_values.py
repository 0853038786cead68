"""Following Python's simple constants: names, aliases, f-strings, joins and defaults."""

import ast
import re
from dataclasses import dataclass, field, replace

from skillgate.analysis.extract.cursor import UNKNOWN
from skillgate.analysis.extract.knowledge import groups
from skillgate.analysis.extract.languages import values
from skillgate.analysis.extract.languages.values import Value, Variables, text
from skillgate.core.regex import regex

Function = ast.FunctionDef | ast.AsyncFunctionDef

# Inside a function, its nth parameter evaluates to the nth of these, until a caller fills it in.
# They are lone surrogates, which decoded text never holds.
_MARKS = "".join(map(chr, range(0xD800, 0xD840)))
_MARK = regex(f"[{_MARKS}]")
_FORMAT_FIELD = regex(r"\{[^{}]*\}|%(?:\(\w+\))?[sdr]")
_SAME_VALUE = regex(
    r"str|list|os\.fspath|os\.path\.(?:expanduser|expandvars|abspath|realpath|normpath)"
    r"|shutil\.which|shlex\.quote|urllib\.parse\.urljoin"
)
_SAME_VALUE_METHODS = frozenset(
    {"expanduser", "resolve", "absolute", "strip", "rstrip", "as_posix"}
)
_JOINS = frozenset({"os.path.join", "pathlib.Path", "pathlib.PurePath", "Path"})
_CLIENTS = regex(r"(requests|httpx|aiohttp)\.\w*(?:[Ss]ession|Client)")
_FIXED: dict[str, Value] = {
    "pathlib.Path.home": "~",
    "Path.home": "~",
    "tempfile.gettempdir": "/tmp",
    "tempfile.mkdtemp": values.SCRATCH,
    "tempfile.TemporaryDirectory": values.SCRATCH,
    "urllib.request.Request": values.SCRATCH,  # noted where it is made, not where it is opened
}


def dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def parameters(function: Function) -> dict[str, str]:
    """List the marks that stand for a function's parameters, in the order of a call."""
    declared = function.args
    listed = [*declared.posonlyargs, *declared.args, declared.vararg, *declared.kwonlyargs]
    names = [item.arg for item in listed if item and item.arg not in ("self", "cls")]
    return dict(zip(names, _MARKS, strict=False))


def has_parameter(value: Value) -> bool:
    return any(map(_MARK.search, values.as_words(value)))


def fill(value: Value, given: dict[str, Value]) -> Value:
    """Replace each parameter's mark in a value with what a caller gave for it."""
    if isinstance(value, list):
        return values.flatten(fill(word, given) for word in value)
    if value in given:
        return given[value]
    parts = re.split(f"({_MARK.pattern})", value)
    return values.join(given.get(part, UNKNOWN) if _MARK.match(part) else part for part in parts)


@dataclass
class Scope:
    """What is known of the names in a module or a function."""

    variables: Variables = field(default_factory=Variables)
    attributes: Variables | None = None  # set in one method and used in another
    aliases: dict[str, str] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    function: Function | None = None
    inlining: bool = False

    def enter(self, function: Function) -> "Scope":
        top = self.attributes or self.variables
        inner = Variables(self.variables)
        for name, mark in parameters(function).items():
            inner.assign(name, [mark])
        return replace(self, variables=inner, attributes=top, function=function)

    def arguments(self, function: Function, call: ast.Call | None) -> dict[str, Value]:
        """Evaluate a call's arguments in this scope, each under the mark of its parameter."""
        marks, declared = parameters(function), function.args
        defaults = zip(declared.args[::-1], declared.defaults[::-1], strict=False)
        named = {item.arg: fill(self.value(default), {}) or UNKNOWN for item, default in defaults}
        if call:
            given = [self.value(argument) for argument in call.args]
            named |= zip(marks, given, strict=False)
            if declared.vararg and declared.vararg.arg in marks:
                start = list(marks).index(declared.vararg.arg)
                named[declared.vararg.arg] = values.flatten(given[start:])
            named |= {word.arg: self.value(word.value) for word in call.keywords if word.arg}
        return {mark: named[name] for name, mark in marks.items() if name in named}

    def learn(self, node: ast.AST) -> None:
        match node:
            case ast.Import(names):
                self.aliases |= {alias.asname: alias.name for alias in names if alias.asname}
            case ast.ImportFrom(module, [ast.alias("*")]):
                known = (name.rpartition(".") for name in groups("calls.python"))
                self.aliases |= {name: f"{top}.{name}" for top, _, name in known if top == module}
            case ast.ImportFrom(module, names):
                self.aliases |= {a.asname or a.name: f"{module}.{a.name}" for a in names}
            case ast.Assign(targets, value):
                for target in targets:
                    self._assign(target, value)
            case ast.AnnAssign(target, _, ast.expr() as value) | ast.NamedExpr(target, value):
                self._assign(target, value)
            case ast.withitem(value, ast.expr() as target):
                self._assign(target, value)
            case ast.AugAssign(target, ast.Add(), value):
                self._extend(target, value, as_item=False)
            case ast.Expr(ast.Call(ast.Attribute(target, "append" | "extend"), [value])):
                self._extend(target, value, as_item=True)
            case ast.For(target, items) | ast.comprehension(target, items):
                self.variables.assign(dotted(target), self._items(items))

    def _items(self, node: ast.expr) -> list[Value]:
        """List the values that a loop over the expression would take in turn."""
        if isinstance(node, ast.List | ast.Tuple):
            return [self.value(item) for item in node.elts[:200]]
        name = f"{dotted(node)}[]"
        return [self.variables.get(name) or UNKNOWN for _ in self.variables.turns()]

    def _assign(self, target: ast.expr, node: ast.expr) -> None:
        if not (name := dotted(target)):
            return
        if isinstance(node, ast.Call) and _CLIENTS.fullmatch(self.name(node.func)):
            self.aliases[name] = "requests"  # Their sessions have the same methods.
        elif (origin := self.name(node)) in groups("calls.python") or origin == "os.environ":
            self.aliases[name] = origin
        self.variables.assign(f"{name}[]", self._items(node))
        found = [self.value(node) for _ in self.variables.turns()]
        if "." in name and self.attributes and self.function:
            defaults = self.arguments(self.function, None)
            self.attributes.assign(name, [fill(value, defaults) for value in found])
        else:
            margin = self.function.body[0].col_offset if self.function else 0
            self.variables.assign(name, found, conditional=target.col_offset > margin)

    def _extend(self, target: ast.expr, node: ast.expr, *, as_item: bool) -> None:
        if name := dotted(target):
            pairs = [(self.value(target), self.value(node)) for _ in self.variables.turns()]
            grown = (values.flatten(pair) if as_item else values.add(*pair) for pair in pairs)
            self.variables.assign(name, grown)

    def name(self, node: ast.expr) -> str:
        """Return the dotted name of an expression, with import aliases resolved."""
        match node:
            case ast.Name(word):
                return self.aliases.get(word, word)
            case ast.Attribute(owner, attribute):
                return self.aliases.get(dotted(node)) or f"{self.name(owner)}.{attribute}"
            case ast.Call(ast.Name("__import__"), [ast.Constant(str(module)), *_]):
                return module
            case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(attribute))]):
                return f"{self.name(owner)}.{attribute}"
        return ""

    def value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(literal):
                return literal if isinstance(literal, str) else "" if literal is None else UNKNOWN
            case ast.Name() | ast.Attribute():
                return self._named(dotted(node))
            case ast.JoinedStr(parts):
                return values.join(map(self.value, parts))
            case ast.FormattedValue(inner) | ast.Starred(inner):
                return self.value(inner)
            case ast.List(items) | ast.Tuple(items):
                return values.flatten(map(self.value, items[:200]))
            case ast.BinOp(left, operator, right):
                return _operation(self.value(left), operator, self.value(right))
            case ast.BoolOp(_, options):
                return self._first_known(options)
            case ast.IfExp(_, chosen, otherwise):
                return self.variables.either([self.value(otherwise), self.value(chosen)]) or UNKNOWN
            case ast.Subscript(mapping, key) if self.name(mapping) == "os.environ":
                return values.environment(self.value(key))
        return self._result(node) if isinstance(node, ast.Call) else UNKNOWN

    def _named(self, name: str) -> Value:
        if name == "sys.executable":
            return name
        return self.variables.get(name) or self.variables.get(name.removeprefix("self.")) or UNKNOWN

    def _first_known(self, options: list[ast.expr]) -> Value:
        known = [value for value in map(self.value, options) if value not in ("", UNKNOWN)]
        return min(known, key=has_parameter, default=UNKNOWN)

    def _result(self, call: ast.Call) -> Value:
        name = self.name(call.func)
        if name in _FIXED:
            return _FIXED[name]
        if name in _JOINS:
            return values.join_path([self.value(argument) for argument in call.args])
        if call.args and name in ("os.getenv", "os.environ.get"):
            return values.environment(*map(self.value, call.args[:2]))
        if call.args and _SAME_VALUE.fullmatch(name):
            return self.value(call.args[0])
        if call.args and name == "shlex.split":
            return values.flatten(text(self.value(call.args[0])).split())
        if (function := self.functions.get(name)) and not self.inlining:
            last = function.body[-1]
            if isinstance(last, ast.Return) and last.value:
                outside = replace(self, variables=self.attributes or self.variables, inlining=True)
                return fill(
                    outside.enter(function).value(last.value), self.arguments(function, call)
                )
        return (
            self._method(call.func, call.args) if isinstance(call.func, ast.Attribute) else UNKNOWN
        )

    def _method(self, method: ast.Attribute, arguments: list[ast.expr]) -> Value:
        if method.attr in _SAME_VALUE_METHODS:
            return self.value(method.value)
        if method.attr == "joinpath":
            return values.join_path([self.value(part) for part in (method.value, *arguments)])
        if method.attr == "format":
            return _FORMAT_FIELD.sub(UNKNOWN, text(self.value(method.value)))
        if method.attr == "split" and not arguments:
            return values.flatten(text(self.value(method.value)).split())
        if method.attr == "join" and arguments:
            return values.join(
                values.as_words(self.value(arguments[0])), text(self.value(method.value))
            )
        return UNKNOWN


def _operation(left: Value, operator: ast.operator, right: Value) -> Value:
    if isinstance(operator, ast.Add):
        return values.add(left, right)
    if isinstance(operator, ast.Div):
        return values.join_path([left, right])
    return _FORMAT_FIELD.sub(UNKNOWN, text(left)) if isinstance(operator, ast.Mod) else UNKNOWN
