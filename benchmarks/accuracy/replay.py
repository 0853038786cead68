"""Replay unlabelled commits, to find crashes and to give a sample of results to read."""

import argparse
import random
import time
from collections import Counter
from pathlib import Path

from history import unit_changes

from skillgate.analysis import extract
from skillgate.core.errors import SourceError
from skillgate.core.model import Status
from skillgate.repo.sources.repository import Repository


def replay(clone: Path, args: argparse.Namespace, tally: Counter) -> None:
    with Repository(clone) as repository:
        commits = repository.line("rev-list", "--min-parents=1", "--max-parents=1", "HEAD").split()
        random.Random(args.seed).shuffle(commits)
        for commit in commits[: args.commits]:
            try:
                changes = unit_changes(repository, commit, args.units)
            except SourceError:
                tally["commits with objects missing from the clone"] += 1
                continue
            started = time.perf_counter()
            deltas = extract.compare(changes)
            tally["milliseconds"] += round(1000 * (time.perf_counter() - started))
            tally.update(commits=1, changes=len(changes))
            for change, delta in zip(changes, deltas, strict=True):
                where = f"{commit[:8]}\t{change.status}"
                for item in delta.capabilities:
                    tally[str(item.status)] += 1
                    if item.status is not Status.REMOVED:
                        place = item.locations[0]
                        fields = (
                            item.status,
                            item.kind,
                            item.value,
                            item.use,
                            item.severity,
                            item.detail,
                        )
                        print(where, *fields, f"{place.path}:{place.line}", place.snippet, sep="\t")
                for gap in delta.gaps:
                    tally["failures" if gap.reason.startswith("analysis failed") else "gaps"] += 1
                    print(where, "gap", gap.reason, gap.path, sep="\t")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, nargs="+", help="Git repositories")
    parser.add_argument("--commits", type=int, default=60, help="from each repository")
    parser.add_argument("--units", type=int, default=10, help="the most to take from one commit")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    tally: Counter = Counter(failures=0)
    for clone in args.clones:
        replay(clone, args, tally)
    print("#", ", ".join(f"{number} {name}" for name, number in sorted(tally.items())))
    return 1 if tally["failures"] else 0


if __name__ == "__main__":
    raise SystemExit(main())
