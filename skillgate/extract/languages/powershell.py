"""PowerShell, by tree-sitter. Its own cmdlets count as builtins, unless the rules name them."""

import re

from tree_sitter import Node

from skillgate import limits
from skillgate.extract.cursor import UNKNOWN, Cursor
from skillgate.extract.kinds import commands, credentials, paths
from skillgate.extract.knowledge import groups, table, words
from skillgate.extract.languages import calls, transcript
from skillgate.extract.languages.grammar import Source
from skillgate.extract.languages.values import join_path
from skillgate.extract.uses import Use
from skillgate.model import Kind
from skillgate.regex import regex

_VARIABLE = regex(r"(?<!`)\$(?:\{([\w:]+)\}|((?:env:|script:)?\w+)|\([^()]*\))", re.IGNORECASE)
_CMDLET = regex(r"([A-Za-z]+)-[A-Za-z]+")
_ARGUMENT_NOISE = ("command_argument_sep", "redirection")


def read(code: str, cursor: Cursor) -> None:
    source = Source(
        "powershell", (transcript.commands_only(code) if cursor.example else code) + "\n", cursor
    )
    if source.root.has_error:
        cursor.unparsed("PowerShell")
    _Script(source, cursor).read()


class _Script:
    def __init__(self, source: Source, cursor: Cursor) -> None:
        self._source, self._functions = source, cursor.file.functions
        self._variables: dict[str, str] = {}

    def read(self) -> None:
        nodes = list(self._source.walk())
        self._functions.update(self._source.text(n) for n in nodes if n.type == "function_name")
        for node in nodes:
            if visit := _VISITORS.get(node.type):
                visit(self, node, self._source.cursor(node))

    def _assignment(self, node: Node, cursor: Cursor) -> None:
        target, value = node.named_children[0], self._value(node.named_children[-1])
        self._variables[self._source.text(target).lower().rpartition("$")[2]] = value
        paths.touch(value, Use.MENTION, cursor)

    def _variable(self, node: Node, cursor: Cursor) -> None:
        scope, _, name = self._source.text(node).strip("${}").partition(":")
        if scope.lower() == "env":
            credentials.read(name.upper(), cursor)

    def _redirection(self, node: Node, cursor: Cursor) -> None:
        paths.touch(self._value(node.named_children[-1]), Use.WRITE, cursor)

    def _command(self, node: Node, cursor: Cursor) -> None:
        name, *arguments = self._argv(node, 0)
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

    def _method(self, node: Node, cursor: Cursor) -> None:
        parts = {child.type: child for child in node.named_children}
        effect = groups("calls.dotnet").get(self._source.text(parts.get("member_name")).lower())
        if effect and (given := parts.get("argument_list")) and given.named_children:
            values = [self._value(item) for item in given.named_children[0].named_children]
            calls.perform(effect, values, {}, cursor)

    def _argv(self, node: Node, depth: int) -> list[str]:
        parts = [part for part in node.named_children if part.type != "command_invokation_operator"]
        parts = parts[:1] + [item for part in parts[1:] for item in part.named_children]
        return [self._value(part, depth) for part in parts if part.type not in _ARGUMENT_NOISE] or [
            ""
        ]

    def _value(self, node: Node, depth: int = 0) -> str:
        # Every operand is wrapped in a node for each level of precedence.
        while len(children := node.named_children) == 1 and (
            children[0].byte_range == node.byte_range or node.type == "parenthesized_expression"
        ):
            node = children[0]
        if node.type in ("command", "additive_expression") and depth < limits.NESTED_LANGUAGES:
            if node.type == "additive_expression":
                return "".join(self._value(part, depth + 1) for part in children)[
                    : limits.VALUE_CHARACTERS
                ]
            name, *arguments = self._argv(node, depth + 1)
            parts = [argument for argument in arguments if not argument.startswith("-")]
            return join_path(parts) if name.lower() == "join-path" else UNKNOWN
        if node.type == "verbatim_string_characters":
            return self._source.text(node)[1:-1]
        if node.type == "expandable_string_literal" or not children:
            text = self._source.text(node)[: limits.VALUE_CHARACTERS].strip().strip('"')
            return _VARIABLE.sub(self._lookup, text).replace("`", "")[: limits.VALUE_CHARACTERS]
        return UNKNOWN

    def _lookup(self, match: re.Match[str]) -> str:
        name = (match[1] or match[2] or "").lower()
        known = self._variables.get(name) or paths.expand(name.removeprefix("env:").upper())
        return (known or UNKNOWN)[:1024]


def _spelling(name: str) -> str:
    """PowerShell ignores case; the rules do not."""
    if "-" not in name:
        return name
    tables = ("programs.severity", "programs.files")
    listed = (*(word for address in tables for word in groups(address)), "Start-Process")
    return next((word for word in listed if word.lower() == name.lower()), name)


_VISITORS = {
    "assignment_expression": _Script._assignment,
    "variable": _Script._variable,
    "redirected_file_name": _Script._redirection,
    "command": _Script._command,
    "invokation_expression": _Script._method,
}
