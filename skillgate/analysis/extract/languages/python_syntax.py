"""Parsing Python with the interpreter's own parser, so that nothing it would run is missed."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import suppress

from skillgate.analysis.extract.cursor import Cursor
from skillgate.core.regex import regex

_CODING = regex(r"(?:[^\n]*\n)?[ \t]*#[^\n]{0,100}coding[:=][ \t]*(?!utf-?8)[\w.-]+", re.IGNORECASE)
_PROMPT = regex(r"(?m)^(?:>>>|\.\.\.) ")
_MAGIC = regex(r"(?m)^([ \t]*)(?:!|%(?=pip|conda|uv))(\w.*)")
_REPAIRS = 6


def parse(code: str, cursor: Cursor) -> list[ast.stmt]:
    if cursor.example:
        code = _without_magics(_PROMPT.sub("", textwrap.dedent(code)), cursor)
    return list(_parse(code, cursor))


def in_order(body: list[ast.stmt]) -> Iterator[ast.AST]:
    """Give the nodes of a body in the order of the text, without the bodies of its functions."""
    pending: list[ast.AST] = list(reversed(body))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name | ast.Constant | ast.expr_context):
            continue
        yield node
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            pending += [node.args, *node.decorator_list]
        else:
            pending += reversed(list(ast.iter_child_nodes(node)))


def _without_magics(code: str, cursor: Cursor) -> str:
    lines = code.split("\n")
    for number, line in enumerate(lines):
        if magic := _MAGIC.match(line):
            cursor.below(number).analyse("shell", magic[2])
            lines[number] = f"{magic[1]}pass"
    return "\n".join(lines)


def _parse(code: str, cursor: Cursor) -> Iterator[ast.stmt]:
    """Parse code into statements. If it does not parse, recover as many as possible."""
    lines = code.split("\n")
    for _ in range(_REPAIRS):
        try:
            yield from _statements("\n".join(lines))
            return
        except (SyntaxError, ValueError) as error:
            cursor.unparsed("Python")
            number = min(getattr(error, "lineno", None) or 1, len(lines)) - 1
            line = lines[number]
            indent = line[: len(line) - len(line.lstrip())]
            lines[number] = indent + ("if _:" if line.rstrip().endswith(":") else "_")
            if lines[number] == line:
                break
    for number, line in enumerate(code.split("\n")):
        line = line.strip().rstrip(",")
        if "(" in line or "=" in line or "import" in line:
            with suppress(SyntaxError, ValueError):
                closing = (
                    " pass" if line.endswith(":") else ")" * (line.count("(") - line.count(")"))
                )
                yield from (ast.increment_lineno(s, number) for s in _statements(line + closing))


def _statements(code: str) -> list[ast.stmt]:
    with warnings.catch_warnings(action="ignore"):
        # Only bytes make the parser honour a coding line, which can turn a comment into code.
        return ast.parse(code.encode("utf-8", "replace") if _CODING.match(code) else code).body
