"""The one rule that can clear a doubtful mention: a Python file that does not import a module."""

import ast
import warnings

from skillgate.core import limits
from skillgate.core.model import File


def imported_modules(file: File) -> set[str] | None:
    """Return every name that a Python file may import, or None if that cannot be told."""
    if not file.path.endswith(".py") or file.size > limits.PARSED_CHARACTERS:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(file.content or b"")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    names: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names.update(f"{node.module or ''}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.add(node.value)  # It may be given to importlib.
    return names
