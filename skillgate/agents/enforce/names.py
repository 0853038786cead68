"""The names under which a runtime would load something."""

from collections.abc import Iterator
from contextlib import suppress

from skillgate.agents.disk.survey import Survey
from skillgate.agents.enforce.gate import Gate
from skillgate.core.errors import SourceError
from skillgate.core.frontmatter import frontmatter
from skillgate.core.layout import is_skill_file
from skillgate.core.model import File, Mode, Snapshot, Unit, UnitType
from skillgate.core.text import decode
from skillgate.core.tree import parent

_SUPPORT_FOLDERS = frozenset({"assets", "references", "scripts", "templates"})


def of(gate: Gate, state: Snapshot) -> Iterator[str]:
    """Give the names that would load something in a state.

    A skill answers to its folder, its path and its frontmatter; a flat file to its stem.
    """
    for file in state.files:
        receipt = gate.records.receipt(Unit(UnitType.SUPPORT, file.path))
        if receipt and receipt.ungated:
            continue
        if is_skill_file(file.path):
            yield from _spellings(gate.survey, parent(file.path))
            yield from _declared(gate, file)
        elif file.mode is Mode.LINK:
            yield from _through_link(gate, file.path)
        elif file.path.endswith(".md") and _SUPPORT_FOLDERS.isdisjoint(file.path.split("/")):
            yield from _spellings(gate.survey, file.path.removesuffix(".md"))


def _spellings(survey: Survey, path: str) -> Iterator[str]:
    below_root = path.removeprefix(f"{survey.root(path)}/")
    yield from (path.rpartition("/")[2], below_root, below_root.replace("/", ":", 1))


def _through_link(gate: Gate, link: str) -> Iterator[str]:
    """Give the names that a link lends to the guarded skills behind it."""
    target = gate.home.name(gate.home.place(link).resolve())
    for unit in gate.survey.present:
        if unit.path == target or unit.path.startswith(f"{target}/"):
            yield from _spellings(
                gate.survey, (link + unit.path[len(target) :]).removesuffix(".md")
            )


def _declared(gate: Gate, file: File) -> Iterator[str]:
    with suppress(SourceError, OSError):
        if file.mode is Mode.LINK:
            start = gate.home.place(file.path).resolve()
            content = start.read_bytes() if start.is_file() else b""
        else:
            source = gate.ledger.store.chunks if gate.ledger.store.has(file) else gate.survey.read
            content = next(iter(source(file)), b"")
        yield from frontmatter(decode(content) or "").names
