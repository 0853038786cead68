"""A long Python script as several short ones, for semgrep.

Its taint rules take quadratic time in the functions of a file, and time out on a few thousand.
They follow nothing from one function into another, so the functions can be shared out, as long as
every part has the rest of the module.
"""

import ast
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace

from skillgate.analysis.scan.scripts import Script
from skillgate.core import limits

_PART_LINES = 1_000


def parts_of_long(scripts: Iterable[Script]) -> dict[Script, list[Script]]:
    room, parts = limits.SPLIT_CHARACTERS, {}
    for script in scripts:
        is_long = script.language == "python" and len(script.numbered) > 2 * _PART_LINES
        if is_long and len(script.code) <= min(room, limits.PARSED_CHARACTERS):
            parts[script], room = split(script), room - len(script.code)
    return parts


def split(script: Script) -> list[Script]:
    """Split a script into parts, unless it does not parse or has much outside its functions."""
    functions = list(_definitions(script.code))
    shared = set(range(len(script.numbered))).difference(*functions)
    if len(shared) > _PART_LINES:
        return [script]
    groups: list[list[int]] = [[]]
    for lines in functions:
        if len(groups[-1]) >= _PART_LINES:
            groups.append([])
        groups[-1] += lines
    return [
        replace(script, numbered=tuple(script.numbered[n] for n in sorted([*shared, *group])))
        for group in groups
    ]


def _definitions(code: str) -> Iterator[range]:
    """List the lines of each top-level function, from 0, with the blank ones above it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    start = 0
    for node in body:
        end = node.end_lineno or node.lineno
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield range(start, end)
        start = end
