"""What the trusted code can reach, and the direction of imports."""

import ast
import re
import sys
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from skillgate.agents.hook import protocols
from skillgate.analysis.scan.registry import IN_PARENT, ON_FILES, ON_PASSAGES, ON_PYTHON

PACKAGE = Path(__file__).parents[1] / "skillgate"
FILES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py"  # It only names the public interface, to load on demand.
}
# A part may import only from itself, and from those before it.
LAYERS = [
    *("core", "scope", "repo", "analysis", "report", "analysis.reader", "hermes", "api"),
    *("agents.hook", "agents.ledger", "agents.runtimes", "agents.disk", "agents.enforce"),
    *(
        "agents.review",
        "agents.worker",
        "agents.seal",
        "scanning",
        "action",
        "web",
        "cli",
        "__main__",
    ),
]
UNTRUSTED = ("analysis", "hermes", "report", "cli", "api", "scanning", "action", "web")
RUNTIMES = [name.replace("-", "_") for name in protocols.NAMES]
# Where each closure starts. A runtime is loaded by its name, so each has to be listed.
STARTS = {
    "pre-merge verdict": ["repo.inspection", "repo.forges.judge"],
    "hook": [
        "agents.hook.__main__",
        "agents.enforce.answering",
        *(f"agents.hook.{name}" for name in RUNTIMES),
        *(f"agents.runtimes.{name}.home" for name in RUNTIMES if name != "hermes"),
    ],
}
NETWORK = (
    "socket",
    "_socket",
    "http",
    "urllib.request",
    "urllib3",
    "requests",
    "httpx",
    "openai",
    "uvicorn",
)


def is_in(name, parts):
    return any(f"{name}.".startswith(f"{part}.") for part in parts)


@cache
def imports(module):
    """Every name that a module imports: at the top, in a function, or only for its types."""
    names = set()
    for node in ast.walk(ast.parse(FILES[module].read_bytes())):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = ["skillgate", *FILES[module].relative_to(PACKAGE).parts[: -node.level]]
            start = ".".join(filter(None, [*(above if node.level else ()), node.module]))
            names.update(f"{start}.{alias.name}" for alias in node.names)
    return names


def packages_of(name):
    parts = name.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


def ours(module):
    """The modules of the package that a module names in its imports."""
    names = (
        name.removeprefix("skillgate.") for name in imports(module) if is_in(name, ["skillgate"])
    )
    known = ([part for part in packages_of(name) if part in FILES] for name in names)
    return {parts[-1] for parts in known if parts} - {module}


def closure(starts):
    """Importing a module also runs the packages above it."""
    reached, pending = set(), list(starts)
    while pending:
        for module in set(packages_of(pending.pop())) - reached:
            reached.add(module)
            pending += ours(module)
    return reached


def part_of(module):
    return max((part for part in LAYERS if is_in(module, [part])), key=len, default=module)


@pytest.mark.parametrize("name", STARTS)
def test_trusted_code_reaches_no_analysis_hermes_report_or_command_line(name):
    assert {module for module in closure(STARTS[name]) if is_in(module, UNTRUSTED)} == set()


@pytest.mark.parametrize("name", STARTS)
def test_trusted_code_loads_no_module_by_name_but_a_runtime(name):
    loaders = {m for m in closure(STARTS[name]) if any(is_in(i, ["importlib"]) for i in imports(m))}
    assert loaders <= {"agents.hook.protocols", "agents.runtimes"}


@pytest.mark.parametrize("name", STARTS)
def test_the_threat_model_names_the_parts_of_each_closure(name):
    page = (PACKAGE.parent / "docs/threat-model.md").read_text("utf-8")
    (row,) = re.findall(rf"(?m)^\| The {name} \|.*", page)
    named = {folder.replace("/", ".") for folder in re.findall(r"`([\w/]+)/`", row)}
    assert named == set(map(part_of, closure(STARTS[name]))) - {"agents"}


def test_the_hermes_runtime_reads_its_settings_and_nothing_else_that_is_untrusted():
    """Its memory check is the exception. That can only block or hold a call."""
    starts = [module for module in FILES if is_in(module, ["agents.runtimes.hermes"])]
    reached = closure(
        {used for start in starts for used in ours(start)} - {"hermes.memory.guard"} - set(starts)
    )
    assert {part_of(module) for module in reached if is_in(module, UNTRUSTED)} == {"hermes"}
    assert not any(is_in(module, ["hermes.memory"]) for module in reached)


def test_there_is_no_import_circle():
    order = TopologicalSorter({module: ours(module) for module in FILES}).static_order()
    assert set(order) == set(FILES)


def test_imports_run_one_way():
    upwards = {
        (module, used)
        for module in FILES.keys() - {"agents"}
        for used in ours(module) - {"agents"}
        if LAYERS.index(part_of(used)) > LAYERS.index(part_of(module))
    }
    assert upwards == set()


def test_only_three_parts_can_reach_a_network():
    online = {module for module in FILES if any(is_in(name, NETWORK) for name in imports(module))}
    local = {"agents.hook.sealed", *(f"agents.seal.{m}" for m in ("broker", "launcher", "sandbox"))}
    assert not any("AF_INET" in FILES[module].read_text() for module in local)  # Unix sockets
    online -= local
    assert online and all(is_in(m, ["repo.forges", "analysis.reader", "web"]) for m in online)


def test_the_standing_is_worked_out_with_no_input_or_output():
    used = {name for module in ("core.standing", "core.evidence") for name in imports(module)}
    outside = {name.partition(".")[0] for name in used} - {"skillgate"}
    assert outside <= {"collections", "dataclasses", "typing"}


def test_only_the_standing_module_makes_a_standing():
    makers = {
        module for module, path in FILES.items() if re.search(r"\bStanding\(", path.read_text())
    }
    assert makers == {"core.standing"}


def test_only_its_own_files_name_a_runtime():
    allowed = ["agents.hook", "agents.runtimes", "agents.ledger.migration"]
    folders = [f"agents.runtimes.{name}" for name in RUNTIMES]
    for module, path in FILES.items():
        if is_in(module, ["agents", "cli.agent"]) and not is_in(module, allowed):
            nodes = ast.walk(ast.parse(path.read_bytes()))
            constants = [node.value for node in nodes if isinstance(node, ast.Constant)]
            assert not any(name in constants for name in protocols.NAMES), module
            assert not any(is_in(used, folders) for used in ours(module)), module


def test_scratch_folders_are_made_where_a_sealed_agent_cannot_write():
    making = re.compile(r"\b(TemporaryDirectory|mkdtemp|mkstemp)\((?![^)]*\bdir=)")
    makers = {module for module, path in FILES.items() if making.search(path.read_text())}
    assert makers == {"cli.demo"}  # It prints its folder, and all in it is a sample.


def test_every_check_is_listed_once():
    files = sorted(path.stem for path in (PACKAGE / "analysis/scan/checks").glob("[!_]*.py"))
    checks = ON_PASSAGES + ON_PYTHON + ON_FILES + IN_PARENT
    assert sorted(check.__name__.rpartition(".")[2] for check in checks) == files


def test_no_package_is_a_heap():
    assert max(Counter(path.parent for path in FILES.values()).values()) < 25


if __name__ == "__main__":
    for name, starts in STARTS.items():
        modules = closure(starts)
        lines = sum(FILES[module].read_bytes().count(b"\n") for module in modules)
        sys.stdout.write(f"The {name}: {len(modules)} modules, {lines:,} lines\n")
