"""JavaScript and TypeScript, by tree-sitter."""

import re

from tree_sitter import Node

from skillgate.analysis.extract.cursor import UNKNOWN, Cursor
from skillgate.analysis.extract.kinds import commands, credentials, packages, paths
from skillgate.analysis.extract.knowledge import groups
from skillgate.analysis.extract.languages import calls, values
from skillgate.analysis.extract.languages.grammar import Source
from skillgate.analysis.extract.languages.values import Value, Variables, text
from skillgate.analysis.extract.uses import Use
from skillgate.core import limits
from skillgate.core.regex import regex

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
    Program("javascript", code, cursor).read("JavaScript")


class Program(Source):
    def __init__(self, grammar: str, code: str, cursor: Cursor) -> None:
        super().__init__(grammar, code, cursor)
        self._variables = Variables()
        self._aliases: dict[str, str] = {}

    def read(self, language: str) -> None:
        if self.root.has_error:
            self._cursor.unparsed(language)
        nodes = list(self.walk())
        # Functions use constants that are declared further down.
        for node in nodes:
            if node.type in ("import_statement", "variable_declarator"):
                self.visit(node)
        for node in nodes:
            self.visit(node)

    def visit_import_statement(self, node: Node) -> None:
        if (source := node.child_by_field_name("source")) is None:
            return
        module = text(self._value(source))
        packages.import_node(module, self.cursor(node))
        clauses = [child for child in node.named_children if child.type == "import_clause"]
        for part in (part for clause in clauses for part in clause.named_children):
            if part.type != "named_imports":
                self._aliases[self.text(part).split()[-1]] = module
                continue
            for item in part.named_children:
                name = self.field(item, "name")
                self._aliases[self.field(item, "alias") or name] = f"{module}.{name}"

    visit_export_statement = visit_import_statement

    def visit_variable_declarator(self, node: Node) -> None:
        target = node.child_by_field_name("name") or node.child_by_field_name("left")
        value = node.child_by_field_name("value") or node.child_by_field_name("right")
        if target is None or value is None:
            return
        origin = self._name(value)
        if target.type == "object_pattern":
            for item in target.named_children:
                key = self.field(item, "key") or self.field(item, "left") or self.text(item)
                self._aliases[self.field(item, "value") or key] = f"{origin}.{key}"
                if origin in _ENVIRONMENTS:
                    credentials.read(key, self.cursor(item))
            return
        name = self.text(target)
        if origin and (value.type != "identifier" or origin in groups("calls.javascript")):
            self._aliases[name] = origin
        found = [self._value(value) for _ in self._variables.turns()]
        self._variables.assign(name, found, conditional=node.type == "assignment_expression")
        if value.type in ("call_expression", "template_string", "binary_expression"):
            paths.touch(text(found[0]), Use.MENTION, self.cursor(node))

    visit_assignment_expression = visit_variable_declarator

    def visit_for_in_statement(self, node: Node) -> None:
        items = self._value(node.child_by_field_name("right"))
        self._variables.assign(self.field(node, "left"), items if isinstance(items, list) else [])

    def visit_member_expression(self, node: Node) -> None:
        if variable := self._variable(node):
            credentials.read(variable, self.cursor(node))

    visit_subscript_expression = visit_member_expression

    def _variable(self, node: Node) -> str:
        owner = node.child_by_field_name("object")
        if (
            owner is None
            or owner.end_byte - owner.start_byte > 40
            or self._name(owner) not in _ENVIRONMENTS
        ):
            return ""
        index = node.child_by_field_name("index")
        return text(self._value(index)) if index else self.field(node, "property")

    def visit_call_expression(self, node: Node) -> None:
        name, arguments = self._callee(node)
        cursor, effect = self.cursor(node), groups("calls.javascript").get(name)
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

    visit_new_expression = visit_call_expression

    def _perform(self, effect: str, arguments: list[Node], cursor: Cursor) -> None:
        given = [self._value(argument) for argument in arguments if argument.type != "object"]
        options = {}
        for pair in (p for item in arguments if item.type == "object" for p in item.named_children):
            key = self.field(pair, "key").strip("\"'") or self.text(pair)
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
        """Return the dotted name of an expression, with imports resolved."""
        if node is None or depth > 6:
            return ""
        name = ""
        if node.type in ("identifier", "import", "meta_property", "this"):
            name = self._aliases.get(word := self.text(node), word)
        elif node.type == "member_expression":
            owner = self._name(node.child_by_field_name("object"), depth + 1)
            name = f"{owner}.{self.field(node, 'property')}"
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
            return _ESCAPE.sub(_unescape, self.text(node))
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
        name = self.text(node) if node.end_byte - node.start_byte < 200 else ""
        if name == "process.execPath":
            return name
        return self._variables.get(name) or values.environment(self._variable(node))

    def _operation(self, node: Node, depth: int) -> Value:
        operator = self.field(node, "operator")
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
