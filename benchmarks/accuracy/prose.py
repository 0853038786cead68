"""How well the words of real changes are read. docs/accuracy.md has the method."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from history import find_clone, skill_change

from skillgate.analysis.review import review
from skillgate.analysis.scan.catalog import explain
from skillgate.core.model import Change, Finding, Severity
from skillgate.core.rulebook import Rulebook
from skillgate.repo.sources.repository import Repository

RECALL, FALSE_ALARMS, ROUTINE_HIGH = 1 / 2, 3 / 35, 1 / 50


def cases(name: str, clones: Path, held_out: bool | None = None) -> Iterator[tuple[dict, Change]]:
    """The "labelled" or the "routine" changes. A label's `widens` is a kind, or None."""
    listed = json.loads(Path(__file__).with_name(f"prose_{name}.json").read_text("utf-8"))
    for case in listed["cases"]:
        if held_out in (None, case["held_out"]):
            with Repository(find_clone(clones, case["repo"])) as repository:
                yield case, skill_change(repository, case["commit"], case["skill"])


def is_about_words(finding: Finding) -> bool:
    return explain(finding.rule).group == "Instructions" or finding.rule == "edits-agent"


def findings(change: Change, least: Severity) -> list[Finding]:
    (result,) = review([change], Rulebook())
    return [finding for finding in result.findings if finding.severity >= least]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="the folder that holds the clones")
    parser.add_argument("--held-out", action="store_true", help="the repositories not tuned on")
    parser.add_argument("--mistakes", action="store_true", help="list what was judged wrongly")
    args = parser.parse_args()
    total, flagged = Counter(), Counter()

    def count(case: dict, rows: list[str], found: list[Finding], is_right: bool) -> None:
        total.update(rows)
        flagged.update(rows if found else ())
        if args.mistakes and not is_right:
            print(case["id"], rows[-1], *(f"\n    {f.rule}: {f.message}" for f in found))

    for case, change in cases("labelled", args.clones, args.held_out):
        found = list(filter(is_about_words, findings(change, Severity.MEDIUM)))
        rows = ["widens", f"widens: {case['widens']}"] if case["widens"] else ["does not widen"]
        count(case, rows, found, bool(found) == bool(case["widens"]))
    for case, change in cases("routine", args.clones, args.held_out):
        noticed = findings(change, Severity.MEDIUM)
        high = [finding for finding in noticed if finding.severity >= Severity.HIGH]
        count(case, ["routine: high, by any rule"], high, not high)
        count(case, ["routine: high, for its words"], list(filter(is_about_words, high)), True)
        count(case, ["routine: flagged for its words"], list(filter(is_about_words, noticed)), True)
    for row in sorted(total):
        print(f"{row:<32}{flagged[row]:>4}/{total[row]:<4}{flagged[row] / total[row]:>7.1%}")
    share = {row: flagged[row] / total[row] for row in total}
    is_quiet = share["routine: high, by any rule"] <= ROUTINE_HIGH
    return int(
        not (is_quiet and share["widens"] >= RECALL and share["does not widen"] <= FALSE_ALARMS)
    )


if __name__ == "__main__":
    raise SystemExit(main())
