"""Imports run one way, and only three parts can reach a network."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

from skillgate.agents import runtimes
from skillgate.analysis.scan.registry import IN_PARENT, IN_WORKER

PACKAGE = Path(__file__).parents[1] / "skillgate"

# A part may import only from the rows above its own.
LAYERS = [
    {"regex"},
    {"errors", "limits", "text", "layout", "globs", "resources", "parallel"},
    {"model", "atomic", "rulebook"},
    {"reading"},
    {"sources", "extract", "policy", "hermes", "report"},
    {"approval", "linediff"},
    {"scan"},
    {"review"},
    {"gate", "memory", "reader"},
    {"agents", "forges"},
    {"serve"},
    {"cli"},
]
# A fault in one of these can pass an unsigned change. docs/threat-model.md names the same.
TRUSTED = (
    *("model", "policy", "sources", "approval", "gate", "hermes", "forges", "agents"),
    *("reading.frontmatter", "atomic", "errors", "globs", "layout", "limits", "regex"),
    *("resources", "rulebook", "text"),
)
HEURISTICS = ("extract", "scan", "reading", "memory", "review", "reader")
# The ways through: a review, and the worker's refusal of a memory write, which can only block.
ALLOWED = {
    ("gate.case", "review"),
    ("gate.repository", "review"),
    ("gate.inventory", "review"),
    ("agents.worker", "memory"),
}
RANK = {part: rank for rank, parts in enumerate(LAYERS) for part in parts}
NETWORK = ("socket", "http.", "urllib.request", "requests", "httpx", "openai", "uvicorn")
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
    assert part in ("forges", "reader", "serve") or not [
        name for name in names if name.startswith(NETWORK)
    ]


def name_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts)


def is_in(name, parts):
    return any(f"{name}.".startswith(f"{part}.") for part in parts)


def test_trusted_modules_reach_a_heuristic_only_through_a_review():
    reached = {
        (name_of(path), used.split(".")[0])
        for path in MODULES
        for used in (name.removeprefix("skillgate.") for name in imports(path))
        if is_in(name_of(path), TRUSTED) and is_in(used, HEURISTICS) and not is_in(used, TRUSTED)
    }
    assert reached == ALLOWED


def test_the_threat_model_names_the_trusted_modules():
    page = (PACKAGE.parent / "docs/threat-model.md").read_text("utf-8")
    section = page.partition("## Trusted code")[2].partition("\n## ")[0]
    named = re.findall(r"`([\w/]+?)(?:/|\.py)`", "".join(re.findall(r"(?m)^\|.*", section)))
    assert sorted(name.replace("/", ".") for name in named) == sorted(TRUSTED)


def test_only_its_own_folder_names_a_runtime():
    """guard/ has Hermes's plugin, because that package is what is copied into Hermes."""
    for path in MODULES:
        if is_in(name_of(path), ("agents", "cli.agent")) and path.parent.name != "guard":
            named = {
                node.value
                for node in ast.walk(ast.parse(path.read_bytes()))
                if isinstance(node, ast.Constant) and node.value in runtimes.NAMES
            }
            assert not named or "runtimes" in path.parts, path
            folders = [f"skillgate.agents.runtimes.{n.replace('-', '_')}" for n in runtimes.NAMES]
            assert "runtimes" in path.parts or not any(is_in(i, folders) for i in imports(path))


def test_every_check_is_listed_once():
    files = sorted(path.stem for path in (PACKAGE / "scan/checks").glob("[!_]*.py"))
    assert sorted(check.__name__.rpartition(".")[2] for check in IN_WORKER + IN_PARENT) == files


def test_no_package_is_a_heap():
    assert max(Counter(path.parent for path in MODULES).values()) < 25
