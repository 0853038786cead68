"""PowerShell, by tree-sitter. Its own cmdlets count as builtins, unless the rules name them."""

import re

from tree_sitter import Node

from skillgate.analysis.extract.cursor import UNKNOWN, Cursor
from skillgate.analysis.extract.kinds import commands, credentials, paths
from skillgate.analysis.extract.knowledge import groups, table, words
from skillgate.analysis.extract.languages import calls, transcript
from skillgate.analysis.extract.languages.grammar import Source
from skillgate.analysis.extract.languages.values import join, join_path
from skillgate.analysis.extract.uses import Use
from skillgate.core import limits
from skillgate.core.model import Kind
from skillgate.core.regex import regex

_VARIABLE = regex(r"(?<!`)\$(?:\{([\w:]+)\}|((?:env:|script:)?\w+)|\([^()]*\))", re.IGNORECASE)
_CMDLET = regex(r"([A-Za-z]+)-[A-Za-z]+")
_SPLAT = regex(r"@(?:\w+:)?\w+")  # It passes the items of a variable as arguments.
_ARGUMENT_NOISE = ("command_argument_sep", "redirection")


def read(code: str, cursor: Cursor) -> None:
    _Script(transcript.commands_only(code) if cursor.example else code, cursor).read()


class _Script(Source):
    def __init__(self, code: str, cursor: Cursor) -> None:
        super().__init__("powershell", code + "\n", cursor)
        self._functions = cursor.file.functions
        self._variables: dict[str, str] = {}

    def read(self) -> None:
        if self.root.has_error:
            self._cursor.unparsed("PowerShell")
        nodes = list(self.walk())
        self._functions.update(self.text(n) for n in nodes if n.type == "function_name")
        for node in nodes:
            self.visit(node)

    def visit_assignment_expression(self, node: Node) -> None:
        target, value = node.named_children[0], self._value(node.named_children[-1])
        self._variables[self.text(target).lower().rpartition("$")[2]] = value
        paths.touch(value, Use.MENTION, self.cursor(node))

    def visit_variable(self, node: Node) -> None:
        scope, _, name = self.text(node).strip("${}").partition(":")
        if scope.lower() == "env":
            credentials.read(name.upper(), self.cursor(node))

    def visit_redirected_file_name(self, node: Node) -> None:
        paths.touch(self._value(node.named_children[-1]), Use.WRITE, self.cursor(node))

    def visit_command(self, node: Node) -> None:
        (name, *arguments), cursor = self._argv(node, 0), self.cursor(node)
        name = table("programs.powershell_aliases").get(name.lower(), _spelling(name))
        if name == "Start-Process":
            if "runas" in map(str.lower, arguments):
                cursor.note(Kind.PERMISSION, "runas", Use.ELEVATE)
            name, *arguments = [word for word in arguments if word[:1] != "-"] or [""]
        cmdlet = _CMDLET.fullmatch(name)
        is_builtin = name.lower() in words("programs.powershell_builtins") or (
            cmdlet and cmdlet[1].lower() in words("programs.powershell_verbs")
        )
        if commands.is_known(name) or not (is_builtin or name in self._functions):
            commands.run([name, *arguments], cursor)
        else:
            commands.read_arguments(name, arguments, cursor)

    def visit_invokation_expression(self, node: Node) -> None:
        parts = {child.type: child for child in node.named_children}
        effect = groups("calls.dotnet").get(self.text(parts.get("member_name")).lower())
        if effect and (given := parts.get("argument_list")) and given.named_children:
            values = [self._value(item) for item in given.named_children[0].named_children]
            calls.perform(effect, values, {}, self.cursor(node))

    def _argv(self, node: Node, depth: int) -> list[str]:
        parts = [part for part in node.named_children if part.type != "command_invokation_operator"]
        parts = parts[:1] + [item for part in parts[1:] for item in part.named_children]
        argv = [self._value(part, depth) for part in parts if part.type not in _ARGUMENT_NOISE]
        return argv or [""]

    def _value(self, node: Node, depth: int = 0) -> str:
        # Every operand is wrapped in a node for each level of precedence.
        while len(children := node.named_children) == 1 and (
            children[0].byte_range == node.byte_range or node.type == "parenthesized_expression"
        ):
            node = children[0]
        if node.type in ("command", "additive_expression") and depth < limits.NESTED_LANGUAGES:
            if node.type == "additive_expression":
                return join(self._value(part, depth + 1) for part in children)
            name, *arguments = self._argv(node, depth + 1)
            parts = [argument for argument in arguments if not argument.startswith("-")]
            return join_path(parts) if name.lower() == "join-path" else UNKNOWN
        if node.type == "verbatim_string_characters":
            return self.text(node)[1:-1]
        if not children and _SPLAT.fullmatch(self.text(node)):
            return UNKNOWN
        if node.type == "expandable_string_literal" or not children:
            text = self.text(node)[: limits.VALUE_CHARACTERS].strip().strip('"')
            return _VARIABLE.sub(self._lookup, text).replace("`", "")[: limits.VALUE_CHARACTERS]
        return UNKNOWN

    def _lookup(self, match: re.Match[str]) -> str:
        name = (match[1] or match[2] or "").lower()
        known = self._variables.get(name) or paths.expand(name.removeprefix("env:").upper())
        return (known or UNKNOWN)[:1024]


def _spelling(name: str) -> str:
    """Spell a name as the rules do, since PowerShell ignores case and they do not."""
    if "-" not in name:
        return name
    tables = ("programs.severity", "programs.files")
    listed = (*(word for address in tables for word in groups(address)), "Start-Process")
    return next((word for word in listed if word.lower() == name.lower()), name)
