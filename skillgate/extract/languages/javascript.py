"""JavaScript and TypeScript, by tree-sitter."""

import re

from tree_sitter import Node

from skillgate import limits
from skillgate.extract.cursor import UNKNOWN, Cursor
from skillgate.extract.kinds import commands, credentials, packages, paths
from skillgate.extract.knowledge import groups
from skillgate.extract.languages import calls, values
from skillgate.extract.languages.grammar import Source
from skillgate.extract.languages.values import Value, Variables, text
from skillgate.extract.uses import Use
from skillgate.regex import regex

_ESCAPE = regex(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|(.))", re.DOTALL)
_MODULE_VARIANT = regex(
    r"^(?:node:|globalThis\.|window\.)|[/.]promises\b|(?<=^fs)-extra|\.default\b"
)
# The last three are how Cloudflare Workers, Durable Objects and Hono are given their secrets.
_ENVIRONMENTS = ("process.env", "import.meta.env", "Bun.env", "env", "this.env", "c.env")
_TRANSPARENT = (
    "await_expression",
    "parenthesized_expression",
    "as_expression",
    "non_null_expression",
    "spread_element",
    "template_substitution",
)
_NAMES = (
    "identifier",
    "shorthand_property_identifier",
    "member_expression",
    "subscript_expression",
)
_FIXED = {"os.homedir": "~", "os.tmpdir": "/tmp", "fs.mkdtempSync": values.SCRATCH}


def read(code: str, cursor: Cursor) -> None:
    read_source(Source("javascript", code, cursor), "JavaScript", cursor)


def read_source(source: Source, language: str, cursor: Cursor) -> None:
    if source.root.has_error:
        cursor.unparsed(language)
    _Program(source).read()


