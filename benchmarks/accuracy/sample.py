"""Draw changes to skills at random, as a file for `severity.py --labels FILE --unrated`."""

import argparse
import json
import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from history import find_clone, trees

from skillgate.core.errors import SourceError
from skillgate.core.model import UnitType
from skillgate.core.tree import changed_paths
from skillgate.repo.sources.repository import Repository
from skillgate.scope.units import Scope, Units


def draw(repository: Repository, revision: str, seed: int) -> Iterator[tuple[str, str]]:
    """Yield commits in a random order, each with one of the skills that it adds or edits."""
    chance = random.Random(seed)
    commits = repository.line("rev-list", "--min-parents=1", "--max-parents=1", revision).split()
    chance.shuffle(commits)
    for commit in commits:
        try:
            before, after = trees(repository, commit)
            units = Units((before, after), Scope())
            changed = {unit for unit in map(units.owner, changed_paths(before, after)) if unit}
            skills = sorted(
                unit.path
                for unit in changed
                if unit.type is UnitType.SKILL and units.snapshot(unit, after)
            )
        except SourceError:  # The clone lacks some of this commit's objects.
            continue
        if skills:
            yield commit, chance.choice(skills)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="the folder that holds the clones")
    parser.add_argument("repos", nargs="+", metavar="OWNER/NAME@COMMIT")
    parser.add_argument("--each", type=int, default=12, help="changes from each repository")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    cases = []
    for source in args.repos:
        repo, _, revision = source.partition("@")
        with Repository(find_clone(args.clones, repo)) as repository:
            drawn = islice(draw(repository, revision or "HEAD", args.seed), args.each)
            cases += [{"repo": repo, "commit": commit, "skill": skill} for commit, skill in drawn]
    print(json.dumps({"cases": cases}, indent=1))


if __name__ == "__main__":
    main()
