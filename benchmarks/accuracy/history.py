"""Changes to skills, taken from clones. Nothing is checked out or run."""

from pathlib import Path

from skillgate.core.model import Change, Unit, UnitType
from skillgate.core.tree import changed_paths
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.scope.units import Scope, Units


def find_clone(clones: Path, name: str) -> Path:
    """The clone of OWNER/NAME, kept as OWNER/NAME or OWNER+NAME."""
    flat = name.replace("/", "+")
    for path in (clones / flat / "repo", clones / flat, clones / name):
        if path.is_dir():
            return path
    raise SystemExit(
        f"No clone of {name}. Run: git clone https://github.com/{name} {clones / name}"
    )


def trees(repository: Repository, commit: str) -> tuple[GitTree, GitTree]:
    before, after = (GitTree(repository, repository.commit(rev)) for rev in (f"{commit}^", commit))
    return before, after


def skill_change(repository: Repository, commit: str, skill: str) -> Change:
    folder = "" if skill == "." else skill
    before, after = (tree.snapshot(folder, tree.walk(folder)) for tree in trees(repository, commit))
    return Change(Unit(UnitType.SKILL, skill), before, after)


def unit_changes(repository: Repository, commit: str, most: int) -> list[Change]:
    """The first few units that a commit changes. The others are not read."""
    before, after = trees(repository, commit)
    units = Units((before, after), Scope())
    changed = sorted({unit for unit in map(units.owner, changed_paths(before, after)) if unit})
    return [
        Change(unit, units.snapshot(unit, before), units.snapshot(unit, after))
        for unit in changed[:most]
    ]
