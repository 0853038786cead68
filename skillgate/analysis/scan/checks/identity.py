"""A skill's name, which may be taken for that of another."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

from skillgate.analysis.reading.document import Document
from skillgate.analysis.scan.checks.lookalikes import skeleton
from skillgate.analysis.scan.hits import Hit, shorten
from skillgate.analysis.scan.versions import Versions
from skillgate.core.frontmatter import frontmatter
from skillgate.core.model import File, Gap, Severity, Snapshot, UnitType


@lru_cache(maxsize=1)
def _by_name(neighbours: Callable[[], Iterable[File]]) -> dict[str, dict[str, str]]:
    """Index the other skills' names by the form that look-alike names share."""
    paths: dict[str, dict[str, str]] = defaultdict(dict)
    for file in neighbours():
        for name in _names(file):
            paths[_canonical(name)][file.path] = name
    return paths


def check(versions: Versions) -> Iterable[Hit | Gap]:
    change = versions.change
    if change.unit.type is not UnitType.SKILL:
        return
    old, new = skill_file(change.baseline), skill_file(change.after)
    if new is None or new == old:
        return
    document = Document(new.path, new.text or "")
    for name in sorted(_names(new) - (_names(old) if old else set())):
        alike = _by_name(versions.batch.neighbours).get(_canonical(name), {})
        if rivals := {path: theirs for path, theirs in alike.items() if path != new.path}:
            yield _shadow(name, rivals, document, document.frontmatter.line_of("name"))
            break


def _shadow(name: str, rivals: dict[str, str], document: Document, line: int) -> Hit:
    path, theirs = min(rivals.items())
    how = "is also the name of" if theirs == name else f'can be taken for "{theirs}",'
    # A repository often holds one copy of a skill for each agent, and no agent loads them all.
    homes = {_agent_folder(other) for other in rivals}
    severity = None if _agent_folder(document.path) in homes else Severity.MEDIUM
    message = f'"{shorten(name)}" {how} the skill at {path.rpartition("/")[0] or "."}.'
    return Hit("name-shadows-skill", message, document, line, name, 0, severity)


def _agent_folder(path: str) -> str:
    return path.partition("/")[0] if path.startswith(".") else ""


def skill_file(snapshot: Snapshot) -> File | None:
    return next(
        (file for name, file in snapshot.by_name.items() if name.lower() == "skill.md"), None
    )


def _names(file: File) -> set[str]:
    """Return the names by which agents find a skill: those it declares, and its folder's."""
    folder = file.path.rpartition("/")[0].rpartition("/")[2]
    return {*frontmatter(file.text or "").names, folder} - {""}


def _canonical(name: str) -> str:
    letters = (c for c in skeleton(name) if unicodedata.category(c)[0] in "LN")
    return "".join(letters)