class _Program:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._variables = Variables()
        self._aliases: dict[str, str] = {}

    def read(self) -> None:
        nodes = [node for node in self._source.walk() if node.type in _VISITORS]
        # Functions use constants that are declared further down.
        for node in nodes:
            if node.type in ("import_statement", "variable_declarator"):
                _VISITORS[node.type](self, node)
        for node in nodes:
            _VISITORS[node.type](self, node)

    def _field(self, node: Node, name: str) -> str:
        return self._source.text(node.child_by_field_name(name))

    def _import(self, node: Node) -> None:
        if (source := node.child_by_field_name("source")) is None:
            return
        module = text(self._value(source))
        packages.import_node(module, self._source.cursor(node))
        clauses = [child for child in node.named_children if child.type == "import_clause"]
        for part in (part for clause in clauses for part in clause.named_children):
            if part.type != "named_imports":
                self._aliases[self._source.text(part).split()[-1]] = module
                continue
            for item in part.named_children:
                name = self._field(item, "name")
                self._aliases[self._field(item, "alias") or name] = f"{module}.{name}"

    def _declaration(self, node: Node) -> None:
        target = node.child_by_field_name("name") or node.child_by_field_name("left")
        value = node.child_by_field_name("value") or node.child_by_field_name("right")
        if target is None or value is None:
            return
        origin = self._name(value)
        if target.type == "object_pattern":
            for item in target.named_children:
                key = (
                    self._field(item, "key") or self._field(item, "left") or self._source.text(item)
                )
                self._aliases[self._field(item, "value") or key] = f"{origin}.{key}"
                if origin in _ENVIRONMENTS:
                    credentials.read(key, self._source.cursor(item))
            return
        name = self._source.text(target)
        if origin and (value.type != "identifier" or origin in groups("calls.javascript")):
            self._aliases[name] = origin
        found = [self._value(value) for _ in self._variables.turns()]
        self._variables.assign(name, found, conditional=node.type == "assignment_expression")
        if value.type in ("call_expression", "template_string", "binary_expression"):
            paths.touch(text(found[0]), Use.MENTION, self._source.cursor(node))

    def _loop(self, node: Node) -> None:
        items = self._value(node.child_by_field_name("right"))
        self._variables.assign(self._field(node, "left"), items if isinstance(items, list) else [])

    def _member(self, node: Node) -> None:
        if variable := self._variable(node):
            credentials.read(variable, self._source.cursor(node))

    def _variable(self, node: Node) -> str:
        owner = node.child_by_field_name("object")
        if (
            owner is None
            or owner.end_byte - owner.start_byte > 40
            or self._name(owner) not in _ENVIRONMENTS
        ):
            return ""
        index = node.child_by_field_name("index")
        return text(self._value(index)) if index else self._field(node, "property")

    def _call(self, node: Node) -> None:
        name, arguments = self._callee(node)
        cursor, effect = self._source.cursor(node), groups("calls.javascript").get(name)
        given = node.child_by_field_name("arguments")
        if given and given.type == "template_string" and name.rpartition(".")[2] == "$":
            calls.perform("run", [self._value(given)], {}, cursor)  # zx, Bun and execa
        if not effect and arguments and "." not in name and calls.is_runner(name):
            first = values.as_words(self._value(arguments[0]))[:1]
            if first and commands.is_known(first[0].partition(" ")[0]):
                effect = "run" if " " in first[0] else "spawn"
        if effect and arguments:
            for _ in self._variables.turns():
                self._perform(effect, arguments, cursor)

    def _perform(self, effect: str, arguments: list[Node], cursor: Cursor) -> None:
        given = [self._value(argument) for argument in arguments if argument.type != "object"]
        options = {}
        for pair in (p for item in arguments if item.type == "object" for p in item.named_children):
            key = self._field(pair, "key").strip("\"'") or self._source.text(pair)
            options[key] = self._value(pair.child_by_field_name("value") or pair)
        if effect == "import":
            packages.import_node(text(given[0]) if given else "", cursor)
        elif effect == "eval":
            if given and UNKNOWN not in text(given[-1]):
                cursor.analyse("javascript", text(given[-1]))
        elif effect == "fetch" and not given:
            targets = [options[key] for key in ("url", "hostname", "host") if key in options]
            calls.perform(effect, targets, options, cursor)
        else:
            effect = "delete_tree" if effect == "delete" and "recursive" in options else effect
            calls.perform(effect, given[: 1 if effect == "run" else 2], options, cursor)

    def _callee(self, node: Node) -> tuple[str, list[Node]]:
        function = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        given = node.child_by_field_name("arguments")
        arguments = given.named_children if given and given.type == "arguments" else []
        return self._name(function), [item for item in arguments if item.type != "comment"]

    def _name(self, node: Node | None, depth: int = 0) -> str:
        """The dotted name of an expression, with imports resolved."""
        if node is None or depth > 6:
            return ""
        name = ""
        if node.type in ("identifier", "import", "meta_property", "this"):
            name = self._aliases.get(word := self._source.text(node), word)
        elif node.type == "member_expression":
            owner = self._name(node.child_by_field_name("object"), depth + 1)
            name = f"{owner}.{self._field(node, 'property')}"
        elif node.type == "await_expression":
            name = self._name(node.named_children[0], depth + 1)
        elif node.type == "call_expression":
            function = self._name(node.child_by_field_name("function"), depth + 1)
            given = node.child_by_field_name("arguments")
            if given and given.named_children and function in ("require", "import"):
                name = text(self._value(given.named_children[0]))
            elif given and given.named_children and function.endswith("promisify"):
                name = self._name(given.named_children[0], depth + 1)
        return _MODULE_VARIANT.sub("", name[:200])

    def _value(self, node: Node | None, depth: int = 0) -> Value:
        if node is None or depth > limits.DATA_DEPTH:
            return UNKNOWN
        kind, depth = node.type, depth + 1
        if kind in ("string", "template_string"):
            return values.join(self._value(part, depth) for part in node.named_children)
        if kind in ("string_fragment", "escape_sequence"):
            return _ESCAPE.sub(_unescape, self._source.text(node))
        if kind == "array":
            return values.flatten(self._value(item, depth) for item in node.named_children[:200])
        if kind in _TRANSPARENT and node.named_children:
            return self._value(node.named_children[0], depth)
        if kind == "binary_expression":
            return self._operation(node, depth)
        if kind in ("call_expression", "new_expression"):
            return self._result(node, depth)
        if kind == "ternary_expression":
            branches = (node.child_by_field_name(side) for side in ("consequence", "alternative"))
            return self._variables.either([self._value(branch, depth) for branch in branches])
        return self._named(node) if kind in _NAMES else UNKNOWN

    def _named(self, node: Node) -> Value:
        name = self._source.text(node) if node.end_byte - node.start_byte < 200 else ""
        if name == "process.execPath":
            return name
        return self._variables.get(name) or values.environment(self._variable(node))

    def _operation(self, node: Node, depth: int) -> Value:
        operator = self._field(node, "operator")
        if operator not in ("+", "||", "??"):
            return UNKNOWN
        left = self._value(node.child_by_field_name("left"), depth)
        right = self._value(node.child_by_field_name("right"), depth)
        if operator == "+":
            return values.add(left, right)
        return (right or UNKNOWN) if left == UNKNOWN else left

    def _result(self, node: Node, depth: int) -> Value:
        name, arguments = self._callee(node)
        if name in ("path.join", "path.resolve"):
            return values.join_path([self._value(argument, depth) for argument in arguments])
        if name == "URL" and arguments:
            return self._value(arguments[-1], depth)
        return _FIXED.get(name, UNKNOWN)


def _unescape(match: re.Match[str]) -> str:
    if digits := match[1] or match[2]:
        return chr(int(digits, 16)).encode("utf-8", "replace").decode()
    return {"n": "\n", "t": "\t", "\n": ""}.get(match[3], match[3])


_VISITORS = {
    "import_statement": _Program._import,
    "export_statement": _Program._import,
    "variable_declarator": _Program._declaration,
    "assignment_expression": _Program._declaration,
    "for_in_statement": _Program._loop,
    "member_expression": _Program._member,
    "subscript_expression": _Program._member,
    "call_expression": _Program._call,
    "new_expression": _Program._call,
}
