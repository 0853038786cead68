"""Imports run one way, and only the GitHub Action can reach a network."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "skillgate"

# A part may import only from the rows above its own.
LAYERS = [
    {"regex"},
    {"errors", "limits", "text", "layout", "globs", "resources", "parallel"},
    {"model", "atomic", "rulebook"},
    {"reading"},
    {"sources", "extract", "policy", "hermes", "linediff", "report"},
    {"approval"},
    {"scan"},
    {"review"},
    {"gate", "memory"},
    {"agents", "forges"},
    {"cli"},
]
RANK = {part: rank for rank, parts in enumerate(LAYERS) for part in parts}
NETWORK = ("socket", "http.", "urllib.request", "requests", "httpx")
MODULES = [path for path in PACKAGE.rglob("*.py") if path.parent != PACKAGE or path.stem[0] != "_"]


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def part_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


@pytest.mark.parametrize("part", sorted({part_of(path) for path in MODULES}))
def test_imports(part):
    names = {name for path in MODULES if part_of(path) == part for name in imports(path)}
    ours = {name.split(".")[1] for name in names if name.startswith("skillgate.")}
    assert {used for used in ours - {part, "__version__"} if RANK[used] >= RANK[part]} == set()
    assert part == "forges" or not [name for name in names if name.startswith(NETWORK)]
