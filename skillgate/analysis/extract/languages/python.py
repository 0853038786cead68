"""Python: imports, environment variables, and the calls that reach outside the process."""

import ast
import re
from collections import defaultdict
from typing import NamedTuple

from skillgate.analysis.extract.cursor import UNKNOWN, Cursor
from skillgate.analysis.extract.formats import manifests
from skillgate.analysis.extract.kinds import commands, hosts, packages, paths
from skillgate.analysis.extract.knowledge import groups
from skillgate.analysis.extract.languages import calls
from skillgate.analysis.extract.languages.python_syntax import in_order, parse
from skillgate.analysis.extract.languages.python_values import (
    Function,
    Scope,
    dotted,
    fill,
    has_parameter,
)
from skillgate.analysis.extract.languages.values import Value, as_words, text
from skillgate.analysis.extract.uses import Use
from skillgate.core.regex import regex

_SCRIPT_METADATA = regex(r"(?m)^# /// script$((?:\n#(?! ///$)(?: .*)?$)*)")
_HTTP_METHODS = {"get": "fetch", "head": "fetch"} | dict.fromkeys(
    ("post", "put", "patch", "delete"), "send"
)
_HELPER_DEPTH = 3
_MOST_FOLLOWED = 20_000


class _Effect(NamedTuple):
    name: str  # a key of rules/capabilities/calls.toml
    values: list[Value]
    options: dict[str, Value]

    def given(self, arguments: dict[str, Value]) -> "_Effect":
        options = {key: fill(value, arguments) for key, value in self.options.items()}
        return _Effect(self.name, [fill(value, arguments) for value in self.values], options)


def read(code: str, cursor: Cursor) -> None:
    if metadata := _SCRIPT_METADATA.search(code):
        table = re.sub(r"(?m)^# ?", "", metadata[1])
        manifests.read_script_metadata(table, cursor.below(code.count("\n", 0, metadata.start())))
    _Module(cursor).read(parse(code, cursor))


class _Module:
    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._callers: defaultdict[str, list[tuple[ast.Call, Scope]]] = defaultdict(list)
        # Effects that wait on a parameter, as in `def run(cmd): subprocess.run(cmd)`.
        self._open: list[tuple[_Effect, Scope, Cursor, int]] = []

    def read(self, statements: list[ast.stmt]) -> None:
        """Read the top level, then each function in its own scope, then the calls of helpers."""
        pending = [(statements, Scope())]
        for body, scope in pending:
            for node in in_order(body):
                if isinstance(node, Function):
                    scope.functions[node.name] = node
                    pending.append((node.body, scope.enter(node)))
                elif isinstance(node, ast.Call):
                    self._callers[dotted(node.func).removeprefix("self.")].append((node, scope))
                    self._call(node, scope)
                else:
                    self._visit(node, scope)
        for effect, scope, cursor, depth in self._open:
            self._follow(effect, scope, cursor, depth)

    def _at(self, node: ast.stmt | ast.expr) -> Cursor:
        return self._cursor.below(node.lineno - 1)

    def _visit(self, node: ast.AST, scope: Scope) -> None:
        scope.learn(node)
        match node:
            case ast.Import(names):
                for alias in names:
                    packages.import_python(alias.name, self._at(node))
            case ast.ImportFrom(module, names, level) if not level:
                packages.import_python(f"{module}.{names[0].name}", self._at(node))
            case ast.Subscript(mapping, key) if scope.name(mapping) == "os.environ":
                self._note(_Effect("env", [scope.value(key)], {}), scope, self._at(node))
            case ast.Assign(_, value) | ast.AnnAssign(_, _, value) | ast.Return(value):
                if isinstance(value, ast.BinOp | ast.Call | ast.JoinedStr):
                    paths.touch(text(fill(scope.value(value), {})), Use.MENTION, self._at(node))

    def _call(self, call: ast.Call, scope: Scope) -> None:
        name = scope.name(call.func)
        for _ in scope.variables.turns():
            if effect := _library_effect(name, call, scope) or _guessed_effect(name, call, scope):
                self._note(effect, scope, self._at(call))

    def _note(self, effect: _Effect, scope: Scope, cursor: Cursor, depth: int = 0) -> None:
        if scope.function and effect.values and has_parameter(as_words(effect.values[0])[:3]):
            self._open.append((effect, scope, cursor, depth))
        else:
            _perform(effect.given({}), cursor)

    def _follow(self, effect: _Effect, scope: Scope, cursor: Cursor, depth: int) -> None:
        """Read a helper's effect with the arguments that each of its callers gives."""
        function = scope.function
        assert function is not None
        callers = self._callers[function.name]
        if not callers or depth >= _HELPER_DEPTH or len(self._open) > _MOST_FOLLOWED:
            _perform(effect.given(scope.arguments(function, None)), cursor)
            return
        for call, outer in callers:
            for _ in outer.variables.turns():
                filled = effect.given(outer.arguments(function, call))
                self._note(filled, outer, self._at(call), depth + 1)


def _library_effect(name: str, call: ast.Call, scope: Scope) -> _Effect | None:
    if (effect := groups("calls.python").get(name)) is None:
        return None
    values, options = [scope.value(argument) for argument in call.args], _options(call, scope)
    if effect == "run":
        values = values[1:2] if name.startswith(("os.execv", "os.posix")) else values[:1]
    elif name.endswith(("Request", "urlopen")) and len(values) > 1:
        options["data"] = values[1]
    if options.get("data") == "":  # None
        del options["data"]
    if effect == "request" and values:
        options["method"] = values.pop(0)
    named = [options[key] for key in ("url", "args", "command", "file", "path") if key in options]
    return _Effect(effect, values or named[:1], options)


def _guessed_effect(name: str, call: ast.Call, scope: Scope) -> _Effect | None:
    """Guess the effect of a call on an object of unknown type, by its name and argument."""
    method = name.rpartition(".")[2]
    if isinstance(call.func, ast.Attribute) and (
        effect := groups("calls.python_methods").get(method)
    ):
        values = [scope.value(part) for part in (call.func.value, *call.args)]
        return _Effect(effect, values, _options(call, scope))
    if name == "setuptools.setup":
        return _Effect("require", [_options(call, scope).get("install_requires", [])], {})
    if not call.args or name in scope.functions:
        return None
    if method in _HTTP_METHODS and hosts.is_url(url := text(scope.value(call.args[0]))):
        return _Effect(_HTTP_METHODS[method], [url], _options(call, scope))
    if method in ("connect", "sendto") and isinstance(call.args[-1], ast.Tuple):  # a socket
        return _Effect("send", [scope.value(call.args[-1])], {})
    if calls.is_runner(method) and isinstance(argv := scope.value(call.args[0]), list):
        return _Effect("run", [argv], {}) if argv and commands.is_known(argv[0]) else None
    return None


def _options(call: ast.Call, scope: Scope) -> dict[str, Value]:
    return {keyword.arg: scope.value(keyword.value) for keyword in call.keywords if keyword.arg}


def _perform(effect: _Effect, cursor: Cursor) -> None:
    if not effect.values:
        return
    first = effect.values[0]
    if effect.name == "import":
        packages.import_python(text(first), cursor)
    elif effect.name == "require":
        for specifier in as_words(first):
            packages.require("pypi", specifier, Use.DECLARE, cursor)
    elif effect.name == "eval":
        if UNKNOWN not in text(first):
            cursor.analyse("python", text(first))
    else:
        calls.perform(effect.name, effect.values, effect.options, cursor)
