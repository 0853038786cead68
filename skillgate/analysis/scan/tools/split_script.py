"""A Python script as the parts of it that semgrep needs to see.

Its rules follow no value from one function into another. So a function that names no sink can be
left out, and the others can be shared out, as long as every part has the rest of the module. That
matters, since its taint rules take quadratic time in the functions of a file.

An `import` or a `global` in one function does change how semgrep reads the others. A function
with either counts as the rest of the module.
"""

import ast
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace

from skillgate.analysis.scan.scripts import Script
from skillgate.analysis.scan.tools import sinks
from skillgate.core import limits

_PART_LINES = 1_000
_WORTH_PARSING = 50  # lines


def parts_of_each(scripts: Iterable[Script]) -> dict[Script, list[Script]]:
    """Return the parts of the longer Python scripts. Any other script is scanned whole."""
    room, by_code, parts = limits.SPLIT_CHARACTERS, {}, {}
    for script in sorted(scripts, key=lambda script: -len(script.code)):
        if script.language != "python" or len(script.numbered) < _WORTH_PARSING:
            continue
        if script.code not in by_code and len(script.code) <= min(room, limits.PARSED_CHARACTERS):
            by_code[script.code], room = split(script.code), room - len(script.code)
        if groups := by_code.get(script.code):
            numbered = (tuple(script.numbered[index] for index in group) for group in groups)
            parts[script] = [replace(script, numbered=each) for each in numbered]
    return parts


def split(code: str) -> list[list[int]]:
    """Return the lines of each part, counted from 0. Code that does not parse has no parts."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    lines = code.removesuffix("\n").split("\n")
    statements = list(_statements(module.body))
    imports = [node for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]
    may_match = sinks.function_filter(code, imports)
    declarations = [node for node in statements if isinstance(node, ast.Global)]
    binding_lines = {node.lineno - 1 for node in (*imports, *declarations)}

    def stands_alone(span: range) -> bool:
        continues_a_line = span.start > 0 and lines[span.start - 1].endswith("\\")
        return binding_lines.isdisjoint(span) and not continues_a_line

    functions = list(filter(stands_alone, _functions(module.body, 0)))
    methods = [span for node in module.body for span in _later_methods(node) if stands_alone(span)]
    idle = {
        span
        for span in (*functions, *methods)
        if not may_match("\n".join(lines[span.start : span.stop]))
    }
    shared = set(range(len(lines))).difference(*functions, *idle)
    groups: list[list[int]] = [[]]
    for span in (span for span in functions if span not in idle):
        if len(groups[-1]) >= _PART_LINES >= len(shared):
            groups.append([])
        groups[-1] += span
    return [sorted([*shared, *group]) for group in groups]


def _functions(body: list[ast.stmt], start: int) -> Iterator[range]:
    """List the lines of each function in a body, with its decorators and the comments above it."""
    for node in body:
        end = node.end_lineno or node.lineno
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield range(start, end)
        start = end


def _later_methods(node: ast.stmt) -> Iterator[range]:
    """List the methods of a class, but never its first statement, since a class needs one."""
    if isinstance(node, ast.ClassDef):
        first, *rest = node.body
        yield from _functions(rest, first.end_lineno or first.lineno)


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """List the statements at any depth. `ast.walk` is slower, since it visits each expression."""
    pending = list(body)
    while pending:
        node = pending.pop()
        yield node
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            pending += getattr(node, field, ())
